"""Groups of cells (regions, objects, colours) and what each cell can know about its group.

Kernels here take a *frame*: the input in its top-left corner, and OUTSIDE in any cells beyond it.
A group's label is the flat index of its first cell.
"""

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import inner

OUTSIDE = COLOURS

# How many values each column of `describe_groups` takes.
GROUP_FIELDS = (14, 2, 6, 8, 8, 4, 2, 5, 5, 6, 3, 4)
SIZE_STEPS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 25, 50])

# The columns of `measure_groups`.
SIZE, TOP, BOTTOM, LEFT, RIGHT = range(5)


@inner
def background(grid: Grid) -> int:
    """The commonest colour, or black if black is at least half as common."""
    counts = np.zeros(COLOURS, np.int64)
    for cell in grid.flat:
        counts[cell] += 1
    commonest = 0
    for colour in range(COLOURS):
        if counts[colour] > counts[commonest]:
            commonest = colour
    return 0 if 2 * counts[0] >= counts[commonest] else commonest


@inner
def label_connected(values: Grid, diagonal: bool) -> np.ndarray:
    """Label the groups of equal values that touch by a side or, if `diagonal`, by a corner too."""
    height, width = values.shape
    labels = np.full((height, width), -1, np.int64)
    stack = np.empty(height * width, np.int64)
    for first in range(height * width):
        if labels[first // width, first % width] >= 0:
            continue
        labels[first // width, first % width] = first
        stack[0], depth = first, 1
        while depth:
            depth -= 1
            row, col = stack[depth] // width, stack[depth] % width
            for r in range(max(row - 1, 0), min(row + 2, height)):
                for c in range(max(col - 1, 0), min(col + 2, width)):
                    if labels[r, c] < 0 and values[r, c] == values[row, col] and (diagonal or r == row or c == col):
                        labels[r, c] = first
                        stack[depth] = r * width + c
                        depth += 1
    return labels


@inner
def label_groupings(frame: Grid, back: int) -> np.ndarray:
    """(3, H, W): one-colour regions, objects of any colours but the background, and all cells of a colour."""
    height, width = frame.shape
    labels = np.empty((3, height, width), np.int64)
    kind = np.empty_like(frame)
    first = np.full(OUTSIDE + 1, -1, np.int64)
    for row in range(height):
        for col in range(width):
            colour = frame[row, col]
            kind[row, col] = 2 if colour == OUTSIDE else colour != back
            if first[colour] < 0:
                first[colour] = row * width + col
            labels[2, row, col] = first[colour]
    for index in range(2):
        connected = label_connected(kind if index else frame, index == 1)
        for row in range(height):
            for col in range(width):
                labels[index, row, col] = connected[row, col]
    return labels


@inner
def measure_groups(labels: np.ndarray) -> np.ndarray:
    """(H * W, 5): each group's size and inclusive box, in the row of its label. Other rows are zero."""
    measures = np.zeros((labels.size, 5), np.int64)
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            label = labels[row, col]
            if measures[label, SIZE] == 0:
                measures[label, TOP], measures[label, LEFT] = row, col
            measures[label, SIZE] += 1
            measures[label, BOTTOM] = row
            measures[label, LEFT] = min(measures[label, LEFT], col)
            measures[label, RIGHT] = max(measures[label, RIGHT], col)
    return measures


@inner
def place_in_span(index: int, first: int, last: int) -> int:
    """0 on the first line of a span, 1 on its last, 2 in its middle (or alone), 3 before the middle, 4 after."""
    if 2 * index == first + last:
        return 2
    if index == first:
        return 0
    if index == last:
        return 1
    return 3 if 2 * index < first + last else 4


@inner
def _shapes(labels: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By label: a hash of the shape, its Euler number (pieces less holes), and a bit per mirror symmetry it lacks."""
    hashes = np.zeros(labels.size, np.int64)
    euler = np.zeros(labels.size, np.int64)
    lopsided = np.zeros(labels.size, np.int64)
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            label = labels[row, col]
            top, left = measures[label, TOP], measures[label, LEFT]
            mixed = ((row - top) * 64 + col - left + 1) * 0x2545F4914F6CDD1D
            hashes[label] += (mixed ^ (mixed >> 29)) * 0x1B03738712FAD5C9
            above = row > 0 and labels[row - 1, col] == label
            before = col > 0 and labels[row, col - 1] == label
            euler[label] += 1 - above - before + (above and before and labels[row - 1, col - 1] == label)
            lopsided[label] |= labels[top + measures[label, BOTTOM] - row, col] != label
            lopsided[label] |= 2 * (labels[row, left + measures[label, RIGHT] - col] != label)
    return hashes, euler, lopsided


@inner
def _standings(frame: Grid, back: int, measures: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By label, among the groups that are not background: standing by size, and how many others share the shape.

    Standing is 0 for background, 1 if all are equal, 2 largest, 3 smallest, 4 second largest, 5 otherwise.
    """
    figures = np.empty(frame.size, np.int64)
    count, largest, second, smallest = 0, 0, 0, frame.size
    for label, colour in enumerate(frame.flat):
        size = measures[label, SIZE]
        if size and colour != back and colour != OUTSIDE:
            figures[count] = label
            count += 1
            if size != largest:
                second = max(second, min(size, largest))
            largest, smallest = max(largest, size), min(smallest, size)
    standing = np.zeros(frame.size, np.int64)
    twins = np.zeros(frame.size, np.int64)
    for label in figures[:count]:
        size = measures[label, SIZE]
        if size == largest:
            standing[label] = 1 if size == smallest else 2
        else:
            standing[label] = 3 if size == smallest else 4 if size == second else 5
        for other in figures[:count]:
            twins[label] += other != label and hashes[other] == hashes[label]
            if twins[label] == 2:
                break
    return standing, twins


@inner
def kindred(frame: Grid, back: int, labels: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """By label: the first group of the same shape. Background is akin to no other group."""
    hashes, kin = _shapes(labels, measures)[0], np.arange(frame.size)
    firsts, count = np.empty(frame.size, np.int64), 0
    for label, colour in enumerate(frame.flat):
        if measures[label, SIZE] and colour != back and colour != OUTSIDE:
            firsts[count], index = label, 0
            while hashes[firsts[index]] != hashes[label]:
                index += 1
            kin[label], count = firsts[index], max(count, index + 1)
    return kin


@inner
def describe_groups(
    frame: Grid, height: int, width: int, back: int, labels: np.ndarray, measures: np.ndarray, codes: np.ndarray
) -> None:
    """Write GROUP_FIELDS for every cell into `codes`. `height` and `width` are the input's."""
    hashes, euler, lopsided = _shapes(labels, measures)
    standing, twins = _standings(frame, back, measures, hashes)
    for row in range(frame.shape[0]):
        for col in range(frame.shape[1]):
            label, cell = labels[row, col], row * frame.shape[1] + col
            size, top, bottom = measures[label, SIZE], measures[label, TOP], measures[label, BOTTOM]
            left, right = measures[label, LEFT], measures[label, RIGHT]
            tall, wide = bottom - top + 1, right - left + 1
            step = 0
            while step < len(SIZE_STEPS) and size > SIZE_STEPS[step]:
                step += 1
            codes[cell, 0] = step
            codes[cell, 1] = size % 2
            codes[cell, 2] = standing[label]
            codes[cell, 3] = min(tall, 8) - 1
            codes[cell, 4] = min(wide, 8) - 1
            codes[cell, 5] = (size == tall * wide) + 2 * (tall == wide)
            codes[cell, 6] = top == 0 or left == 0 or bottom == height - 1 or right == width - 1
            codes[cell, 7] = place_in_span(row, top, bottom)
            codes[cell, 8] = place_in_span(col, left, right)
            codes[cell, 9] = min(max(euler[label], -2), 3) + 2
            codes[cell, 10] = twins[label]
            codes[cell, 11] = lopsided[label]
