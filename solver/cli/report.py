"""Write a page that shows a submission: its score, and every task's attempts."""

import argparse
from pathlib import Path

from solver.arc.errors import InputError
from solver.arc.files import prepare_output, write_atomically
from solver.arc.scoring import solutions_for
from solver.arc.sources import all_source_files, load_solutions, load_tasks
from solver.arc.submission import read_submission
from solver.arc.tasks import Task
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP
from solver.solving.record import record_path


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submission", type=Path, metavar="SUBMISSION", help="from this solver or any other")
    parser.add_argument("--tasks", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--solutions", metavar="SOURCE", help=SOLUTIONS_HELP)
    parser.add_argument("--only", nargs="+", metavar="ID", help="show and score only these tasks")
    parser.add_argument(
        "--out",
        type=Path,
        default="report.html",
        metavar="FILE",
        help="a name ending in .svg gives a picture of the first solved tasks (default: %(default)s)",
    )
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.reports.report import picture, report, review_all
    from solver.reports.review import recorded_results

    sources = all_source_files(options.tasks, options.solutions)
    prepare_output(options.out, [options.submission, record_path(options.submission), *sources])
    submission, tasks = read_submission(options.submission), load_tasks(options.tasks, options.only, keep_bad=True)
    if not any(task.id in submission for task in tasks):
        raise InputError(f"{options.submission}: has none of the tasks of {options.tasks}, such as {tasks[0].id}")
    solutions = load_solutions(options.solutions) if options.solutions else {}
    answers = solutions_for(tasks, solutions, options.solutions) if solutions else {}
    if options.out.suffix.lower() == ".svg":
        write_atomically(options.out, picture(review_all(tasks, submission, answers, {})).encode())
    else:
        results = recorded_results(options.submission, submission, [task for task in tasks if isinstance(task, Task)])
        report(tasks, submission, solutions, results, f"Report of {options.submission.name}").write(options.out)
    print(f"Wrote {options.out}.")
