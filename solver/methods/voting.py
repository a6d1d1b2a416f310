"""Choose among the grids that many views predict."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from solver.arc.submission import Candidate
from solver.arc.tasks import MAX_SIDE, Grid
from solver.grids.jit import inner, kernel

_FACTORS = np.random.default_rng(0).integers(2**32, size=MAX_SIDE**2, dtype=np.uint32)


def vote(grids: Sequence[Grid], weights: Sequence[float]) -> list[Candidate]:
    """The different grids, by falling total weight. A tie goes to the grid seen first."""
    if not grids:
        return []
    shapes = np.fromiter(chain.from_iterable(grid.shape for grid in grids), np.int64).reshape(-1, 2)
    cells = np.frombuffer(b"".join([grid.tobytes() for grid in grids]), np.uint8)
    totals = _tally(cells, shapes, np.array(weights, np.float64))
    order = np.argsort(-totals, kind="stable")
    whole = sum(weights)
    return [Candidate(grids[index], totals[index] / whole) for index in order[: (totals >= 0).sum()]]


@kernel
def _tally(cells: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each grid's total weight at its first occurrence, and -1 at its repeats."""
    totals = np.full(len(weights), -1.0)
    starts = np.zeros(len(weights) + 1, np.int64)
    table = np.full(2 * len(weights) + 1, -1)  # first occurrences, each at or after the place that its hash gives
    for index in range(len(weights)):
        starts[index + 1] = starts[index] + shapes[index, 0] * shapes[index, 1]
        grid = cells[starts[index] : starts[index + 1]]
        place = _hash(grid) % len(table)
        while table[place] >= 0:
            other = table[place]
            same_shape = shapes[other, 0] == shapes[index, 0] and shapes[other, 1] == shapes[index, 1]
            if same_shape and _equal(cells[starts[other] : starts[other + 1]], grid):
                break
            place = (place + 1) % len(table)
        if table[place] < 0:
            table[place] = index
        first = table[place]
        totals[first] = max(totals[first], 0.0) + weights[index]
    return totals


@inner
def _hash(grid: np.ndarray) -> np.int64:
    total = np.uint32(0)
    for cell in range(len(grid)):
        total = np.uint32(total + np.uint32(grid[cell] + 1) * _FACTORS[cell])
    return np.int64(total)


@inner
def _equal(one: np.ndarray, other: np.ndarray) -> bool:
    """With no early exit, so that it vectorises."""
    differing = np.uint8(0)
    for cell in range(len(one)):
        differing = np.uint8(differing | (one[cell] ^ other[cell]))
    return differing == 0
