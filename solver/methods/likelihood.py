"""The fine-tuned network's likelihood of any answer to one test input. It outlives the network, in the run record.

In one view the cells are independent, so the mean log-likelihood over the views is a sum over the cells too.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from solver.arc.tasks import Grid

STEPS_PER_NAT = 8  # in which a surprise is kept, in one byte
MOST_SURPRISE = 12.0  # nats, of one cell in one view
UNSEEN_SURPRISE = 4.6  # of a shape that no view gave, and of each of its cells
KEPT_SHAPES = 3


class Cells(NamedTuple):
    """What the views whose answers have one shape say of each cell."""

    views: float  # one early in training is part of a view
    surprises: np.ndarray  # (H, W, 10) uint8: minus the mean log-probability of each colour


type Likelihood = tuple[Cells, ...]  # for the commonest shapes


class Averager:
    def __init__(self) -> None:
        self._sums: dict[tuple[int, ...], tuple[float, np.ndarray | float]] = {}

    def add(self, log_probs: np.ndarray, views: float) -> None:
        former, total = self._sums.get(log_probs.shape, (0.0, 0.0))
        self._sums[log_probs.shape] = former + views, total + views * np.minimum(-log_probs, MOST_SURPRISE)

    def likelihood(self) -> Likelihood:
        kept = sorted(self._sums.values(), key=lambda sums: -sums[0])[:KEPT_SHAPES]
        return tuple(Cells(views, np.rint(STEPS_PER_NAT * total / views).astype(np.uint8)) for views, total in kept)


def surprise(likelihood: Likelihood, grid: Grid) -> float:
    """Minus the log-likelihood of the grid's shape and cells."""
    for views, surprises in likelihood:
        if surprises.shape[:2] == grid.shape:
            of_cells = int(surprises.reshape(grid.size, -1)[np.arange(grid.size), grid.ravel()].sum()) / STEPS_PER_NAT
            return of_cells + math.log(sum(cells.views for cells in likelihood) / views)
    return UNSEEN_SURPRISE * (grid.size + 1)


def pooled(likelihoods: Iterable[Likelihood]) -> Likelihood:
    """Of several runs, each by its views."""
    if len(given := [one for one in likelihoods if one]) == 1:
        return given[0]
    averager = Averager()
    for views, surprises in (cells for one in given for cells in one):
        averager.add(surprises / -STEPS_PER_NAT, views)
    return averager.likelihood()
