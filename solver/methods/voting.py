"""Count weighted grids, and pool the counts of several methods and runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from solver.arc.submission import Candidate, Origin
from solver.arc.tasks import Grid

type GridKey = tuple[tuple[int, ...], bytes]
type Ballot = Mapping[GridKey, Origin]  # what one method says of each grid in one run

NETWORK, SEARCH, DEMO = "network", "search", "demo"
OWN = NETWORK, SEARCH, DEMO  # any other origin is another solver's submission
HALVING_BITS = 4.0  # a program that is so much longer than another has half its weight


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


def credited(candidates: Sequence[Candidate], method: str, views: float = 0.0) -> list[Candidate]:
    """As the candidates of a method whose votes come from so many mature views."""
    return [replace(one, origins=(Origin(method, one.share, views=views),)) for one in candidates]


def only(candidates: Sequence[Candidate], methods: Iterable[str]) -> list[Candidate]:
    """The vote as it would be with these methods alone."""
    kept = set(methods)
    return pool([[Candidate(one.grid, 0, tuple(x for x in one.origins if x.method in kept)) for one in candidates]])


def pool(votes: Iterable[Sequence[Candidate]]) -> list[Candidate]:
    """One vote from several on a test input, by falling share: the mean of a grid's weights with each method."""
    grids: dict[GridKey, Grid] = {}
    ballots: dict[str, dict[int, dict[GridKey, Origin]]] = {}
    for run, candidates in enumerate(votes):
        for candidate in candidates:
            grids.setdefault(key := grid_key(candidate.grid), candidate.grid)
            for origin in candidate.origins:
                ballots.setdefault(origin.method, {}).setdefault(run, {})[key] = origin
    origins: dict[GridKey, list[Origin]] = {}
    for method, runs in ballots.items():
        for key, origin in (_shortest if method == SEARCH else _averaged)(list(runs.values())).items():
            origins.setdefault(key, []).append(origin)
    pooled = [
        Candidate(grids[key], sum(x.weight for x in own) / len(ballots), tuple(sorted(own, key=lambda x: -x.weight)))
        for key, own in origins.items()
    ]
    return sorted(pooled, key=lambda candidate: -candidate.share)


def _averaged(ballots: Sequence[Ballot]) -> Ballot:
    """Each run counts by its views."""
    if len(ballots) == 1:
        return ballots[0]
    views = [next(iter(ballot.values())).views for ballot in ballots]
    whole, weights = sum(views), dict[GridKey, float]()
    for ballot, own in zip(ballots, views, strict=True):
        for key, origin in ballot.items():
            weights[key] = weights.get(key, 0.0) + origin.weight * (own / whole if whole else 1 / len(ballots))
    method = next(iter(ballots[0].values())).method
    return {key: Origin(method, weight, views=whole) for key, weight in weights.items()}


def _shortest(ballots: Sequence[Ballot]) -> Ballot:
    """A program that is found twice is no more evidence than once."""
    best: dict[GridKey, Origin] = {}
    for key, origin in sorted((item for ballot in ballots for item in ballot.items()), key=lambda item: item[1].bits):
        best.setdefault(key, origin)
    least = min(origin.bits for origin in best.values())
    weights = {key: 2 ** ((least - origin.bits) / HALVING_BITS) for key, origin in best.items()}
    return {key: origin._replace(weight=weights[key] / sum(weights.values())) for key, origin in best.items()}
