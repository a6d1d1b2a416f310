"""Tasks with further questions added, so that one run of test-time training is scored on many."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solver import InputError, load_solutions, load_tasks
from solver.arc.corpus import load_corpus
from solver.arc.pairs import PairTable
from solver.arc.scoring import solutions_for
from solver.arc.tasks import Grid, Pair, Solutions, Task
from solver.cli.options import SOLUTIONS_HELP, SOURCE_HELP, number


class Exam(NamedTuple):
    task: Task  # its test inputs are its own, then generated ones, then those of `demos` demos
    answers: list[Grid]
    demos: int

    @property
    def unseen(self) -> slice:
        return slice(len(self.answers) - self.demos)


def make_exam(task: Task, answers: Sequence[Grid], generated: Sequence[Pair], with_demos: bool) -> Exam:
    added = [*generated, *(task.demos if with_demos else ())]
    extended = replace(task, test_inputs=(*task.test_inputs, *(pair.input for pair in added)))
    return Exam(extended, [*answers, *(pair.output for pair in added)], len(added) - len(generated))


def unseen_pairs(task: Task, pairs: PairTable, count: int) -> list[Pair]:
    """The first `count` of the task's pairs whose inputs it does not already have."""
    found: list[Pair] = []
    for pair in map(pairs.pair, pairs.rows_of(task.id)):
        if len(found) == count:
            break
        if not any(np.array_equal(pair.input, grid) for grid in task.grids()):
            found.append(pair)
    return found


def add_exam_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tasks", nargs="+", required=True, metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--solutions", nargs="+", metavar="SOURCE", help=f"{SOLUTIONS_HELP} (default: the tasks)")
    parser.add_argument("--only", nargs="+", metavar="ID", help="only these tasks")
    parser.add_argument(
        "--pairs", nargs="+", default=[], metavar="SOURCE", help="generated pairs, as further questions"
    )
    parser.add_argument("--per-task", type=number(int, 1, 100), default=15, metavar="N", help="of those (default: 15)")


def load_exams(options: argparse.Namespace, with_demos: bool = False) -> list[Exam]:
    """Where several sources have a task, the first counts."""
    tasks: dict[str, Task] = {}
    solutions: Solutions = {}
    for source in options.tasks[::-1]:
        tasks |= {task.id: task for task in load_tasks(source)}
    for source in (options.solutions or options.tasks)[::-1]:
        solutions |= load_solutions(source)
    if unknown := set(options.only or ()) - tasks.keys():
        raise InputError(f"the sources have no task {', '.join(sorted(unknown))}")
    chosen = [tasks[task_id] for task_id in sorted(set(options.only or tasks))]
    answers, pairs = solutions_for(chosen, solutions, "the solutions"), load_corpus(options.pairs)
    return [make_exam(x, answers[x.id], unseen_pairs(x, pairs, options.per_task), with_demos) for x in chosen]
