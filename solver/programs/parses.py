"""The ways to cut a grid into objects."""

from functools import partial

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.jit import kernel
from solver.grids.objects import label_connected
from solver.programs.language import NONE, Sort, operation, terms_of
from solver.programs.objects import Objects
from solver.programs.scene import Scene

parse = partial(operation, Sort.PARSE)


@kernel
def _label(values: Grid, diagonal: bool) -> np.ndarray:
    return label_connected(values, diagonal)


def connected(scene: Scene, values: np.ndarray, diagonal: bool) -> np.ndarray:
    """(N,): the first cell of each cell's group of equal values."""
    labels = [_label(grid, diagonal).ravel() for grid in scene.split(values.astype(np.uint8))]
    return np.concatenate(labels) + scene.start


def grouped(groups: np.ndarray, included: np.ndarray) -> np.ndarray:
    """(N,): the first of the included cells in each one's group, and -1 for the others."""
    cells = np.flatnonzero(included)[::-1]
    firsts = np.full(groups.max() + 1, -1)
    firsts[groups[cells]] = cells
    return np.where(included, firsts[groups], -1)


@parse(1, "object")
def wholes(scene: Scene) -> Objects:
    return Objects(scene, np.where(scene.figure, connected(scene, scene.figure, True), -1))


@parse(1, "one-colour shape")
def shapes(scene: Scene) -> Objects:
    return Objects(scene, np.where(scene.figure, connected(scene, scene.cells, True), -1))


@parse(1.5, "region")
def regions(scene: Scene) -> Objects:
    """The background's too."""
    return Objects(scene, connected(scene, scene.cells, False))


@parse(2, "colour group")
def colours(scene: Scene) -> Objects:
    return Objects(scene, grouped(scene.grid * NONE + scene.cells, scene.figure))


@parse(2.7, "coloured cell")
def dots(scene: Scene) -> Objects:
    return Objects(scene, np.where(scene.figure, np.arange(len(scene.cells)), -1))


@parse(3, "drawing")
def drawing(scene: Scene) -> Objects:
    return Objects(scene, grouped(scene.grid, scene.figure))


def dividers(grid: Grid, back: int) -> tuple[np.ndarray, np.ndarray]:
    """Which rows and columns are lines between panels: all of one colour, and the background only if none other."""
    rows = np.where((grid == grid[:, :1]).all(1) & (grid.shape[1] > 1), grid[:, 0], NONE)
    cols = np.where((grid == grid[:1]).all(0) & (grid.shape[0] > 1), grid[0], NONE)
    inner = np.bincount(np.concatenate([rows[1:-1], cols[1:-1]]), minlength=NONE + 1)[:NONE]
    colour = (np.where(np.arange(NONE) == back, 0.5, inner) * (inner > 0)).argmax() if inner.any() else -1
    return rows == colour, cols == colour


def panel_numbers(grid: Grid, back: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row and each column, its panel's number, or -1. A long grid with no lines is cut into squares."""
    lines, side = dividers(grid, back), min(grid.shape)
    if not (lines[0].any() or lines[1].any()) and not max(grid.shape) % side:
        return np.arange(grid.shape[0]) // side, np.arange(grid.shape[1]) // side
    rows, cols = (np.where(line, -1, (~line & np.append(True, line[:-1])).cumsum() - 1) for line in lines)
    return rows, cols


@parse(2, "panel")
def panels(scene: Scene) -> Objects:
    numbers = [panel_numbers(*each) for each in zip(scene.grids, scene.backs, strict=True)]
    groups = np.concatenate([(rows[:, None] * 32 | cols).ravel() for rows, cols in numbers])
    return Objects(scene, grouped(scene.grid * 1024 + np.maximum(groups, 0), groups >= 0), scene.figure)


PARSES = terms_of(Sort.PARSE)
