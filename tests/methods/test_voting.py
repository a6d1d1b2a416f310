from collections import Counter

import numpy as np

from solver.methods.voting import vote


def counted(grids, weights):
    totals = Counter()
    for grid, weight in zip(grids, weights, strict=True):
        totals[str(grid.tolist())] += weight
    return [(grid, total / sum(weights)) for grid, total in totals.most_common()]


def test_voting_matches_a_counter_ties_and_shapes_included():
    rng = np.random.default_rng(0)
    for _ in range(100):
        grids = [rng.integers(0, 2, rng.integers(1, 3, 2), dtype=np.uint8) for _ in range(rng.integers(1, 40))]
        weights = rng.integers(1, 3, len(grids)).tolist()
        assert [(str(grid.tolist()), share) for grid, share in vote(grids, weights)] == counted(grids, weights)
    assert vote([], []) == []


def test_the_votes_of_hours_on_a_task_are_counted_though_most_grids_differ():
    grids = list((np.random.default_rng(0).random((20_000, 10, 10)) < 0.03).astype(np.uint8))
    expected = [(cells, count / len(grids)) for cells, count in Counter(map(bytes, grids)).most_common()]
    assert [(grid.tobytes(), share) for grid, share in vote(grids, [1.0] * len(grids))] == expected
