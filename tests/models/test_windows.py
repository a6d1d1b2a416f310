import numpy as np
import pytest

from solver import Pair
from solver.models.examples import NO_WINDOW
from solver.models.windows import find_window
from tests.helpers import dataset_of, random_grid, random_grids
from tools.plain import answers as plain

NOISE = np.random.default_rng(0).integers(1, 8, (3, 9, 9), np.uint8)
PLACES = [(1, 2, 3, 4), (4, 0, 4, 3), (0, 3, 5, 3)]  # top, left, height, width


@pytest.mark.parametrize("boxes_only", [False, True])
def test_find_window_matches_plain_numpy(boxes_only):
    rng = np.random.default_rng(0)
    for grid in random_grids(60, largest=7):
        for output in (random_grid(rng, 3), grid[rng.integers(len(grid)) :, rng.integers(grid.shape[1]) :]):
            output = output[: grid.shape[0], : grid.shape[1]].copy()
            assert find_window(grid, output, boxes_only) == plain.find_window(grid, output, boxes_only)


@pytest.mark.parametrize("hidden", [False, True], ids=["cut out", "under a patch"])
def test_outputs_are_placed_where_they_belong(hidden):
    pairs = []
    for grid, (top, left, height, width) in zip(NOISE.copy(), PLACES, strict=True):
        window = grid[top : top + height, left : left + width]
        pairs.append(Pair(grid, window.copy()))
        window[:] = 9 if hidden else window
    dataset = dataset_of(pairs)
    assert dataset.examples.corners.tolist() == [list(place[:2]) for place in PLACES]
    assert dataset.questions([NOISE[0]], [0]).corners.tolist() == [[0, 0]]  # a window, but no word of where


@pytest.mark.parametrize("rule", [np.flipud, lambda grid: grid[1:4, 2:5].T, lambda grid: grid[:1, 1:2]])
def test_other_outputs_have_no_window(rule):
    assert (dataset_of([Pair(grid, rule(grid).copy()) for grid in NOISE]).examples.corners == NO_WINDOW).all()
