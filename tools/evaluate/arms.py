"""An arm is one way to solve: a name, and options as `python -m solver` takes them."""

import argparse
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from solver import InputError, TaskResult, read_submission, solve
from solver.cli.options import add_solving_options, solving_options
from solver.solving.history import standing_results
from tools.evaluate.exams import Exam


class Arm(NamedTuple):
    name: str
    options: dict[str, Any] | None  # for `solve`; None takes the results that are already there

    def path(self, folder: Path, seed: int) -> Path:
        return folder / f"{self.name}.{seed}.json"

    def results(self, exams: Sequence[Exam], folder: Path, seed: int) -> list[TaskResult]:
        """Tasks that the arm's run record has for the same options are not solved again."""
        tasks, path = [exam.task for exam in exams], self.path(folder, seed)
        if self.options is None:
            found = standing_results(path, read_submission(path), tasks)
        else:
            found = solve(tasks, out=path, **self.options | {"seed": self.options["seed"] + seed}).results
        if missing := [task.id for task in tasks if task.id not in found]:
            raise InputError(f"{path}: has no result for {len(missing)} of these tasks, such as {missing[0]}")
        return [found[task.id] for task in tasks]


def parse_arm(text: str) -> Arm:
    """`NAME=OPTIONS`, or `NAME` alone."""
    name, equals, options = text.partition("=")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise argparse.ArgumentTypeError(f"{name!r} is no name for an arm; use letters, digits, dots and dashes")
    parser = argparse.ArgumentParser(prog=f"arm {name}")
    add_solving_options(parser)
    parser.add_argument("--joint", action="store_true")
    parsed = parser.parse_args(shlex.split(options))
    return Arm(name, solving_options(parsed) | {"joint": parsed.joint} if equals else None)
