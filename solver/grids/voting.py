"""Choose among the grids that many views predict."""

from collections.abc import Sequence

import numpy as np

from solver.arc.submission import Candidate
from solver.arc.tasks import Grid
from solver.grids.jit import kernel


def vote(grids: Sequence[Grid], weights: Sequence[float]) -> list[Candidate]:
    """The different grids, by falling total weight. A tie goes to the grid seen first."""
    shapes = np.array([grid.shape for grid in grids])
    totals = _tally(np.concatenate([grid.ravel() for grid in grids]), shapes, np.array(weights, np.float64))
    order = np.argsort(-totals, kind="stable")
    return [Candidate(grids[index], totals[index] / sum(weights)) for index in order[: (totals >= 0).sum()]]


@kernel
def _tally(cells: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each grid's total weight at its first occurrence, and -1 at its repeats."""
    totals = np.full(len(weights), -1.0)
    starts = np.zeros(len(weights) + 1, np.int64)
    for index in range(len(weights)):
        size = shapes[index, 0] * shapes[index, 1]
        starts[index + 1] = starts[index] + size
        totals[index] = weights[index]
        for earlier in range(index):
            if totals[earlier] < 0 or shapes[earlier, 0] != shapes[index, 0] or shapes[earlier, 1] != shapes[index, 1]:
                continue
            same = 0
            while same < size and cells[starts[earlier] + same] == cells[starts[index] + same]:
                same += 1
            if same == size:
                totals[earlier] += weights[index]
                totals[index] = -1.0
                break
    return totals
