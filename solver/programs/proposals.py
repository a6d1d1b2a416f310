"""What is asked of the next rule, and what a proposer answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solver.programs.conditions import Bar
from solver.programs.language import NONE
from solver.programs.rules import Rule

ANY_COLOUR, WRONG = (1 << NONE) - 1, 1 << 15
PROBES = 64
_FACTORS = np.random.default_rng(0).integers(2**62, size=1 << 17)


@dataclass
class Demand(Bar):
    """A rule goes beneath those so far, so it must be right in every cell that they leave open."""

    target: np.ndarray  # for the demos' cells, like the next two
    open: np.ndarray
    wrong: np.ndarray  # open, and not yet in the target's colour
    open_in_tests: np.ndarray
    used: np.ndarray  # see `conditions.mark_used`
    room: float  # bits left for all further rules

    @cached_property
    def needs(self) -> np.ndarray:
        """For each of the demos' cells, a bit for each colour that it may get, and WRONG."""
        return np.where(self.open, 1 << self.target, ANY_COLOUR) | self.wrong * WRONG

    @cached_property
    def probes(self) -> np.ndarray:
        """A bit of its own for each of up to PROBES wrong cells, by which to tell how far strokes overlap."""
        cells, probes = evenly(np.flatnonzero(self.wrong), PROBES), np.zeros(len(self.wrong), np.int64)
        probes[cells] = 1 << np.arange(len(cells))
        return probes


class Proposal(NamedTuple):
    rule: Rule
    cost: float
    gain: float  # wrong cells put right, or an estimate of it


def unique_rows(table: np.ndarray) -> np.ndarray:
    """The first of each, in order."""
    return np.sort(np.unique(table @ _FACTORS[: table.shape[1]], return_index=True)[1])


def evenly(cells: np.ndarray, count: int) -> np.ndarray:
    """A sample that is spread over all of them."""
    return cells[(np.arange(len(cells)) * 0.6180339887 % 1).argsort()[:count]]
