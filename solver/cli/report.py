"""Write a page that shows a submission: its score, and every task's attempts."""

import argparse
from pathlib import Path

from solver.arc.errors import InputError
from solver.arc.files import prepare_output, write_atomically
from solver.arc.scoring import solutions_for
from solver.arc.sources import all_source_files, load_solutions, load_tasks
from solver.arc.submission import read_submission
from solver.arc.tasks import Task
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP, SUBMISSION_HELP, number
from solver.solving.history import standing_results
from solver.solving.record import record_path


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submission", type=Path, metavar="SUBMISSION", help=SUBMISSION_HELP)
    parser.add_argument("--tasks", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--solutions", metavar="SOURCE", help=SOLUTIONS_HELP)
    parser.add_argument("--only", nargs="+", metavar="ID", help="show and score only these tasks")
    parser.add_argument("--limit", type=number(int, 1), metavar="N", help="show and score only the first N tasks")
    parser.add_argument(
        "--out",
        type=Path,
        default="report.html",
        metavar="FILE",
        help="a name ending in .svg gives a picture of the first solved tasks (default: %(default)s)",
    )
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.reports.kinds import PAGES, PICTURE

    as_picture = options.out.suffix.lower() == ".svg"
    path = options.submission.resolve() if options.submission.is_dir() else options.submission  # "." has no name
    inputs = [path, record_path(path), *all_source_files(options.tasks, options.solutions)]
    prepare_output(options.out, inputs, PICTURE if as_picture else PAGES["report"])

    from solver.reports.report import picture, report, review_all

    submission = read_submission(options.submission)
    tasks = load_tasks(options.tasks, options.only, options.limit, keep_bad=True)
    if not any(task.id in submission for task in tasks):
        raise InputError(f"{options.submission}: has none of the tasks of {options.tasks}, such as {tasks[0].id}")
    solutions = load_solutions(options.solutions) if options.solutions else {}
    answers = solutions_for(tasks, solutions, options.solutions) if solutions else {}
    if as_picture:
        write_atomically(options.out, picture(review_all(tasks, submission, answers, {})).encode())
    else:
        results = standing_results(path, submission, [task for task in tasks if isinstance(task, Task)])
        report(tasks, submission, solutions, results, f"Report of {path.name}").write(options.out)
    print(f"Wrote {options.out}.")
