"""What the kernels of objects and of group codes compute, said slowly in numpy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

type Array = np.ndarray[Any, Any]
type Named = dict[str, Array]  # an entry of the table of inputs -> its values, with a row for each cell

OUTSIDE = 10
COMPASS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]


def by_name(cells: Sequence[Mapping[str, Any]]) -> Named:
    return {name: np.array([cell[name] for cell in cells]) for name in cells[0]}


def background(grid: Array) -> int:
    counts = np.bincount(grid.ravel())
    return 0 if 2 * counts[0] >= counts.max() else int(counts.argmax())


def on_frame(grid: Array, shape: Sequence[int]) -> Array:
    return np.pad(grid, [(0, shape[0] - grid.shape[0]), (0, shape[1] - grid.shape[1])], constant_values=OUTSIDE)


def connected(values: Array, diagonal: bool) -> Array:
    labels, before = np.arange(values.size).reshape(values.shape), np.empty(0, int)
    while not np.array_equal(labels, before):
        before = labels
        for step in COMPASS if diagonal else COMPASS[::2]:
            beside = [np.roll(np.pad(x, 1, constant_values=-1), step, (0, 1))[1:-1, 1:-1] for x in (values, labels)]
            labels = np.where(beside[0] == values, np.minimum(labels, beside[1]), labels)
    return labels


def groupings(frame: Array, back: int) -> list[Array]:
    frame = frame.astype(int)
    by_colour = np.vectorize(lambda colour: np.argmax(frame == colour))(frame)
    return [connected(frame, False), connected((frame != back) * 1 + (frame == OUTSIDE), True), by_colour]


def box(mask: Array) -> tuple[int, int, int, int]:
    rows, cols = np.nonzero(mask)
    return int(rows.min()), int(rows.max()), int(cols.min()), int(cols.max())


def content_box(grid: Array, back: int) -> tuple[int, int, int, int]:
    return box((grid != back) | (grid == back).all())


def place_in_span(index: int, first: int, last: int) -> int:
    middle = (first + last) / 2
    return [index == middle, index == first, index == last, index < middle, True].index(True)


def place_code(index: int, first: int, last: int) -> int:
    return (2, 0, 1, 3, 4)[place_in_span(index, first, last)]


def group_codes(frame: Array, input_shape: Sequence[int], back: int, labels: Array) -> Array:
    boxes = {label: box(labels == label) for label in np.unique(labels)}
    shapes = {label: labels[t : b + 1, x : r + 1] == label for label, (t, b, x, r) in boxes.items()}
    figures = [label for label in shapes if frame.flat[label] not in (back, OUTSIDE)]
    sizes = sorted({shapes[label].sum() for label in figures})
    codes = np.zeros((*frame.shape, 12), int)
    for label, shape in shapes.items():
        top, bottom, left, right = boxes[label]
        size, standing, twins = shape.sum(), 0, 0
        if label in figures:
            standing = 1 if len(sizes) == 1 else {sizes[-2]: 4, sizes[0]: 3, sizes[-1]: 2}.get(size, 5)
            twins = sum(np.array_equal(shape, shapes[other]) for other in figures) - 1
        upright, level = shape[1:] & shape[:-1], shape[:, 1:] & shape[:, :-1]
        euler = size - upright.sum() - level.sum() + (level[1:] & level[:-1]).sum()
        for row, col in np.argwhere(labels == label):
            codes[row, col] = [
                np.searchsorted([1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 25, 50], size),
                size % 2,
                standing,
                *np.minimum(shape.shape, 8) - 1,
                shape.all() + 2 * (shape.shape[0] == shape.shape[1]),
                0 in (top, left, input_shape[0] - 1 - bottom, input_shape[1] - 1 - right),
                place_code(row, top, bottom),
                place_code(col, left, right),
                np.clip(euler, -2, 3) + 2,
                min(twins, 2),
                (shape != shape[::-1]).any() + 2 * (shape != shape[:, ::-1]).any(),
            ]
    return codes.reshape(frame.size, -1)
