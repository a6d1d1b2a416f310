import numpy as np
import pytest
from numpy.testing import assert_array_equal

from solver.grids.views import draw_views, undo_view
from solver.models.compact.decoding import likeliest_grid, unviewed_cells
from tools.plain import answers as plain


@pytest.mark.parametrize("anywhere", [False, True])
def test_decoding_finds_the_best_of_all_rectangles(anywhere):
    rng = np.random.default_rng(0)
    for _ in range(100):
        log_probs = rng.normal(size=(*rng.integers(1, 8, 2), 11)).astype(np.float32)
        log_probs[..., 10] += 1.5
        grid, log_prob, cells = likeliest_grid(log_probs, anywhere)
        plain_grid, plain_log_prob = plain.likeliest_grid(log_probs, anywhere)
        assert_array_equal(grid, plain_grid)
        assert log_prob == pytest.approx(plain_log_prob, abs=1e-4)
        [symmetry], [colours], _ = draw_views(rng, 1)
        assert_array_equal(unviewed_cells(cells, symmetry, colours).argmax(-1), undo_view(grid, symmetry, colours))
