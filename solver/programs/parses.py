"""The ways to cut a grid into objects."""

from functools import partial

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.jit import kernel
from solver.grids.objects import label_connected
from solver.programs.language import NONE, Sort, operation, terms_of
from solver.programs.objects import Objects
from solver.programs.scene import Scene, runs

parse = partial(operation, Sort.PARSE)


@kernel
def _label(values: Grid, diagonal: bool) -> np.ndarray:
    return label_connected(values, diagonal)


def connected(scene: Scene, values: np.ndarray, diagonal: bool) -> np.ndarray:
    """(N,): the first cell of each cell's group of equal values."""
    labels = [_label(grid, diagonal).ravel() for grid in scene.split(values.astype(np.uint8))]
    return np.concatenate(labels) + scene.start


def _grouped(groups: np.ndarray, included: np.ndarray) -> np.ndarray:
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


@parse(2.5, "object joined by sides")
def solids(scene: Scene) -> Objects:
    return Objects(scene, np.where(scene.figure, connected(scene, scene.figure, False), -1))


@parse(2, "colour group")
def colours(scene: Scene) -> Objects:
    return Objects(scene, _grouped(scene.grid * NONE + scene.cells, scene.figure))


@parse(2, "coloured cell")
def dots(scene: Scene) -> Objects:
    return Objects(scene, np.where(scene.figure, np.arange(len(scene.cells)), -1))


@parse(3, "drawing")
def drawing(scene: Scene) -> Objects:
    return Objects(scene, _grouped(scene.grid, scene.figure))


@parse(3.5, "cluster")
def clusters(scene: Scene) -> Objects:
    """Figures with a gap of one cell at most."""
    grown = scene.figure | np.append(scene.figure, False)[scene.steps[2:5]].any(0)
    return Objects(scene, _grouped(connected(scene, grown, True), scene.figure))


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
    return Objects(scene, _grouped(scene.grid * 1024 + np.maximum(groups, 0), groups >= 0), scene.figure)


@parse(3.5, "solid rectangle")
def rectangles(scene: Scene) -> Objects:
    """Of one colour and at least 2x2. The largest are taken first."""
    corners = _largest_rectangles(runs(scene.steps, scene.cells)[1], scene.width)
    order = (-corners[0] * corners[1]).argsort(kind="stable")
    return Objects(scene, _take_rectangles(corners, order, scene.width))


@kernel
def _largest_rectangles(lengths: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """(2, N): the sides of the largest one that has each cell as its top left corner."""
    sides = np.zeros((2, len(widths)), np.int64)
    for cell in range(len(widths)):
        wide = lengths[2, cell] + 1
        for down in range(1, lengths[4, cell] + 1):
            wide = min(wide, lengths[2, cell + down * widths[cell]] + 1)
            if wide > 1 and (down + 1) * wide > sides[0, cell] * sides[1, cell]:
                sides[0, cell], sides[1, cell] = down + 1, wide
    return sides


@kernel
def _take_rectangles(sides: np.ndarray, order: np.ndarray, widths: np.ndarray) -> np.ndarray:
    firsts = np.zeros(len(widths), np.int64)
    for cell in range(len(widths)):
        firsts[cell] = -1
    for corner in order:
        free = True
        for taking in range(2):
            for down in range(sides[0, corner]):
                for right in range(sides[1, corner] * free):
                    cell = corner + down * widths[corner] + right
                    free &= firsts[cell] < 0
                    if taking:
                        firsts[cell] = corner
    return firsts


PARSES = terms_of(Sort.PARSE)
