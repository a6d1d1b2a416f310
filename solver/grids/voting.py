"""Choose among the grids that many views predict."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from solver.arc.submission import Candidate
from solver.arc.tasks import Grid
from solver.grids.jit import kernel


def vote(grids: Sequence[Grid], weights: Sequence[float]) -> list[Candidate]:
    """The different grids, by falling total weight. A tie goes to the grid seen first."""
    if not grids:
        return []
    shapes = np.fromiter(chain.from_iterable(grid.shape for grid in grids), np.int64).reshape(-1, 2)
    totals = _tally(
        np.frombuffer(b"".join([grid.tobytes() for grid in grids]), np.uint8), shapes, np.array(weights, np.float64)
    )
    order = np.argsort(-totals, kind="stable")
    whole = sum(weights)
    return [Candidate(grids[index], totals[index] / whole) for index in order[: (totals >= 0).sum()]]


@kernel
def _tally(cells: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each grid's total weight at its first occurrence, and -1 at its repeats."""
    totals = np.full(len(weights), -1.0)
    starts = np.zeros(len(weights) + 1, np.int64)
    for index in range(len(weights)):
        starts[index + 1] = starts[index] + shapes[index, 0] * shapes[index, 1]
        grid = cells[starts[index] : starts[index + 1]]
        first = 0
        while first < index and not (
            totals[first] >= 0
            and shapes[first, 0] == shapes[index, 0]
            and shapes[first, 1] == shapes[index, 1]
            and _equal(cells[starts[first] : starts[first + 1]], grid)
        ):
            first += 1
        totals[first] = max(totals[first], 0.0) + weights[index]
    return totals


@kernel
def _equal(one: np.ndarray, other: np.ndarray) -> bool:
    """With no early exit, so that it vectorises."""
    differing = np.uint8(0)
    for cell in range(len(one)):
        differing = np.uint8(differing | (one[cell] ^ other[cell]))
    return differing == 0
