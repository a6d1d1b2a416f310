"""Choose among weighted grids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from solver.arc.submission import Candidate, Origin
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


def credited(candidates: Sequence[Candidate], method: str, weight: float) -> list[Candidate]:
    """As the candidates of a method whose votes together have this weight."""
    return [replace(one, origins=(Origin(method, weight * one.share),)) for one in candidates]


def pool(votes: Iterable[Sequence[Candidate]]) -> list[Candidate]:
    """One vote from several on a test input. A grid weighs what all its origins do."""
    cast = [candidates for candidates in votes if candidates]
    if len(cast) == 1:
        return list(cast[0])
    backed = [(one.grid, origin) for candidates in cast for one in candidates for origin in one.origins]
    origins: dict[GridKey, list[Origin]] = {}
    for grid, origin in sorted(backed, key=lambda item: -item[1].weight):
        origins.setdefault(grid_key(grid), []).append(origin)
    pooled = vote([grid for grid, _ in backed], [origin.weight for _, origin in backed])
    return [replace(one, origins=tuple(origins[grid_key(one.grid)])) for one in pooled]
