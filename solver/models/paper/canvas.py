"""VARC's canvas: grids drawn at a scale and an offset, and an answer read back from one."""

from typing import NamedTuple

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.tasks import COLOURS, MAX_SIDE, Grid
from solver.grids.jit import kernel

BACKGROUND, BORDER = COLOURS, COLOURS + 1
PIXEL_VALUES = COLOURS + 2


class Placements(NamedTuple):
    scale: np.ndarray  # (V,) pixels a cell
    corner: np.ndarray  # (V, 2) row and column of the top-left pixel, for an input and its output alike

    def select(self, rows: np.ndarray | slice) -> "Placements":
        return Placements(self.scale[rows], self.corner[rows])


def draw_placements(rng: np.random.Generator, sizes: np.ndarray, room: int, scale: int, translation: str) -> Placements:
    """For rectangles of (V, 2) `sizes`, within `room` pixels from row and column 1. A `scale` of 0 is drawn too."""
    sizes = np.minimum(sizes, room)
    largest = room // sizes.max(axis=1)
    scales = np.minimum(scale, largest) if scale else rng.integers(1, largest, endpoint=True)
    furthest = np.clip(room - scales[:, None] * sizes, 1, {"free": room, "pixel": 2, "none": 1}[translation])
    return Placements(scales, rng.integers(1, furthest, endpoint=True))


def target_pixels(pairs: PairTable, placements: Placements) -> int:
    """How many pixels the outputs and their borders cover."""
    return int((placements.scale[:, None] * pairs.shapes[:, 2:] + 1).prod(axis=1).sum())


def draw_canvases(pairs: PairTable, placements: Placements, side: int) -> tuple[np.ndarray, np.ndarray]:
    """(V, side, side) inputs and targets. A target has a border below it and to its right."""
    inputs, targets = np.full((2, len(pairs), side, side), BACKGROUND, np.uint8)
    extents = placements.scale[:, None] * np.maximum(pairs.shapes[:, :2], pairs.shapes[:, 2:])
    if (placements.corner + extents >= side).any():
        raise ValueError(f"a grid does not fit on a canvas of {side} pixels")
    _draw(pairs.cells, pairs.starts, pairs.shapes, placements.scale, placements.corner, inputs, targets)
    return inputs, targets


@kernel
def _draw(
    cells: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
    scales: np.ndarray,
    corners: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
) -> None:
    for index in range(len(starts)):
        start, scale, top, left = starts[index], scales[index], corners[index, 0], corners[index, 1]
        bottom, right = top + scale * shapes[index, 2], left + scale * shapes[index, 3]
        targets[index, top : bottom + 1, left : right + 1] = BORDER
        for which in range(2):
            canvas = targets[index] if which else inputs[index]
            height, width = shapes[index, 2 * which], shapes[index, 2 * which + 1]
            for row in range(height * scale):
                for col in range(width):
                    for pixel in range(scale):
                        canvas[top + row, left + col * scale + pixel] = cells[start + row // scale * width + col]
            start += height * width


@kernel
def find_border(canvas: np.ndarray, top: int, left: int) -> tuple[int, int]:
    """The row and the column of the first border pixel below and right of the corner, or else the canvas's side."""
    bottom, right = top, left
    while bottom < len(canvas) and canvas[bottom, left] != BORDER:
        bottom += 1
    while right < len(canvas) and canvas[top, right] != BORDER:
        right += 1
    return bottom, right


@kernel
def shrink(pixels: np.ndarray, scale: int) -> np.ndarray:
    """The commonest value of each block, the lowest on a tie. Partial blocks count."""
    cells = np.empty((-(-pixels.shape[0] // scale), -(-pixels.shape[1] // scale)), np.uint8)
    counts = np.empty(PIXEL_VALUES, np.int64)
    for row in range(cells.shape[0]):
        for col in range(cells.shape[1]):
            counts.fill(0)
            for y in range(row * scale, min((row + 1) * scale, pixels.shape[0])):
                for x in range(col * scale, min((col + 1) * scale, pixels.shape[1])):
                    counts[pixels[y, x]] += 1
            cells[row, col] = counts.argmax()
    return cells


def read_canvas(canvas: np.ndarray, scale: int, top: int, left: int) -> Grid | None:
    """The grid inside the border; None if it is empty, too large, or holds a value that is no colour."""
    bottom, right = find_border(canvas, top, left)
    grid = shrink(canvas[top:bottom, left:right].copy(), scale)
    return grid if grid.size and max(grid.shape) <= MAX_SIDE and grid.max() < COLOURS else None
