from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from solver.grids.decoding import likeliest_grid
from solver.grids.voting import vote


def test_decoding_finds_the_best_of_all_rectangles():
    rng = np.random.default_rng(0)
    for _ in range(100):
        log_probs = rng.normal(size=(*rng.integers(1, 8, 2), 11)).astype(np.float32)
        log_probs[..., 10] += 1.5
        totals = {}
        for row, col in np.ndindex(log_probs.shape[:2]):
            chosen = log_probs[..., 10].copy()
            chosen[: row + 1, : col + 1] = log_probs[: row + 1, : col + 1, :10].max(axis=2)
            totals[row + 1, col + 1] = chosen.sum()
        height, width = max(totals, key=totals.get)
        grid, log_prob = likeliest_grid(log_probs)
        assert_array_equal(grid, log_probs[:height, :width, :10].argmax(axis=2))
        assert log_prob == pytest.approx(totals[height, width], abs=1e-4)


def test_voting_matches_a_counter_ties_and_shapes_included():
    rng = np.random.default_rng(0)
    for _ in range(100):
        grids = [rng.integers(0, 2, rng.integers(1, 3, 2), dtype=np.uint8) for _ in range(rng.integers(1, 40))]
        weights = rng.integers(1, 3, len(grids)).tolist()
        counter = Counter()
        for grid, weight in zip(grids, weights, strict=True):
            counter[str(grid.tolist())] += weight
        expected = [(grid, total / sum(weights)) for grid, total in counter.most_common()]
        assert [(str(grid.tolist()), share) for grid, share in vote(grids, weights)] == expected
