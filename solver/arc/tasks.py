"""The vocabulary of ARC."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

COLOURS = 10
MAX_SIDE = 30

Grid: TypeAlias = NDArray[np.uint8]
Solutions: TypeAlias = dict[str, list[Grid]]  # task id -> the true output of each test input


class Pair(NamedTuple):
    input: Grid
    output: Grid


@dataclass(frozen=True, eq=False)
class Task:
    """All that the solver may see of a task. It has no field for test outputs: those are `Solutions`."""

    id: str
    demos: tuple[Pair, ...]
    test_inputs: tuple[Grid, ...]

    def grids(self) -> list[Grid]:
        return [*(grid for demo in self.demos for grid in demo), *self.test_inputs]
