"""Solve many tasks: the functions behind the command line and the Python API."""

import logging
import sys
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from solver.arc.errors import InputError, SolverError
from solver.arc.files import PathLike, as_path
from solver.arc.tasks import BadTask, Task
from solver.methods.mixing import SEARCH_AGAIN
from solver.methods.voting import SEARCH
from solver.solving import record
from solver.solving.division import choose_machine, divide
from solver.solving.judge import Judge
from solver.solving.meeting import Meeting
from solver.solving.members import Source, read_members
from solver.solving.output import OutputWriter, open_output
from solver.solving.pool import TICK_SECONDS, Pool
from solver.solving.request import Request, make_request
from solver.solving.results import Run, TaskResult
from solver.workers.ranks import Rank

if TYPE_CHECKING:
    from solver.workers.exchange import Exchange

log = logging.getLogger(__name__)

type Arrivals = Generator[list[tuple[str, TaskResult]], None, None]  # by task id; often an empty list

DELIVERY_SECONDS = 1.0  # other ranks end this much before rank 0
ROUND_SEEDS = 2**128  # between rounds of added votes; the further runs within a round lie 2**64 apart


def solve(
    tasks: object,
    *,
    out: PathLike | None = None,
    fresh: bool = False,
    add: bool = False,
    candidates: Iterable[Source] | Source | None = None,
    progress: bool = True,
    launched: float | None = None,
    **options: Any,
) -> Run:
    """Answer each task's test inputs, by program search and by fine-tuning the network on its demos.

    `tasks` is a path, a built-in name, a dict as in Kaggle's files, or this package's or arckit's tasks. `options` are
    those of the command line: methods, budget, seconds_per_task, steps, weights, runs, joint, settings, devices,
    workers and seed. `budget` is in seconds or a text such as "90m", and runs from `launched` (a reading of
    `time.monotonic`; by default, now). With `out`, a complete submission is kept there from the start, with the run
    record beside it, and unless `fresh`, the tasks that the record has for these options are not solved again.
    With `add`, the effort goes to the tasks there that are not settled, and the new votes join the recorded ones.
    `candidates` are other solvers' submissions, as paths or dicts, whose attempts join the vote.
    """
    launched = time.monotonic() if launched is None else launched
    if out is not None:
        as_path(out)  # refuses what is no path
    request = make_request(tasks, **options)
    return execute(request, launched, out=out, fresh=fresh, add=add, candidates=candidates, progress=progress)


def execute(
    request: Request,
    launched: float,
    *,
    out: PathLike | None,
    fresh: bool,
    add: bool = False,
    candidates: Iterable[Source] | Source | None = None,
    progress: bool = True,
    inputs: Sequence[Path] = (),
    rank: Rank | None = None,
) -> Run:
    """`out` may be none of `inputs`. With a `rank`, this is rank 0, and the others are in `assist`."""
    if add and (fresh or out is None):
        raise InputError("adding needs the run record beside the output; give an output, and do not start afresh")
    members = read_members(() if candidates is None else candidates, request.entries)
    inputs = [*inputs, *(member.path for member in members if member.path)]
    run = Run({entry.id: TaskResult.before_solving(entry) for entry in request.entries})
    with nullcontext() if out is None else open_output(request, run, out, fresh, inputs, add) as writer:
        judge = Judge(request.tasks, run, members, add)
        _review(judge, writer, launched + request.effort.solving_seconds)
        for entry in request.entries:
            if isinstance(entry, BadTask):
                log.warning("WARNING: %s. Going on without this task.", entry.error)
        pending = unfinished(request.tasks, run.results, add)
        if out is not None and (done := len(request.tasks) - len(pending)):
            what = "settled; the others get more votes" if add else "with these settings; --fresh solves them again"
            log.info(f"{record.record_path(out)} has {done} of the tasks {what}.")

        before = dict(run.results)
        exchange, own = _meet(request, rank, pending) if rank else (None, pending)
        arrivals = _arrivals(replace(request, seed=request.seed + ROUND_SEEDS * judge.round), own, run, launched, rank)
        if exchange:
            arrivals = _with_others(arrivals, exchange, run, launched + request.effort.waiting_seconds)
        try:
            _collect(_shown(arrivals, len(pending)) if progress else arrivals, judge, writer)
        except KeyboardInterrupt:
            if writer:
                advice = "The same command without --fresh resumes." if fresh else "The same command resumes."
                advice = "The same command adds to every task that is not settled." if add else advice
                log.info(f"Stopped with {run.answered} of {len(run.results)} tasks answered. {advice}")
            raise
        if pending and members:
            _review(judge, writer, launched + request.effort.waiting_seconds)
    if add and SEARCH in request.setup.names:
        _note_unsearched(run, before)
    run.seconds = time.monotonic() - launched
    return run


def unfinished(tasks: Sequence[Task], results: Mapping[str, TaskResult], add: bool) -> list[Task]:
    """Those that are left to solve, given the results from the run record."""
    done = {task_id for task_id, result in results.items() if result.reused and (result.settled or not add)}
    return [task for task in tasks if task.id not in done]


