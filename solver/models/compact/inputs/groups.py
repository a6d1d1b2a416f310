"""Codes for the groups that a cell is in: its region, its object and its colour."""

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.jit import inner
from solver.grids.objects import BOTTOM, LEFT, OUTSIDE, RIGHT, SIZE, TOP, measure_shapes
from solver.models.compact.inputs.table import code_at

GROUPS_AT = code_at("region"), code_at("object"), code_at("colour")  # in the order of `label_groupings`
SIZE_STEPS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 25, 50])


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
def describe_groups(
    frame: Grid, height: int, width: int, back: int, labels: np.ndarray, measures: np.ndarray, codes: np.ndarray
) -> None:
    """Write one grouping's codes from the first column of `codes` on. `height` and `width` are the input's."""
    hashes, euler, lopsided = measure_shapes(labels, measures)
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
