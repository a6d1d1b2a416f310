"""`pack` runs every feature, link and object kernel, so this checks all of them against their plain twins."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from solver import Pair
from solver.grids.views import draw_views, unchanged_views
from solver.models.compact.chunks import CHUNK
from solver.models.compact.inputs.links import MIRRORED, PARTS, REPEATS, SCALED
from solver.models.compact.inputs.packing import PADDING_RANK, pack
from solver.models.compact.inputs.relations import BORDERING, SETTLED, TEMPLATE, TWIN
from solver.models.compact.inputs.table import CODE_VALUES
from tests.helpers import dataset_of, random_grid, random_grids
from tools.plain import cells as plain


def panelled_grid(rng):
    """Its outer panels may be cut short, and its lines may run one way only."""
    (tall, wide), gap = rng.integers(2, 5, 2), rng.integers(1, 3)
    grid = rng.integers(0, 3, (13, 13), np.uint8) * (rng.random((13, 13)) < 0.3)
    grid[np.arange(13) % (tall + gap) >= tall] = 7
    grid[:, np.arange(13) % (wide + gap) >= wide + 2 * (rng.random() < 0.3)] = 7
    return grid[rng.integers(2) : rng.integers(8, 14), rng.integers(2) :].copy()


def stamped_grid(rng):
    """A motif, and a turned part of it."""
    grid, motif = np.zeros((10, 9), np.uint8), rng.integers(1, 4, (3, 3))
    grid[:3, 1:4], grid[6:8, 5:7] = motif, np.rot90(motif[:2, 1:], rng.integers(4))
    return grid


def groups_of_every_kind():
    """Outputs of the input's size, of a size by some rule, of a size by none, and cut out of the input."""
    rng = np.random.default_rng(1)
    groups = [[Pair(grid, grid[::-1].copy())] for grid in random_grids(20)]
    groups += [[Pair(random_grid(rng), random_grid(rng))] for _ in range(20)]
    groups += [[Pair(grid, grid)] for grid in (panelled_grid(rng) for _ in range(16))]
    groups += [[Pair(grid, grid)] for grid in (stamped_grid(rng) for _ in range(8))]
    groups += [[Pair(grid, grid[2:, 1:4].copy())] for grid in rng.integers(0, 9, (8, 7, 6), np.uint8)]
    return groups + [[Pair(random_grid(rng, 6), random_grid(rng, 6)) for _ in range(4)] for _ in range(4)]


def test_packed_cells_match_plain_numpy():
    examples = dataset_of(*groups_of_every_kind()).examples
    rows = np.arange(len(examples.task))
    views = draw_views(np.random.default_rng(0), len(rows))
    cells, firsts = pack(examples, rows, views)
    assert (cells.codes < list(CODE_VALUES.values())).all()
    assert not (firsts % CHUNK).any()
    assert (examples.hints == 0).any()
    assert (examples.corners > 0).any()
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
        (np.hstack([MOTIF, MOTIF[:, :1], MOTIF.T, MOTIF[:, :1], MOTIF.T]), MOTIF.T, PARTS),
        (OFF_CENTRE, OFF_CENTRE, MIRRORED + 1),
    ],
)
def test_links_lead_to_the_colours_that_they_are_meant_for(grid, output, link):
    examples = dataset_of([Pair(grid, output)]).examples
    cells, _ = pack(examples, np.array([0]), unchanged_views(1))
    coloured = (cells.target != plain.OUTSIDE) & (cells.target != 0)
    assert_array_equal(cells.sources[coloured, link], cells.target[coloured])


@pytest.mark.parametrize(
    ("rows", "wanted", "link"),
    [
        ("120000000 340000000 000000010 000000000", "120000000 340000000 000000012 000000034", TEMPLATE),
        ("12500500 34500500", "12512512 34534534", TEMPLATE),
        ("1100022 1000020", "2200011 2000010", TWIN),
        ("100 020 000", "000 000 120", SETTLED + 2),
        ("11100000 10100000 11100000", "00000000 01000000 00000000", BORDERING),
    ],
)
def test_relations_lead_to_the_colours_that_they_are_meant_for(rows, wanted, link):
    grid, output = (np.array([list(map(int, row)) for row in text.split()], np.uint8) for text in (rows, wanted))
    cells, _ = pack(dataset_of([Pair(grid, output)]).examples, np.array([0]), unchanged_views(1))
    changed = np.flatnonzero((output != grid) & (output != 0))
    assert_array_equal(cells.sources[changed, link], output.ravel()[changed])


def test_repeats_see_past_a_hole_in_a_pattern():
    holed = WALLPAPER.copy()
    holed[5:10, 2:6] = 0
    cells, _ = pack(dataset_of([Pair(holed, WALLPAPER)]).examples, np.array([0]), unchanged_views(1))
    hole = np.flatnonzero(holed == 0)
    assert_array_equal(cells.sources[hole, REPEATS], WALLPAPER.ravel()[hole])
