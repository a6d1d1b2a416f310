"""For each cell of a frame, the other cells that it may read from or copy.

A link is a flat index into the frame, or NO_LINK. `table.py` says what each means.
"""

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.jit import inner
from solver.grids.objects import BOTTOM, LEFT, OUTSIDE, RIGHT, TOP
from solver.grids.patterns import row_regularity
from solver.grids.sizes import UNKNOWN
from solver.grids.views import SYMMETRIES, source_cell, viewed_shape
from solver.models.compact.inputs.table import link_at

NO_LINK = -1
NEIGHBOURS, RAYS, TILES, SCALED, PARTS = map(link_at, ("neighbour", "ray", "tile", "scaled", "part"))
CROPPED, FLIPPED, MIRRORED, REPEATS, NEAREST = map(link_at, ("cropped", "flipped", "mirrored", "repeat", "nearest"))
COMPASS = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])


@inner
def content_box(grid: Grid, back: int) -> tuple[int, int, int, int]:
    """Top, left, height and width of the box around all that is not background; the whole grid if nothing is."""
    top, left, bottom, right = grid.shape[0], grid.shape[1], -1, -1
    for row in range(grid.shape[0]):
        for col in range(grid.shape[1]):
            if grid[row, col] != back:
                top, left, bottom, right = min(top, row), min(left, col), row, max(right, col)
    if bottom < 0:
        return 0, 0, grid.shape[0], grid.shape[1]
    return top, left, bottom - top + 1, right - left + 1


@inner
def stretched(index: int, side: int, hint: int) -> int:
    """The input line under line `index` of an output of side `hint`."""
    return index if hint == UNKNOWN else (2 * index + 1) * side // (2 * hint)


@inner
def _part_count(side: int, hint: int) -> int:
    return max(side // hint, 2) if UNKNOWN < hint < side else 1


@inner
def link_to(row: int, col: int, height: int, width: int, stride: int) -> int:
    return row * stride + col if 0 <= row < height and 0 <= col < width else NO_LINK


@inner
def _cast_rays(frame: Grid, skip: int, down: int, right: int, found: np.ndarray) -> None:
    """For each cell, the first cell at a multiple of (down, right) whose colour is neither its own nor `skip`."""
    height, width = frame.shape
    for row in range(height):
        for col in range(width):
            r, c = row + down, col + right
            link = NO_LINK
            while 0 <= r < height and 0 <= c < width:
                if frame[r, c] != frame[row, col] and frame[r, c] != skip and frame[r, c] != OUTSIDE:
                    link = r * width + c
                    break
                r, c = r + down, c + right
            found[row * width + col] = link


@inner
def find_links(
    grid: Grid, frame: Grid, back: int, hint: tuple[int, int], objects: np.ndarray, boxes: np.ndarray, links: np.ndarray
) -> None:
    """Write the links that need no sites. `objects` and `boxes` are the labels and measures of the objects."""
    height, width = grid.shape
    stride = frame.shape[1]
    row_axis, row_period = row_regularity(grid, back)
    col_axis, col_period = row_regularity(grid.T.copy(), back)
    top, left, _, _ = content_box(grid, back)
    part_rows, part_cols = _part_count(height, hint[0]), _part_count(width, hint[1])
    for way in range(8):
        down, right = COMPASS[way, 0], COMPASS[way, 1]
        _cast_rays(frame, back, down, right, links[:, RAYS + way])
        if way % 2 == 0:
            _cast_rays(frame, OUTSIDE, down * row_period, right * col_period, links[:, REPEATS + way // 2])
    for row in range(frame.shape[0]):
        for col in range(stride):
            cell = row * stride + col
            for way in range(8):
                r, c = row + COMPASS[way, 0], col + COMPASS[way, 1]
                links[cell, NEIGHBOURS + way] = link_to(r, c, frame.shape[0], stride, stride)
            for symmetry in range(SYMMETRIES):
                tall, wide = viewed_shape(symmetry, height, width)
                r, c = source_cell(symmetry, row % tall, col % wide, tall, wide)
                links[cell, TILES + symmetry] = r * stride + c
            r, c = stretched(row, height, hint[0]), stretched(col, width, hint[1])
            links[cell, SCALED] = link_to(r, c, height, width, stride)
            for part in range(1, 4):
                r = row + part // part_cols * (height - hint[0]) // max(part_rows - 1, 1)
                c = col + part % part_cols * (width - hint[1]) // max(part_cols - 1, 1)
                exists = part < part_rows * part_cols
                links[cell, PARTS + part - 1] = link_to(r, c, height, width, stride) if exists else NO_LINK
            links[cell, CROPPED] = link_to(row + top, col + left, height, width, stride)
            label = objects[row, col]
            links[cell, FLIPPED] = link_to(boxes[label, TOP] + boxes[label, BOTTOM] - row, col, height, width, stride)
            links[cell, FLIPPED + 1] = link_to(
                row, boxes[label, LEFT] + boxes[label, RIGHT] - col, height, width, stride
            )
            links[cell, MIRRORED] = link_to(row_axis - row, col, height, width, stride)
            links[cell, MIRRORED + 1] = link_to(row, col_axis - col, height, width, stride)
            links[cell, MIRRORED + 2] = link_to(row_axis - row, col_axis - col, height, width, stride)
