"""Sites: the part of the input that each cell of a frame belongs to.

Where lines cut the input into equal panels, a cell's site is its panel. Otherwise it is the cell's own object, else
the smallest object whose box holds the cell, else the nearest one. A *figure* is an input cell that is neither
background nor on such a line.
"""

from typing import NamedTuple

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import inner
from solver.grids.objects import BOTTOM, LEFT, OUTSIDE, RIGHT, SIZE, TOP
from solver.grids.patterns import panel_rows

NO_LINE = 255


class Sites(NamedTuple):
    labels: np.ndarray  # (H, W) each cell's site
    measures: np.ndarray  # by label: as `measure_groups`, but SIZE counts figures
    figures: np.ndarray  # flat indices, ascending
    tallies: np.ndarray  # (labels, 10) figures of each colour
    line_colour: int  # NO_LINE if there are no panels
    gap: int  # between one panel and the next; 1 for objects


@inner
def nearest_figures(frame: Grid, back: int) -> np.ndarray:
    """(H * W,): the nearest cell, by king's moves and then in a straight line, of another colour than its own.

    Background does not count. It is -1 where there is none.
    """
    height, width = frame.shape
    nearest, seen, count = np.empty(frame.size, np.int64), np.empty((3, frame.size), np.int32), 0
    for row in range(height):
        for col in range(width):
            seen[0, count], seen[1, count], seen[2, count] = row, col, frame[row, col]
            count += frame[row, col] != back and frame[row, col] != OUTSIDE
    for row in range(height):
        for col in range(width):
            best, own = np.int32(2**30), np.int32(frame[row, col])
            for index in range(count):
                down, right = abs(np.int32(seen[0, index] - row)), abs(np.int32(seen[1, index] - col))
                key = (max(down, right) * 32 + min(down, right)) * 1024 + seen[0, index] * width + seen[1, index]
                best = min(best, np.int32(key + (seen[2, index] == own) * 2**30))
            nearest[row * width + col] = best % 1024 if best < 2**30 else -1
    return nearest


@inner
def find_sites(grid: Grid, frame: Grid, back: int, objects: np.ndarray, boxes: np.ndarray, near: np.ndarray) -> Sites:
    """`objects` and `boxes` are the labels and measures of the frame's objects, and `near` its nearest figures."""
    height, width = frame.shape
    labels, measures = np.zeros((height, width), np.int64), np.zeros((frame.size, 5), np.int64)
    line_colour, gap, turned = NO_LINE, 1, grid.T.copy()
    for colour in range(COLOURS):
        top, tall, row_gap = panel_rows(grid, colour)
        left, wide, col_gap = panel_rows(turned, colour)
        even = min(row_gap, col_gap) == 0 or row_gap == col_gap
        if colour != back and line_colour == NO_LINE and even and max(row_gap, col_gap) > 0:
            line_colour, gap = colour, max(row_gap, col_gap)
            for row in range(height):
                for col in range(width):
                    first_row = top + max(row - top, 0) // (tall + gap) * (tall + gap)
                    first_col = left + max(col - left, 0) // (wide + gap) * (wide + gap)
                    labels[row, col] = label = max(first_row, 0) * width + max(first_col, 0)
                    measures[label, TOP], measures[label, BOTTOM] = first_row, first_row + tall - 1
                    measures[label, LEFT], measures[label, RIGHT] = first_col, first_col + wide - 1
    if line_colour == NO_LINE:
        _gather_around_objects(frame, back, objects, boxes, near, labels, measures)

    figures, tallies, count = np.empty(frame.size, np.int64), np.zeros((frame.size, COLOURS), np.int64), 0
    for row in range(grid.shape[0]):
        for col in range(grid.shape[1]):
            if grid[row, col] != back and grid[row, col] != line_colour:
                figures[count] = row * width + col
                count += 1
                measures[labels[row, col], SIZE] += 1
                tallies[labels[row, col], grid[row, col]] += 1
    return Sites(labels, measures, figures[:count], tallies, line_colour, gap)


