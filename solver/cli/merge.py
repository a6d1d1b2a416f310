"""Make one submission of several, ours or anyone's. Those with a run record beside them bring all their votes."""

import argparse
from pathlib import Path

from solver.arc.scoring import score, solutions_for
from solver.arc.sources import input_files, load_solutions, load_tasks
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP, SUBMISSION_HELP
from solver.solving.merging import merge


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submissions", nargs="+", metavar="SUBMISSION", help=SUBMISSION_HELP)
    parser.add_argument("--tasks", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--out", default="merged.json", metavar="FILE", help="default: %(default)s")
    parser.add_argument("--solutions", metavar="SOURCE", help=f"print the score at the end; {SOLUTIONS_HELP}")
    return parser


def run(options: argparse.Namespace) -> None:
    tasks = load_tasks(options.tasks, keep_bad=True)
    solutions = solutions_for(tasks, load_solutions(options.solutions), options.solutions) if options.solutions else {}
    inputs = input_files([options.tasks, options.solutions or options.tasks], Path(options.out))
    merged = merge(options.submissions, tasks, out=options.out, inputs=inputs)
    print(merged.summary())
    print(f"Wrote {options.out}.")
    if solutions:
        print(f"Score on these {len(solutions)} tasks: {score(merged.submission, solutions)}")
