"""Solve many tasks: the function behind the command line and the Python API."""

import logging
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from solver.arc.errors import InputError
from solver.arc.files import prepare_output
from solver.arc.parsing import checked_task
from solver.arc.submission import write_submission
from solver.arc.tasks import Task
from solver.models.headers import shipped_weights
from solver.models.settings import Changes
from solver.running.devices import allotted_cores, worker_devices
from solver.running.effort import Effort, parse_duration
from solver.running.pool import Pool
from solver.running.results import Run, Status, TaskResult
from solver.running.setup import Setup

log = logging.getLogger(__name__)

SAVE_SECONDS = 5.0  # at least this long between writes of the submission while the run goes on
MAX_RUNS = 1000
MAX_THREADS = 4  # more do not speed up one task


def solve(
    tasks: Sequence[Task],
    *,
    budget: float | str | None = None,
    seconds_per_task: float | None = None,
    steps: int | None = None,
    weights: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] | None = None,
    runs: int = 1,
    joint: bool = False,
    settings: Changes | None = None,
    devices: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    launched: float | None = None,
) -> Run:
    """Fine-tune on each task and answer its test inputs. The arguments are the command line's options.

    `budget` is in seconds or a text such as "90m", and runs from `launched` (a reading of `time.monotonic`;
    by default, now). With `out`, the submission is written there as answers arrive, on Ctrl-C too.
    """
    launched = time.monotonic() if launched is None else launched
    budget = parse_duration(budget) if isinstance(budget, str) else budget
    effort = Effort(budget=budget, seconds_per_task=seconds_per_task, steps=steps)
    tasks = [checked_task(task) for task in tasks]
    if not tasks:
        raise InputError("there is no task to solve")
    if repeated := [task_id for task_id, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise InputError(f"task ids must differ, but {repeated[0]} appears more than once")
    if seed < 0:
        raise InputError(f"the seed is {seed}; it cannot be negative")
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"the number of runs is {runs}; it must be from 1 to {MAX_RUNS}")
    named = [weights] if isinstance(weights, str | os.PathLike) else weights
    setup = Setup(weights=tuple(map(Path, named or [shipped_weights()])), settings=settings or {}, runs=runs, seed=seed)
    methods = setup.methods(on_gpu=False)  # before the search for GPUs, which takes seconds
    if out is not None:
        prepare_output(Path(out), setup.weights)

    jobs = [tasks] if joint else [[task] for task in tasks]
    names = worker_devices(devices, workers)[: len(jobs)]
    if any(method.recipe.length(1) for method in methods) and (names[0] != "cpu" or "epochs" in setup.settings):
        effort = replace(effort, whole_recipes=True)
    # Spare cores become threads, except with a fixed number of steps: threads may change the order of sums.
    threads = min(max(allotted_cores() // len(names), 1), MAX_THREADS) if steps is None and names[0] == "cpu" else 1
    log.info(
        f"Solving {len(tasks)} task{'s' * (len(tasks) > 1)} with {len(names)} worker{'s' * (len(names) > 1)} "
        f"on {', '.join(dict.fromkeys(names))}: {effort.describe(len(tasks), len(names))}."
    )
    run = Run({task.id: TaskResult.unanswered(task, Status.SKIPPED) for task in tasks})
    pool = Pool(setup, threads, effort, launched)
    saved = -SAVE_SECONDS
    try:
        bar = tqdm(total=len(tasks), unit="task", smoothing=0, disable=not progress)
        with bar, closing(pool.solve(jobs, names)) as results:
            for task, result in results:
                run.results[task.id] = result
                bar.update()
                if out is not None and run.answered and time.monotonic() - saved >= SAVE_SECONDS:
                    write_submission(run.submission, Path(out))
                    saved = time.monotonic()
    finally:
        if out is not None and (run.answered or not Path(out).exists()):  # fillers alone replace nothing
            write_submission(run.submission, Path(out))
    run.seconds = time.monotonic() - launched
    run.startup_seconds, run.worker_seconds = pool.startup_seconds, pool.worker_seconds
    return run
