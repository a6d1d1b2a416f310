import numpy as np
import pytest
from numpy.testing import assert_array_equal

from solver.methods.voting import vote
from solver.models.compact.decoding import likeliest_grid
from tools.plain import answers as plain


@pytest.mark.parametrize("anywhere", [False, True])
def test_decoding_finds_the_best_of_all_rectangles(anywhere):
    rng = np.random.default_rng(0)
    for _ in range(100):
        log_probs = rng.normal(size=(*rng.integers(1, 8, 2), 11)).astype(np.float32)
        log_probs[..., 10] += 1.5
        grid, log_prob = likeliest_grid(log_probs, anywhere)
        plain_grid, plain_log_prob = plain.likeliest_grid(log_probs, anywhere)
        assert_array_equal(grid, plain_grid)
        assert log_prob == pytest.approx(plain_log_prob, abs=1e-4)


def test_voting_matches_a_counter_ties_and_shapes_included():
    rng = np.random.default_rng(0)
    for _ in range(100):
        grids = [rng.integers(0, 2, rng.integers(1, 3, 2), dtype=np.uint8) for _ in range(rng.integers(1, 40))]
        weights = rng.integers(1, 3, len(grids)).tolist()
        fast, slow = ([(grid.tolist(), share) for grid, share in count(grids, weights)] for count in (vote, plain.vote))
        assert fast == slow
    assert vote([], []) == []


def test_the_votes_of_hours_on_a_task_are_counted_though_most_grids_differ():
    rng = np.random.default_rng(0)
    grids = list((rng.random((20_000, 30, 30)) < 0.003).astype(np.uint8))
    fast, slow = (count(grids, [1.0] * len(grids)) for count in (vote, plain.vote))
    assert [(grid.tobytes(), share) for grid, share in fast] == [(grid.tobytes(), share) for grid, share in slow]
