"""Views of a grid: one of the 8 symmetries, a recolouring and a position, each of which can be undone."""

from typing import NamedTuple

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import inner, kernel

SYMMETRIES = 8
FLIP_ROWS, FLIP_COLUMNS, TRANSPOSE = 1, 2, 4  # the bits of a symmetry; the transposition is applied first
# The three rotations and the two flips.
VARIANT_SYMMETRIES = (
    TRANSPOSE | FLIP_ROWS,
    FLIP_ROWS | FLIP_COLUMNS,
    TRANSPOSE | FLIP_COLUMNS,
    FLIP_ROWS,
    FLIP_COLUMNS,
)


class Views(NamedTuple):
    symmetry: np.ndarray  # (V,)
    colours: np.ndarray  # (V, 10) uint8: what each colour becomes
    place: np.ndarray  # (V, 2) in [0, 1): how far down and right the grid lies in the room it has

    def select(self, rows: np.ndarray | slice) -> "Views":
        return Views(self.symmetry[rows], self.colours[rows], self.place[rows])


def unchanged_views(count: int) -> Views:
    return Views(
        np.zeros(count, np.int64), np.tile(np.arange(COLOURS, dtype=np.uint8), (count, 1)), np.zeros((count, 2))
    )


def draw_variants(rng: np.random.Generator, count: int) -> Views:
    """VARC's auxiliary tasks: the task itself, then five symmetries in turn, recoloured from the second turn on."""
    colours = unchanged_views(count).colours
    recoloured = colours[1 + len(VARIANT_SYMMETRIES) :]
    recoloured[:] = draw_views(rng, len(recoloured)).colours
    return Views(np.append(0, np.resize(VARIANT_SYMMETRIES, count - 1)), colours, np.zeros((count, 2)))


def draw_views(rng: np.random.Generator, count: int) -> Views:
    """Random views. Each run of 8 holds every symmetry once, and black stays black."""
    rounds = np.tile(np.arange(SYMMETRIES), (-(-count // SYMMETRIES), 1))
    colours = unchanged_views(count).colours
    colours[:, 1:] = rng.permuted(colours[:, 1:], axis=1)
    return Views(rng.permuted(rounds, axis=1).ravel()[:count], colours, rng.random((count, 2)))


@inner
def viewed_shape(symmetry: int, height: int, width: int) -> tuple[int, int]:
    return (width, height) if symmetry & TRANSPOSE else (height, width)


@inner
def source_cell(symmetry: int, row: int, col: int, height: int, width: int) -> tuple[int, int]:
    """Where cell (row, col) of a view comes from. `height` and `width` are the view's."""
    if symmetry & FLIP_ROWS:
        row = height - 1 - row
    if symmetry & FLIP_COLUMNS:
        col = width - 1 - col
    return viewed_shape(symmetry, row, col)


@kernel
def apply_view(grid: Grid, symmetry: int, colours: np.ndarray) -> Grid:
    height, width = viewed_shape(symmetry, grid.shape[0], grid.shape[1])
    viewed = np.empty((height, width), np.uint8)
    for row in range(height):
        for col in range(width):
            viewed[row, col] = colours[grid[source_cell(symmetry, row, col, height, width)]]
    return viewed


@kernel
def undo_view(viewed: Grid, symmetry: int, colours: np.ndarray) -> Grid:
    original = np.empty(COLOURS, np.uint8)
    for colour in range(COLOURS):
        original[colours[colour]] = colour
    height, width = viewed.shape
    grid = np.empty(viewed_shape(symmetry, height, width), np.uint8)
    for row in range(height):
        for col in range(width):
            grid[source_cell(symmetry, row, col, height, width)] = original[viewed[row, col]]
    return grid


def composition_table() -> np.ndarray:
    """table[first, second] is the symmetry that equals applying `first` and then `second`."""
    first, second = np.indices((SYMMETRIES, SYMMETRIES))
    swapped = first & TRANSPOSE | (first & FLIP_ROWS) << 1 | (first & FLIP_COLUMNS) >> 1
    return np.where(second & TRANSPOSE, swapped, first) ^ second
