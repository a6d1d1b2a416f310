import numpy as np
import pytest
from numpy.testing import assert_array_equal

from solver import Pair
from solver.arc.pairs import PairTable
from solver.models.paper.canvas import (
    BACKGROUND,
    BORDER,
    Placements,
    draw_canvases,
    draw_placements,
    read_canvas,
    target_pixels,
)
from tests.helpers import random_grids
from tools.plain import canvas as plain


def test_pairs_are_drawn_as_numpy_draws_them_and_read_back_exactly():
    pairs = list(map(Pair, random_grids(60, 30), random_grids(60, 30, seed=1)[::-1]))
    table = PairTable.from_groups([("t", pairs)])
    sizes = np.maximum(table.shapes[:, :2], table.shapes[:, 2:])
    placements = draw_placements(np.random.default_rng(0), sizes, 62, 0, "free")
    inputs, targets = draw_canvases(table, placements, 64)
    assert target_pixels(table, placements) == (targets != BACKGROUND).sum()
    for pair, source, target, scale, corner in zip(pairs, inputs, targets, *placements, strict=True):
        assert_array_equal([source, target], plain.draw(pair, scale, *corner, 64))
        assert_array_equal(read_canvas(target, scale, *corner), pair.output, strict=True)


def test_any_canvas_is_read_as_numpy_reads_it_and_an_invalid_grid_gives_none():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(400):
        canvas = rng.choice([0, 1, 2, BACKGROUND, BORDER], (40, 40), p=[0.4, 0.3, 0.23, 0.02, 0.05]).astype(np.uint8)
        place = rng.integers(1, 6, 3).tolist()
        expected, found = plain.read(canvas, *place), read_canvas(canvas, *place)
        valid = bool(expected.size and max(expected.shape) <= 30 and expected.max() <= 9)
        assert_array_equal(found, expected if valid else None)
        outcomes.add(valid)
    assert outcomes == {True, False}
    assert read_canvas(np.zeros((40, 40), np.uint8), 1, 1, 1) is None
    assert read_canvas(np.zeros((40, 40), np.uint8), 2, 1, 1).shape == (20, 20)


@pytest.mark.parametrize(
    ("size", "scale", "translation", "scales", "rows", "columns"),
    [
        ((3, 3), 0, "free", range(1, 21), range(1, 60), range(1, 60)),
        ((30, 10), 0, "free", [1, 2], range(1, 33), range(1, 53)),
        ((30, 10), 2, "free", [2], [1, 2], range(1, 43)),
        ((30, 10), 5, "pixel", [2], [1, 2], [1, 2]),
        ((5, 5), 2, "none", [2], [1], [1]),
    ],
)
def test_placements_cover_the_published_ranges(size, scale, translation, scales, rows, columns):
    drawn = draw_placements(np.random.default_rng(0), np.tile(size, (20000, 1)), 62, scale, translation)
    assert [np.unique(values).tolist() for values in (drawn.scale, *drawn.corner.T)] == [[*scales], [*rows], [*columns]]


def test_a_grid_that_does_not_fit_never_reaches_the_kernel():
    table = PairTable.from_groups([("t", [Pair(*np.zeros((2, 4, 4), np.uint8))])])
    with pytest.raises(ValueError, match="does not fit"):
        draw_canvases(table, Placements(np.array([2]), np.array([[1, 2]])), 10)
