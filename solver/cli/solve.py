"""Solve ARC tasks by program search and test-time training, and write a submission in ARC Prize format."""

import argparse
from dataclasses import replace
from pathlib import Path

from solver.arc.errors import InputError, SolverError
from solver.arc.scoring import score, solutions_for
from solver.arc.sources import input_files, load_solutions, load_tasks
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP, SUBMISSION_HELP, add_solving_options, solving_options
from solver.solving.dry_run import dry_run
from solver.solving.history import recall
from solver.solving.members import read_members
from solver.solving.record import record_path
from solver.solving.request import Request, make_request
from solver.solving.results import Status
from solver.solving.run import assist, execute, unfinished
from solver.workers.ranks import TORCHRUN_SECONDS, torchrun_rank


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--out", default="submission.json", metavar="FILE", help="default: %(default)s")
    add_solving_options(parser)
    parser.add_argument("--joint", action="store_true", help="train one model on the demos of all the tasks together")
    parser.add_argument("--only", nargs="+", metavar="ID", help="solve only these tasks")
    parser.add_argument("--limit", type=int, metavar="N", help="solve only the first N tasks")
    parser.add_argument("--solutions", metavar="SOURCE", help=f"print the score at the end; {SOLUTIONS_HELP}")
    parser.add_argument("--dry-run", action="store_true", help="time this machine briefly and print the plan")
    parser.add_argument(
        "--candidates", nargs="+", default=[], metavar="FILE", help=f"their attempts join the vote; {SUBMISSION_HELP}"
    )
    again = parser.add_mutually_exclusive_group()
    again.add_argument(
        "--add", action="store_true", help="spend this effort on the unsettled tasks of --out, and pool the votes"
    )
    again.add_argument("--fresh", action="store_true", help="also solve the tasks that the run record already has")
    return parser


def run(options: argparse.Namespace) -> None:
    tasks = load_tasks(options.tasks, options.only, options.limit, keep_bad=True)
    request, rank = make_request(tasks, joint=options.joint, **solving_options(options)), torchrun_rank()
    if rank and options.dry_run:
        raise InputError("--dry-run times one machine; run it without torchrun")
    if rank and options.add:
        raise InputError("--add works on one machine; under torchrun, use another --out and --seed, then merge")
    launched = options.launched - TORCHRUN_SECONDS * bool(rank)
    if rank and rank.number:
        assist(request, launched, rank)
        return
    whole_set = load_solutions(options.solutions) if options.solutions else {}
    solutions = solutions_for(tasks, whole_set, options.solutions) if whole_set else {}
    if options.dry_run:
        _plan(request, launched, options)
        return

    inputs = input_files([options.tasks, options.solutions or options.tasks], Path(options.out))
    given = {name: getattr(options, name) for name in ("out", "fresh", "add", "candidates")}
    done = execute(request, launched, inputs=inputs, rank=rank, **given)
    print(done.summary())
    if not any(result.status.rank >= request.least_rank for result in done.results.values()):
        verb = "answered" if request.aim is Status.UNTRAINED else request.aim
        raise SolverError(f"no task was {verb}: {done.why_none_trained()}")
    print(f"Wrote {options.out}.")
    if solutions:
        result = score(done.submission, solutions)
        print(f"Solved: {' '.join(task_id for task_id, share in result.per_task.items() if share == 1) or 'none'}")
        part = f" on the {len(tasks)} tasks of this run, not on all {len(whole_set)}" * (len(tasks) < len(whole_set))
        print(f"Score{part}: {result}")


def _plan(request: Request, launched: float, options: argparse.Namespace) -> None:
    read_members(options.candidates, request.entries)
    reused = recall(request, Path(options.out), options.fresh, options.add).reusable
    if not options.add:
        print(dry_run(request, launched))
        if reused:
            print(f"That is for every task, but the run would reuse {len(reused)} from {record_path(options.out)}.")
    elif pending := unfinished(request.tasks, reused, add=True):
        print(dry_run(replace(request, entries=[*pending]), launched))
        print(f"That is for the tasks that are not settled: {len(pending)} of {len(request.tasks)}.")
    else:
        print("Every task is settled, so there is nothing to add.")
