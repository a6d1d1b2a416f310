"""What the feature kernels compute, said slowly in numpy."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from solver.grids.examples import Examples
from solver.grids.views import Views
from tools.plain.answers import plain_view

Array: TypeAlias = np.ndarray[Any, Any]

OUTSIDE = 10
COMPASS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]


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
    return rows.min(), rows.max(), cols.min(), cols.max()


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


def regularity(grid: Array, back: int) -> tuple[int, int]:
    height = len(grid)
    agree = np.triu(((grid[:, None] == grid) & (grid != back)).sum(axis=2), 1)
    clash = np.triu((grid[:, None] != grid).sum(axis=2), 1)
    sums = np.add.outer(range(height), range(height))
    scores = {axis: max((3 * agree - clash)[sums == axis].sum(), 0) for axis in [height - 1, *range(2 * height)]}
    periods = [2, *range(3, 2 * height // 3 + 1)]
    shares = {p: Fraction(int(agree.trace(p)), int((agree + clash).trace(p)) + 8) for p in periods}
    return max(scores, key=scores.__getitem__), max(shares, key=shares.__getitem__)


def stretched(index: int, side: int, hint: int) -> int:
    return Fraction(2 * index + 1, 2) * side // hint if hint else index


def part_offsets(side: int, hint: int) -> list[int]:
    count = max(side // hint, 2) if 0 < hint < side else 1
    return [index * (side - hint) // max(count - 1, 1) for index in range(count)]


def links(grid: Array, frame: Array, back: int, hint: Sequence[int], objects: Array) -> Array:
    cells = np.arange(frame.size).reshape(frame.shape)
    inputs = cells[: grid.shape[0], : grid.shape[1]]
    (row_axis, row_period), (col_axis, col_period) = regularity(grid, back), regularity(grid.T, back)
    crop_top, _, crop_left, _ = content_box(grid, back)
    parts = [(r, c) for r in part_offsets(grid.shape[0], hint[0]) for c in part_offsets(grid.shape[1], hint[1])]
    parts = [*parts, *[(99, 99)] * 3][1:4]
    tiles = [plain_view(inputs, symmetry) for symmetry in range(8)]

    def at(table: Array, row: int, col: int) -> int:
        return table[row, col] if 0 <= row < table.shape[0] and 0 <= col < table.shape[1] else -1

    def ray(row: int, col: int, down: int, right: int, skip: int | None) -> int:
        path = (at(cells, row + n * down, col + n * right) for n in range(1, max(frame.shape)))
        return next((x for x in path if x >= 0 and frame.flat[x] not in (frame[row, col], skip, OUTSIDE)), -1)

    found = []
    for row, col in np.ndindex(frame.shape):
        top, bottom, left, right = box(objects == objects[row, col])
        places = [
            (stretched(row, grid.shape[0], hint[0]), stretched(col, grid.shape[1], hint[1])),
            *[(row + r, col + c) for r, c in [*parts, (crop_top, crop_left)]],
            *[(top + bottom - row, col), (row, left + right - col)],
            *[(row_axis - row, col), (row, col_axis - col), (row_axis - row, col_axis - col)],
        ]
        found.append(
            [at(cells, row + r, col + c) for r, c in COMPASS]
            + [ray(row, col, r, c, back) for r, c in COMPASS]
            + [tile[row % tile.shape[0], col % tile.shape[1]] for tile in tiles]
            + [at(inputs, r, c) for r, c in places]
            + [ray(row, col, r * row_period, c * col_period, None) for r, c in COMPASS[::2]]
        )
    return np.array(found)


def row_codes(grid: Array, back: int, rows: int, hint: int, place: float, row: int) -> list[int]:
    height = len(grid)
    top, bottom, _, _ = content_box(grid, back)
    tile, within = divmod(row, height)
    above, here, below = (stretched(index, height, hint) for index in (row - 1, row, row + 1))
    return [
        int(place * (33 - rows)) + row,
        row % 2,
        row % 3,
        min(within, 5),
        min(height - 1 - within, 5),
        place_code(within, 0, height - 1),
        min(tile, 3),
        1 + np.sign(row + 1 - hint) if hint else 3,
        (above == here) + 2 * (below == here),
        1 + np.sign(row - (bottom - top)),
        0 if len(set(grid[within])) > 1 else 1 if grid[within, 0] == back else 2,
    ]


def cell_codes(grid: Array, frame: Array, back: int, hint: Sequence[int], place: Array, cell_links: Array) -> Array:
    rows = [row_codes(grid, back, frame.shape[0], hint[0], place[0], row) for row in range(frame.shape[0])]
    cols = [row_codes(grid.T, back, frame.shape[1], hint[1], place[1], col) for col in range(frame.shape[1])]
    codes = []
    for (row, col), linked in zip(np.ndindex(frame.shape), cell_links, strict=True):
        own, seen = frame[row, col], np.append(frame, OUTSIDE)[linked]
        distances = np.abs(np.array(np.divmod(linked[8:16], frame.shape[1])).T - (row, col)).max(axis=1)
        codes.append(
            [
                *[own, own == back, [row == col, row + col == grid.shape[1] - 1, True].index(True)],
                *rows[row],
                *cols[col],
                *np.select([seen == OUTSIDE, seen == own, seen == back], [0, 1, 2], 3),
                *np.minimum(distances, 5) * (linked[8:16] >= 0),
                *(seen[8:12] == seen[12:16]) & (seen[8:12] != OUTSIDE),
            ]
        )
    return np.array(codes)


def ranks(frame: Array, back: int, regions: Array) -> Array:
    result = 4096 * (frame == OUTSIDE) + 2048 + 1024 * (frame == back)
    for label in np.unique(regions):
        mask = regions == label
        top, bottom, left, right = box(mask)
        cells = np.argwhere(mask)
        result[mask] += mask.sum()
        result[tuple(cells[np.abs(cells - ((top + bottom) / 2, (left + right) / 2)).sum(axis=1).argmin()])] -= 2048
    return result.ravel()


def describe(examples: Examples, row: int, views: Views, first: int) -> dict[str, Array]:
    """The fields of `Cells` for one example under its view, when its cells begin at `first`."""
    symmetry, colours, place = (field[row] for field in views)
    grid, output = (colours[plain_view(part, symmetry)] for part in examples.pairs.pair(row))
    hint, shape = (sizes[row, :: -1 if symmetry & 4 else 1].tolist() for sizes in (examples.hints, examples.frames))
    frame, back = on_frame(grid, shape), background(grid)
    labels = groupings(frame, back)
    linked = links(grid, frame, back, hint, labels[1])
    position = np.array(list(np.ndindex(frame.shape)))
    codes = [group_codes(frame, grid.shape, back, grouping) for grouping in labels]
    return {
        "codes": np.hstack([cell_codes(grid, frame, back, hint, place, linked), *codes]),
        "links": np.where(linked < 0, -1, linked + first),
        "sources": np.column_stack([np.append(frame, OUTSIDE)[linked], frame.ravel()]),
        "pools": first + np.column_stack([*(grouping.ravel() for grouping in labels), position * (shape[1], 1)]),
        "position": position,
        "ranks": ranks(frame, back, labels[0]),
        "target": on_frame(output, shape).ravel(),
    }
