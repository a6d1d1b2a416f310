import itertools

import numpy as np
from numpy.testing import assert_array_equal

from solver.grids.views import apply_view, composition_table, draw_views, undo_view
from tests.helpers import random_grids
from tools.plain.answers import plain_view


def test_every_view_matches_numpy_and_is_undone_exactly():
    rng = np.random.default_rng(0)
    for grid in random_grids(60, largest=30):
        for symmetry, colours, _ in zip(*draw_views(rng, 8), strict=True):
            viewed = apply_view(grid, symmetry, colours)
            assert_array_equal(viewed, colours[plain_view(grid, symmetry)], strict=True)
            assert_array_equal(undo_view(viewed, symmetry, colours), grid, strict=True)


def test_each_run_of_eight_views_has_every_symmetry_and_recolours_one_to_one():
    views = draw_views(np.random.default_rng(0), 40)
    assert_array_equal(np.sort(views.symmetry.reshape(5, 8)), np.tile(np.arange(8), (5, 1)))
    assert_array_equal(np.sort(views.colours), np.tile(np.arange(10), (40, 1)))
    assert not views.colours[:, 0].any()
    assert len(np.unique(views.colours, axis=0)) == 40


def test_the_composition_table_equals_one_symmetry_after_another():
    grid, table = np.arange(6).reshape(2, 3), composition_table()
    for first, second in itertools.product(range(8), repeat=2):
        assert_array_equal(plain_view(plain_view(grid, first), second), plain_view(grid, table[first, second]))
