import numpy as np
import pytest
from numpy.testing import assert_array_equal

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
