"""Groups of cells (regions, objects, colours), and their sizes, boxes and shapes.

Kernels here take a *frame*: the input in its top-left corner, and OUTSIDE in any cells beyond it.
A group's label is the flat index of its first cell.
"""

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import inner

OUTSIDE = COLOURS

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
def measure_shapes(labels: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
def kindred(frame: Grid, back: int, labels: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """By label: the first group of the same shape. Background is akin to no other group."""
    hashes, kin = measure_shapes(labels, measures)[0], np.arange(frame.size)
    firsts, count = np.empty(frame.size, np.int64), 0
    for label, colour in enumerate(frame.flat):
        if measures[label, SIZE] and colour != back and colour != OUTSIDE:
            firsts[count], index = label, 0
            while hashes[firsts[index]] != hashes[label]:
                index += 1
            kin[label], count = firsts[index], max(count, index + 1)
    return kin
