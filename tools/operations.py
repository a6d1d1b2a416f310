"""Count, for each operation of the search's language, the tasks whose tests a program with it answers rightly."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from solver.cli import exit_code
from solver.cli.options import number
from solver.programs.agenda import Solution
from solver.programs.language import OPERATIONS
from solver.programs.search import Search
from solver.workers.devices import allotted_cores
from tools.evaluate.exams import Exam, add_exam_options, load_exams
from tools.evaluate.tables import markdown

LEAST_TASKS = 3  # that an operation must serve to stay in the language


def used_operations(exam: Exam, work: float) -> set[str]:
    """Those of every program that the search finds which fits the demos and answers the tests rightly."""
    used: set[str] = set()

    def note(solution: Solution) -> None:
        if solution.fits and all(map(np.array_equal, solution.answers, exam.answers)):
            used.update(one.name for one in solution.program.operations())

    search = Search(exam.task, note)
    while search.work < work and not search.finished:
        search.step()
    return used


def count(options: argparse.Namespace) -> None:
    exams = [exam for exam in load_exams(options) if exam.task.id not in (options.without or ())]
    with ProcessPoolExecutor(allotted_cores()) as pool:
        used = list(pool.map(partial(used_operations, work=options.work), exams))
    counts = Counter(dict.fromkeys(OPERATIONS, 0))
    counts.update(name for names in used for name in names)
    print(markdown([["Operation", "Tasks"], *([name, str(tasks)] for name, tasks in counts.most_common())]))
    print(f"{sum(map(bool, used))} of {len(exams)} tasks have a right program.")
    print(f"Under {LEAST_TASKS}: {' '.join(name for name, tasks in counts.items() if tasks < LEAST_TASKS) or 'none'}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.operations", description=__doc__)
    add_exam_options(parser)
    parser.add_argument("--without", nargs="+", metavar="ID", help="leave these tasks out")
    parser.add_argument(
        "--work", type=number(float, 1), default=1000, help="for each task, in about ms (default: 1000)"
    )
    return exit_code(count, parser.parse_args(argv))


if __name__ == "__main__":
    sys.exit(main())
