"""A program that is being grown, with the grids on which it has made sense so far."""

from typing import NamedTuple

import numpy as np

from solver.programs.program import Program
from solver.programs.sampling.chance import Misfit
from solver.programs.scene import Scene

MOST = 0.6  # of the grids


@Scene.shared
def half_turned(scene: Scene) -> Scene:
    return Scene([grid[::-1, ::-1].copy() for grid in scene.grids], scene.backs)


class Draft(NamedTuple):
    program: Program
    scene: Scene  # what it gives
    rows: np.ndarray  # (G,) the number of each grid's input
    good: np.ndarray  # (G,) bool
    least: int  # good grids that a task needs

    def keeping(self, good: np.ndarray) -> "Draft":
        if np.count_nonzero(good := self.good & good) < self.least:
            raise Misfit
        return self._replace(good=good)

    def narrowed(self, count: int | None = None) -> "Draft":
        """With only its first so many good grids, since most grid operations fail if they fail on any."""
        kept = np.flatnonzero(self.good)[:count].tolist()
        if len(kept) == len(self.good):
            return self
        scene = Scene([self.scene.grids[one] for one in kept], [self.scene.backs[one] for one in kept])
        return self._replace(scene=scene, rows=self.rows[kept], good=self.good[kept])

    def per_grid(self, flags: np.ndarray, grid: np.ndarray | None = None) -> np.ndarray:
        """(..., items) -> (..., G). The items are in the order of their `grid`, and by default are the cells."""
        ends = (self.scene.grid if grid is None else grid).searchsorted(np.arange(len(self.good) + 1))
        sums, filled = np.zeros((*flags.shape[:-1], len(self.good)), np.int32), ends[1:] > ends[:-1]
        sums[..., filled] = np.add.reduceat(flags, ends[:-1][filled], axis=-1, dtype=np.int32)
        return sums

    def share(self, flags: np.ndarray) -> np.ndarray:
        """(N,) -> (G,), of each grid's cells."""
        return self.per_grid(flags) / self.scene.layout[:, 1:].prod(1)

    def mostly(self, flags: np.ndarray) -> np.ndarray:
        """(..., G) -> (...): whether that holds in most of the good grids."""
        return (flags & self.good).sum(-1) >= MOST * self.good.sum()

    def plainest(self, table: np.ndarray, costs: np.ndarray, row: int, among: np.ndarray, grid: np.ndarray) -> int:
        """The cheapest row of (rows, items) that a few demos would not tell from this one by the items `among`."""
        rivals = np.flatnonzero(costs <= costs[row])
        rivals = rivals[~self.mostly(self.per_grid((table[rivals] != table[row]) & among, grid) > 0)]
        return int(rivals[costs[rivals].argmin()])
