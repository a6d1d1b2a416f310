"""Solve one task, and write a page that shows its candidates, its programs, its training and the model's attention."""

import argparse
from pathlib import Path

from solver.arc.errors import InputError
from solver.arc.files import prepare_output
from solver.arc.scoring import solutions_for
from solver.arc.sources import all_source_files, load_solutions, load_tasks
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP, add_solving_options, solving_options
from solver.solving.request import make_request


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--only", metavar="ID", help="the task, if the source has several")
    parser.add_argument("--solutions", metavar="SOURCE", help=f"mark the right grid; {SOLUTIONS_HELP}")
    parser.add_argument("--out", type=Path, default="explanation.html", metavar="FILE", help="default: %(default)s")
    add_solving_options(parser)
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.reports.kinds import PAGES

    task, *others = load_tasks(options.tasks, options.only and [options.only], limit=2)
    if others:
        raise InputError(f"{options.tasks}: has several tasks; choose one, as in --only {task.id}")
    solutions = solutions_for([task], load_solutions(options.solutions), options.solutions) if options.solutions else {}
    sources = all_source_files(options.tasks, options.solutions)
    request = make_request([task], **solving_options(options))
    prepare_output(options.out, [*sources, *request.weights], PAGES["explain"])

    from solver.reports.explanation import explain_request

    explain_request(request, solutions, options.launched).write(options.out)
    print(f"Wrote {options.out}.")
