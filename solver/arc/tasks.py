"""The vocabulary of ARC."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.arc.drawing import draw

COLOURS = 10
MAX_SIDE = 30

type Grid = NDArray[np.uint8]
type Solutions = dict[str, list[Grid]]  # task id -> the true output of each test input


def digit_rows(grid: Grid) -> list[str]:
    digits, width = (grid + ord("0")).tobytes().decode(), grid.shape[1]
    return [digits[start : start + width] for start in range(0, len(digits), width)]


class Pair(NamedTuple):
    input: Grid
    output: Grid

    def _repr_svg_(self) -> str:
        return draw([("", [("Input", self.input), ("Output", self.output)])])


@dataclass(frozen=True, eq=False)
class Task:
    """All that the solver may see of a task. It has no field for test outputs: those are `Solutions`."""

    id: str
    demos: tuple[Pair, ...]
    test_inputs: tuple[Grid, ...]

    def grids(self) -> list[Grid]:
        return [*(grid for demo in self.demos for grid in demo), *self.test_inputs]

    def digest(self) -> str:
        """Of the grids and their roles, and not of the id."""
        content = b"".join(bytes(grid.shape) + grid.tobytes() for grid in self.grids())
        return hashlib.sha256(b"%d:%s" % (len(self.demos), content)).hexdigest()

    def captioned_demos(self) -> list[tuple[str, Grid]]:
        demos = enumerate(self.demos, 1)
        return [item for number, demo in demos for item in zip((f"Demo {number}", "Its output"), demo, strict=True)]

    def _repr_svg_(self) -> str:
        tests = [(f"Test {number}", grid) for number, grid in enumerate(self.test_inputs, 1)]
        return draw([(self.id, self.captioned_demos()), ("", tests)])


class BadTask(NamedTuple):
    """Stands for a task that cannot be read, so that a submission can still have fillers for it."""

    id: str
    tests: int  # 0 if it is not known to be a task at all
    error: str
