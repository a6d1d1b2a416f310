"""Operations on whole grids. Each gives a new scene, or None where it does not apply to every grid."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import Grid
from solver.programs import parses
from solver.programs.language import COLOUR_BITS, COLOURS_BY_NAME, NONE, TURNS, Colour, Named, Sort, Turn, operation
from solver.programs.repair import turned
from solver.programs.scene import Cut, Scene
from solver.programs.tallies import tally

on_scenes = partial(operation, Sort.GRID)


def each_grid(function: Callable[..., Grid | Cut | None]) -> Callable[..., Scene | None]:
    """Of a function of one grid and its background colour."""

    @wraps(function)
    def on_scene(scene: Scene, *arguments: Any) -> Scene | None:
        return scene.with_grids([function(*each, *arguments) for each in zip(scene.grids, scene.backs, strict=True)])

    return on_scene


def box_of(mask: np.ndarray) -> Cut:
    rows, cols = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return Cut(slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1)) if len(rows) else Cut(rows, cols)


class Backdrop(NamedTuple):
    colour: Colour | None  # or else each grid's commonest

    @property
    def cost(self) -> float:
        return 2.0 if self.colour is None else COLOUR_BITS * (self.colour is not Colour.BLACK)

    def __str__(self) -> str:
        return "the commonest colour" if self.colour is None else str(self.colour)


@on_scenes(1, "take {} as the background", map(Backdrop, (None, *COLOURS_BY_NAME)))
def rebase(scene: Scene, backdrop: Backdrop) -> Scene | None:
    """Any colour but black must cover a fifth of every grid."""
    counts = tally(scene.grid, scene.cells, len(scene.grids))
    if (colour := backdrop.colour) is None:
        return scene.with_backs(counts.argmax(1).tolist())
    is_common = not colour or (5 * counts[:, colour] > counts.sum(1)).all()
    return scene.with_backs([int(colour)] * len(scene.grids)) if is_common else None


@on_scenes(1, "draw it {}", TURNS)
@each_grid
def turn(grid: Grid, back: int, symmetry: Turn) -> Grid:
    return turned(grid, symmetry)


@on_scenes(2.5, "crop it to what is drawn")
@each_grid
def trim(grid: Grid, back: int) -> Cut:
    return box_of(grid != back)


@on_scenes(4, "cut off its border")
@each_grid
def peel(grid: Grid, back: int) -> Cut:
    return Cut(slice(1, -1), slice(1, -1))


class Lines(Named):
    ROWS_AND_COLUMNS, ROWS, COLUMNS = range(3)


def fresh_rows(grid: Grid) -> np.ndarray:
    """Those that differ from the one before."""
    return np.append(True, (grid[1:] != grid[:-1]).any(1))


class Spare(Named):
    REPEATED, EMPTY, DIVIDING = range(3)


@on_scenes(1.5, "remove {} {}", Spare, Lines)
@each_grid
def drop_lines(grid: Grid, back: int, spare: Spare, lines: Lines) -> Cut:
    if spare is Spare.DIVIDING:
        rows, cols = map(np.invert, parses.dividers(grid, back))
    else:
        rows, cols = ((each != back).any(1) if spare else fresh_rows(each) for each in (grid, grid.T))
    return Cut(rows | (lines is Lines.COLUMNS), cols | (lines is Lines.ROWS))


def first_lines(numbers: np.ndarray) -> np.ndarray:
    """Of each run of equal numbers but -1."""
    return np.append(True, numbers[1:] != numbers[:-1]) & (numbers >= 0)


def summary(grid: Grid, rows: np.ndarray, cols: np.ndarray, ignored: int, back: int) -> Cut:
    """A cell for each pair of numbers in `rows` and `cols`, in their commonest colour but the one `ignored`."""
    groups, tall, wide = rows[:, None] * 32 | cols, rows.max() + 1, cols.max() + 1
    counts = tally(np.maximum(groups, 0), np.where((groups < 0) | (grid == ignored), NONE, grid), 32 * max(tall, 1))
    counts = counts.reshape(-1, 32, NONE + 1)[:tall, :wide]
    return Cut(first_lines(rows), first_lines(cols), np.where(counts.any(2), counts.argmax(2), back))


class Counting(Named):
    BACKGROUND_ASIDE, BACKGROUND_INCLUDED = range(2)


@on_scenes(4, "make each panel one cell of its commonest colour, {}", Counting)
@each_grid
def summarise_panels(grid: Grid, back: int, counting: Counting) -> Cut:
    return summary(grid, *parses.panel_numbers(grid, back), NONE if counting else back, back)
