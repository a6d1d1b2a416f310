"""Choose among weighted grids."""

from collections.abc import Sequence

from solver.arc.submission import Candidate
from solver.arc.tasks import Grid

type GridKey = tuple[tuple[int, ...], bytes]


def grid_key(grid: Grid) -> GridKey:
    return grid.shape, grid.tobytes()


def vote(grids: Sequence[Grid], weights: Sequence[float]) -> list[Candidate]:
    """The different grids, by falling total weight. A tie goes to the grid seen first."""
    firsts: dict[GridKey, Grid] = {}
    totals: dict[GridKey, float] = {}
    for grid, weight in zip(grids, weights, strict=True):
        firsts.setdefault(key := grid_key(grid), grid)
        totals[key] = totals.get(key, 0.0) + weight
    whole = sum(weights)
    return [Candidate(firsts[key], totals[key] / whole) for key in sorted(totals, key=lambda key: -totals[key])]