def _note_unsearched(run: Run, before: Mapping[str, TaskResult]) -> None:
    pairs = ((before[task_id], result) for task_id, result in run.results.items())
    if count := sum(new.round > old.round and new.search_work == old.search_work > 0 for old, new in pairs):
        run.notes.append(
            f"The search was left out of {count} task{'s' * (count > 1)}: it has nothing more to try there, or needs "
            f"{SEARCH_AGAIN:g} times the effort that it had."
        )


def _review(judge: Judge, writer: OutputWriter | None, deadline: float) -> None:
    if (changed := judge.review(deadline)) and writer:
        writer.note(*changed)
        writer.save_if_due()


def _collect(arrivals: Arrivals, judge: Judge, writer: OutputWriter | None) -> None:
    with closing(arrivals):
        for arrived in arrivals:
            for task_id, result in arrived:
                judge.take(task_id, result)
                if writer:
                    writer.note(task_id)
            if writer:
                writer.save_if_due()


def assist(request: Request, launched: float, rank: Rank) -> None:
    """Solve this rank's part of the tasks, and send the results to rank 0. A failure here must not end the others."""
    exchange, own = _meet(request, rank, [])
    try:
        with closing(_arrivals(request, own, Run(), launched - DELIVERY_SECONDS, rank)) as arrivals:
            for task_id, result in (arrival for arrived in arrivals for arrival in arrived):
                exchange.send(record.encode(record.Entry(task_id, request.digests[task_id], request.key, result)))
    except SolverError as error:
        log.warning("WARNING: rank %d gives up its tasks: %s", rank.number, error)
    exchange.send()


def _shown(arrivals: Arrivals, total: int) -> Arrivals:
    """With a progress bar. A log that cannot be written, as on a full disk, must not end the run."""
    bar = tqdm(total=total, unit="task", smoothing=0, miniters=0, delay=TICK_SECONDS)
    on_screen, done = sys.stderr.isatty(), set[str]()
    try:
        for arrived in arrivals:
            yield arrived
            done.update(task_id for task_id, result in arrived if not result.partial)
            if arrived or on_screen:
                with suppress(OSError):
                    bar.update(len(done) - bar.n)
    finally:
        arrivals.close()
        with suppress(OSError):
            bar.close()


def _meet(request: Request, rank: Rank, pending: Sequence[Task]) -> tuple["Exchange", list[Task]]:
    """This rank's part of rank 0's `pending` tasks. They are dealt by size, so that the parts cost about the same."""
    from solver.workers.exchange import Exchange

    exchange, numbers = Exchange(rank), {task.id: number for number, task in enumerate(request.tasks)}
    by_size = sorted(pending, key=lambda task: sum(grid.size for grid in task.grids()))
    agreed = exchange.agree(request.identity(), [numbers[task.id] for task in by_size])
    own = agreed * (rank.number == 0) if request.joint else agreed[rank.number :: rank.total]
    return exchange, [request.tasks[number] for number in own]


def _arrivals(request: Request, tasks: Sequence[Task], run: Run, launched: float, rank: Rank | None) -> Arrivals:
    """From this process's workers. Their statistics go to `run`."""
    if not tasks:
        return
    seconds_left = launched + request.effort.solving_seconds - time.monotonic()
    machine = choose_machine(request, len(tasks), seconds_left, rank)
    log.info(
        f"Solving {len(tasks)} task{'s' * (len(tasks) > 1)} with {machine}{' in rank 0' * bool(rank)}: "
        f"{request.effort.describe(len(tasks), machine.devices)}."
    )
    pool = Pool(divide(request, tasks, machine), launched)
    jobs = [job for crew in pool.crews for job in crew.unfinished()]
    for job in jobs if run.results else ():
        job.reached = [run.results[task.id].reach for task in job.tasks]
    meeting = Meeting(jobs, pool.cancel)
    with closing(pool.work()) as batches:
        for batch in batches:
            run.startup_seconds, run.compiled = pool.startup_seconds, pool.compiled
            run.worker_seconds, run.busy_seconds = pool.worker_seconds, pool.busy_seconds
            yield [arrival for finished in batch for arrival in meeting.add(finished)]
    run.notes += pool.notes
    run.devices = pool.crews[0].machine.devices


def _with_others(own: Arrivals, exchange: "Exchange", run: Run, deadline: float) -> Arrivals:
    """Rank 0's own results, and those of the other ranks until all have left or time is up."""

    def received() -> list[tuple[str, TaskResult]]:
        return [(entry.task_id, entry.result) for entry in map(record.decode, exchange.receive()) if entry]

    with closing(own):
        try:
            for arrived in own:
                yield arrived
                yield received()
        except InputError:
            raise
        except SolverError as error:
            run.notes.append(f"Rank 0 gave up its tasks: {error}")
    while exchange.awaited and time.monotonic() < deadline:
        time.sleep(TICK_SECONDS / 4)
        yield received()
    yield received()
