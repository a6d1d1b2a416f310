"""Solve ARC tasks by program search and test-time training, and write a submission in ARC Prize format."""

import argparse
from pathlib import Path

from solver.arc.errors import InputError, SolverError
from solver.arc.scoring import score, solutions_for
from solver.arc.sources import input_files, load_solutions, load_tasks
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP, add_solving_options, solving_options
from solver.solving.dry_run import dry_run
from solver.solving.history import recall
from solver.solving.record import record_path
from solver.solving.request import make_request
from solver.solving.results import Status
from solver.solving.run import assist, execute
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
    parser.add_argument("--fresh", action="store_true", help="also solve the tasks that the run record already has")
    return parser


def run(options: argparse.Namespace) -> None:
    tasks = load_tasks(options.tasks, options.only, options.limit, keep_bad=True)
    request, rank = make_request(tasks, joint=options.joint, **solving_options(options)), torchrun_rank()
    if rank and options.dry_run:
        raise InputError("--dry-run times one machine; run it without torchrun")
    launched = options.launched - TORCHRUN_SECONDS * bool(rank)
    if rank and rank.number:
        assist(request, launched, rank)
        return
    whole_set = load_solutions(options.solutions) if options.solutions else {}
    solutions = solutions_for(tasks, whole_set, options.solutions) if whole_set else {}
    if options.dry_run:
        print(dry_run(request, launched))
        if reused := recall(request, Path(options.out), options.fresh).reusable:
            print(f"That is for every task, but the run would reuse {len(reused)} from {record_path(options.out)}.")
        return

    inputs = input_files([options.tasks, options.solutions or options.tasks], Path(options.out))
    done = execute(request, launched, out=options.out, fresh=options.fresh, inputs=inputs, rank=rank)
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