@inner
def _gather_around_objects(
    frame: Grid,
    back: int,
    objects: np.ndarray,
    boxes: np.ndarray,
    near: np.ndarray,
    labels: np.ndarray,
    measures: np.ndarray,
) -> None:
    height, width = frame.shape
    areas = np.full((height, width), 2**30, np.int64)  # of the box that claims each cell
    for cell in range(frame.size):
        row, col = cell // width, cell % width
        is_figure = frame[row, col] != back and frame[row, col] != OUTSIDE
        source = cell if is_figure else max(near[cell], 0)
        labels[row, col], areas[row, col] = objects[source // width, source % width], 2**30 * (1 - is_figure)
    for label in range(frame.size):
        for edge in range(TOP, RIGHT + 1):
            measures[label, edge] = boxes[label, edge]
        colour = frame[label // width, label % width]
        if boxes[label, SIZE] and colour != back and colour != OUTSIDE:
            area = (boxes[label, BOTTOM] - boxes[label, TOP] + 1) * (boxes[label, RIGHT] - boxes[label, LEFT] + 1)
            for row in range(boxes[label, TOP], boxes[label, BOTTOM] + 1):
                for col in range(boxes[label, LEFT], boxes[label, RIGHT] + 1):
                    if area < areas[row, col]:
                        labels[row, col], areas[row, col] = label, area


@inner
def _turn(symmetry: int, down: int, right: int) -> tuple[int, int]:
    if symmetry & 4:
        down, right = right, down
    return down * (1 - 2 * (symmetry & 1)), right * (1 - (symmetry & 2))


@inner
def _lands(frame: Grid, following: np.ndarray, cell: int, symmetry: int, shift: tuple[int, int]) -> bool:
    """Whether `cell` and all that follow it, turned and shifted, land on their own colours."""
    height, width = frame.shape
    while cell >= 0:
        down, right = _turn(symmetry, cell // width, cell % width)
        row, col = down + shift[0], right + shift[1]
        if not (0 <= row < height and 0 <= col < width and frame[row, col] == frame[cell // width, cell % width]):
            return False
        cell = following[cell]
    return True


@inner
def match_sites(frame: Grid, sites: Sites) -> np.ndarray:
    """By label: how to lay a site on its *template*, as (kind, symmetry, row shift, column shift).

    The template is a fuller site that holds all its figures: unturned if possible (kind 1, else 2), and then the
    fullest. Failing that it is the fullest site of all, centre on centre (kind 0).
    """
    width = frame.shape[1]
    labels, colours, measures, figures = sites.labels.ravel(), frame.ravel(), sites.measures, sites.figures
    following, first = np.full(frame.size, -1, np.int64), np.full(frame.size, -1, np.int64)
    fullest = labels[0]
    for cell in figures[::-1]:
        following[cell], first[labels[cell]] = first[labels[cell]], cell
        if measures[labels[cell], SIZE] >= measures[fullest, SIZE]:
            fullest = labels[cell]
    matches, merits = np.zeros((frame.size, 4), np.int64), np.zeros(frame.size, np.int64)
    for label in range(frame.size):
        for axis in range(2):
            low, high = TOP + 2 * axis, BOTTOM + 2 * axis
            centres = measures[fullest, low] + measures[fullest, high] - measures[label, low] - measures[label, high]
            matches[label, 2 + axis] = centres // 2
        start = first[label]
        for landing in figures[: len(figures) * (start >= 0)]:
            size = measures[labels[landing], SIZE]
            if colours[landing] != colours[start] or size <= measures[label, SIZE]:
                continue
            for symmetry in range(8):
                merit = size + 1024 * (symmetry == 0)
                down, right = _turn(symmetry, start // width, start % width)
                shift = landing // width - down, landing % width - right
                if merit > merits[label] and _lands(frame, following, start, symmetry, shift):
                    merits[label], matches[label, 0], matches[label, 1] = merit, 1 + (symmetry > 0), symmetry
                    matches[label, 2], matches[label, 3] = shift
    return matches


@inner
def on_template(matches: np.ndarray, label: int, row: int, col: int) -> tuple[int, int]:
    down, right = _turn(matches[label, 1], row, col)
    return down + matches[label, 2], right + matches[label, 3]
