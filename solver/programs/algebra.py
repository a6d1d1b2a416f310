"""Operations on whole grids. Each gives a new scene, or None where it does not apply to every grid."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from solver.arc.tasks import Grid
from solver.programs import cell_attributes as cells
from solver.programs import parses, repair
from solver.programs.language import (
    AXES,
    COLOURS_BY_NAME,
    NONE,
    TURNS,
    End,
    Line,
    Named,
    Sort,
    Turn,
    operation,
)
from solver.programs.repair import Regularity, turned
from solver.programs.scene import Cut, Scene, extremes, tally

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


# The background


@on_scenes(3, "take the commonest colour as the background")
def commonest_back(scene: Scene) -> Scene:
    return scene.with_backs(tally(scene.grid, scene.cells, len(scene.grids)).argmax(1).tolist())


@on_scenes(1.5, "take black as the background")
def black_back(scene: Scene) -> Scene:
    return scene.with_backs([0] * len(scene.grids))


@on_scenes(1, "take {} as the background", COLOURS_BY_NAME[1:])
def fixed_back(scene: Scene, colour: int) -> Scene | None:
    shared = all(np.count_nonzero(grid == colour) * 5 > grid.size for grid in scene.grids)
    return scene.with_backs([int(colour)] * len(scene.grids)) if shared else None


# Symmetries and colours


@on_scenes(1, "draw it {}", TURNS)
@each_grid
def turn(grid: Grid, back: int, symmetry: Turn) -> Grid:
    return turned(grid, symmetry)


@on_scenes(4, "erase all that is {}", COLOURS_BY_NAME)
def erase(scene: Scene, colour: int) -> Scene | None:
    shared = scene.shared_colours[colour]
    return scene.with_cells(np.where(scene.cells == colour, scene.back, scene.cells)) if shared else None


@on_scenes(5, "erase the colour with the {} area", End)
def erase_extreme(scene: Scene, end: End) -> Scene:
    return scene.with_cells(np.where(scene.cells == extremes(scene.counts)[end, scene.grid], scene.back, scene.cells))


@on_scenes(6, "swap its two colours")
@each_grid
def swap(grid: Grid, back: int) -> Grid | None:
    low, high = grid.min(), grid.max()
    return low + high - grid if ((grid == low) | (grid == high)).all() else None


@on_scenes(6, "give each cell that is in no 2x2 block of its colour the colour of the nearest such block")
def denoise(scene: Scene) -> Scene:
    solid = scene[cells.square] > 1
    votes = np.where(np.append(solid, False)[scene.steps], scene.neighbours, NONE)
    colours = extremes(tally(np.arange(len(solid)), votes, len(solid)))[0]
    return scene.with_cells(np.where(solid, scene.cells, np.where(colours == NONE, scene.back, colours)))


# Symmetry and period


def _hiding(grid: Grid, hidden: np.ndarray) -> Grid:
    return np.where(hidden, NONE, grid).astype(np.uint8)


def _mended(grid: Grid, hidden: np.ndarray, regularity: Regularity) -> Grid:
    common = int(np.bincount(grid[~hidden], minlength=1).argmax())
    filled = repair.inpaint(_hiding(grid, hidden), common, regularity)
    return np.where(filled == NONE, grid, filled)


@on_scenes(1, "fill in all that is {} by the grid's {}", COLOURS_BY_NAME, list(Regularity)[:3])
def mend(scene: Scene, colour: int, regularity: Regularity) -> Scene | None:
    if not all((grid == colour).any() for grid in scene.grids):
        return None
    return scene.with_grids([_mended(grid, grid == colour, regularity) for grid in scene.grids])


def odd_patch(grid: Grid) -> np.ndarray:
    """The cells of the colour without which the grid is most regular; if some colours form a block, one of those."""
    colours = np.unique(grid).tolist()
    colours = [colour for colour in colours if _is_block(grid == colour)] or colours
    maps = (repair.find_maps(_hiding(grid, grid == colour), NONE, 0xFF, 1 << 20, 3) for colour in colours)
    return grid == colours[int(np.argmax([found[:, 3].sum() for found in maps]))]


@on_scenes(7, "fill in the colour that spoils the grid's symmetries and periods")
@each_grid
def mend_patch(grid: Grid, back: int) -> Grid:
    return _mended(grid, odd_patch(grid), Regularity.SYMMETRIES_AND_PERIODS)


@on_scenes(4, "complete the drawing's {}", list(Regularity)[1:])
@each_grid
def complete(grid: Grid, back: int, regularity: Regularity) -> Grid:
    count = 3 if regularity is Regularity.SYMMETRIES else 4 if regularity is Regularity.PERIODS else 2
    filled = repair.inpaint(_hiding(grid, grid == back), NONE, regularity, count, (0.5,))
    return np.where(filled == NONE, back, filled)


@on_scenes(5, "give each cell the commonest colour of its images under the grid's {}", list(Regularity)[:3])
@each_grid
def regularise(grid: Grid, back: int, regularity: Regularity) -> Grid:
    return repair.majority(grid, back, regularity, 7 if regularity is Regularity.SYMMETRIES else 40)


def _continued(line: np.ndarray, back: int) -> np.ndarray:
    drawn = np.flatnonzero(line != back)
    if len(drawn) < 2:
        return line
    seen = line[drawn[0] : drawn[-1] + 1].tobytes()
    period = next(step for step in range(1, len(seen) + 1) if seen[step:] == seen[: len(seen) - step])
    return line[drawn[0] + (np.arange(len(line)) - drawn[0]) % period]


@on_scenes(7, "continue the pattern of each {}", AXES)
@each_grid
def continue_lines(grid: Grid, back: int, line: Line) -> Grid:
    symmetry = Turn.TRANSPOSED * (line is Line.COLUMN)
    return turned(np.array([_continued(row, back) for row in turned(grid, symmetry)]), symmetry)


# Cutting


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


def _keeping(rows: np.ndarray, cols: np.ndarray, lines: Lines = Lines.ROWS_AND_COLUMNS) -> Cut:
    return Cut(rows | (lines is Lines.COLUMNS), cols | (lines is Lines.ROWS))


def fresh_rows(grid: Grid) -> np.ndarray:
    """Those that differ from the one before."""
    return np.append(True, (grid[1:] != grid[:-1]).any(1))


@on_scenes(3, "merge equal {} that are adjacent", Lines)
@each_grid
def compress(grid: Grid, back: int, lines: Lines) -> Cut:
    return _keeping(fresh_rows(grid), fresh_rows(grid.T), lines)


@on_scenes(4, "remove empty {}", Lines)
@each_grid
def squeeze(grid: Grid, back: int, lines: Lines) -> Cut:
    return _keeping((grid != back).any(1), (grid != back).any(0), lines)


@on_scenes(5, "remove the lines between its panels")
@each_grid
def join_panels(grid: Grid, back: int) -> Cut:
    rows, cols = parses.dividers(grid, back)
    return _keeping(~rows, ~cols)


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


@on_scenes(6, "crop it to the smallest part that repeats")
@each_grid
def unit(grid: Grid, back: int) -> Grid:
    for _ in range(2):
        period = next(step for step in range(1, len(grid) + 1) if (grid[step:] == grid[: len(grid) - step]).all())
        grid = grid[:period].T
    return grid


@on_scenes(3, "show what the {} patch hides, by the grid's symmetries and periods", COLOURS_BY_NAME)
def uncover(scene: Scene, colour: int) -> Scene | None:
    return _uncovered(scene, [grid == colour for grid in scene.grids])


@on_scenes(6, "show what the patch that spoils the grid's symmetries and periods hides")
def uncover_patch(scene: Scene) -> Scene | None:
    return _uncovered(scene, list(map(odd_patch, scene.grids)))


def _uncovered(scene: Scene, patches: list[np.ndarray]) -> Scene | None:
    if not all(map(_is_block, patches)):
        return None
    mended = (_mended(*each, Regularity.SYMMETRIES_AND_PERIODS) for each in zip(scene.grids, patches, strict=True))
    return scene.with_grids(
        [Cut(*box[:2], grid[box[:2]]) for grid, box in zip(mended, map(box_of, patches), strict=True)]
    )


def _is_block(mask: np.ndarray) -> bool:
    return 0 < mask.sum() == mask.any(0).sum() * mask.any(1).sum()
