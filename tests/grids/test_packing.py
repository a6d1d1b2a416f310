"""`pack` runs every feature, link and object kernel, so this checks all of them against their plain twins."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from solver import Pair
from solver.grids.features import FIELDS
from solver.grids.links import MIRRORED, PARTS, REPEATS, SCALED
from solver.grids.packing import CHUNK, PADDING_RANK, pack
from solver.grids.views import draw_views
from tests.helpers import lessons_of, random_grid, random_grids, unchanged_views
from tools.plain import cells as plain


def groups_of_every_kind():
    """Outputs of the input's size, of a size by some rule, and of a size by none."""
    rng = np.random.default_rng(1)
    groups = [[Pair(grid, grid[::-1].copy())] for grid in random_grids(20)]
    groups += [[Pair(random_grid(rng), random_grid(rng))] for _ in range(20)]
    return groups + [[Pair(random_grid(rng, 6), random_grid(rng, 6)) for _ in range(4)] for _ in range(4)]


def test_packed_cells_match_plain_numpy():
    examples = lessons_of(*groups_of_every_kind()).examples
    rows = np.arange(len(examples.task))
    views = draw_views(np.random.default_rng(0), len(rows))
    cells, firsts = pack(examples, rows, views)
    assert (cells.codes < np.array(FIELDS)).all()
    assert not (firsts % CHUNK).any()
    assert (examples.hints == 0).any()
    assert (cells.ranks != PADDING_RANK).sum() == examples.frames.prod(axis=1).sum()
    for row, first in zip(rows, firsts, strict=True):
        for name, wanted in plain.describe(examples, row, views, first).items():
            assert_array_equal(getattr(cells, name)[first : first + len(wanted)], wanted, err_msg=f"{name}, row {row}")


MOTIF = np.arange(1, 10, dtype=np.uint8).reshape(3, 3)
WALLPAPER = np.tile(MOTIF, (4, 4))
OFF_CENTRE = np.pad(np.hstack([MOTIF, MOTIF[:, ::-1]]), [(0, 0), (3, 0)])


@pytest.mark.parametrize(
    ("grid", "output", "link"),
    [
        (MOTIF, MOTIF.repeat(2, 0).repeat(3, 1), SCALED),
        (np.hstack([MOTIF, MOTIF[:, :1], MOTIF.T]), MOTIF.T, PARTS),
        (OFF_CENTRE, OFF_CENTRE, MIRRORED + 1),
    ],
)
def test_links_lead_to_the_colours_that_they_are_meant_for(grid, output, link):
    examples = lessons_of([Pair(grid, output)]).examples
    cells, _ = pack(examples, np.array([0]), unchanged_views(1))
    coloured = (cells.target != plain.OUTSIDE) & (cells.target != 0)
    assert_array_equal(cells.sources[coloured, link], cells.target[coloured])


def test_repeats_see_past_a_hole_in_a_pattern():
    holed = WALLPAPER.copy()
    holed[5:10, 2:6] = 0
    cells, _ = pack(lessons_of([Pair(holed, WALLPAPER)]).examples, np.array([0]), unchanged_views(1))
    hole = np.flatnonzero(holed == 0)
    assert_array_equal(cells.sources[hole, REPEATS], WALLPAPER.ravel()[hole])
