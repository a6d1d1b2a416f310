"""Solve the same tasks in several ways, and compare each way with the first. docs/research.md explains the signals."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from solver.cli import exit_code
from solver.cli.options import number
from solver.reports.report import report
from solver.solving.results import Run
from tools.evaluate.arms import parse_arm
from tools.evaluate.exams import add_exam_options, load_exams
from tools.evaluate.misses import causes
from tools.evaluate.signals import signals
from tools.evaluate.tables import comparison


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.evaluate", description=__doc__)
    parser.add_argument(
        "arms",
        nargs="+",
        type=parse_arm,
        metavar="ARM",
        help="NAME='OPTIONS OF THE SOLVER'; or NAME alone for results that DIR has, as from another revision",
    )
    add_exam_options(parser)
    parser.add_argument("--misses", action="store_true", help="also ask for the demos, and count misses by cause")
    parser.add_argument("--seeds", type=number(int, 1, 1000), default=1, metavar="N", help="default: 1")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for each arm's answers and report")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser()
    options = parser.parse_args(argv)
    if len({arm.name for arm in options.arms}) < len(options.arms):
        parser.error("each arm needs a name of its own")
    return exit_code(evaluate, options)


def evaluate(options: argparse.Namespace) -> None:
    exams = load_exams(options, with_demos=options.misses)
    tasks, answers = [exam.task for exam in exams], {exam.task.id: exam.answers for exam in exams}
    measured = {}
    for arm in options.arms:
        by_seed = [arm.results(exams, options.out, seed) for seed in range(options.seeds)]
        measured[arm.name] = np.mean([list(map(signals, exams, results)) for results in by_seed], axis=0)
        run = Run(dict(zip(answers, by_seed[0], strict=True)))
        report(tasks, run.submission, answers, run.results, arm.name).write(options.out / f"{arm.name}.html")
        if options.misses:
            counts = sum((causes(exams, results) for results in by_seed), Counter[str]()).most_common()
            print(f"{arm.name}, in tasks: {', '.join(f'{count / options.seeds:.1f} {name}' for name, count in counts)}")
    questions = sum(exam.unseen.stop for exam in exams)
    print(f"{len(exams)} tasks, {questions} questions, {options.seeds} seed{'s' * (options.seeds > 1)}")
    print(comparison(measured))


if __name__ == "__main__":
    sys.exit(main())
