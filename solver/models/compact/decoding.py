"""Read a grid from a frame of per-cell log-probabilities."""

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import kernel
from solver.grids.objects import OUTSIDE
from solver.grids.views import FLIP_COLUMNS, FLIP_ROWS, TRANSPOSE


@kernel
def likeliest_grid(log_probs: np.ndarray, anywhere: bool) -> tuple[Grid, float, np.ndarray]:
    """(H, W, 11) -> the likeliest rectangle of colours with OUTSIDE around it, its log-probability and its cells.

    It lies in the top-left corner, unless it may be `anywhere`.
    """
    height, width = log_probs.shape[:2]
    colours = np.zeros((height, width), np.uint8)
    gains = np.zeros((height + 1, width + 1))  # what the rectangle above and left of a point gains over an empty frame
    empty = 0.0
    for row in range(height):
        row_gain = 0.0
        for col in range(width):
            for colour in range(COLOURS):
                if log_probs[row, col, colour] > log_probs[row, col, colours[row, col]]:
                    colours[row, col] = colour
            empty += log_probs[row, col, OUTSIDE]
            row_gain += np.float64(log_probs[row, col, colours[row, col]]) - log_probs[row, col, OUTSIDE]
            gains[row + 1, col + 1] = gains[row, col + 1] + row_gain
    best, box = -np.inf, (0, 1, 0, 1)
    for top in range(height if anywhere else 1):
        for bottom in range(top + 1, height + 1):
            left, before = 0, 0.0
            for right in range(1, width + 1):
                band = gains[bottom, right] - gains[top, right]
                if band - before > best:
                    best, box = band - before, (top, bottom, left, right)
                if anywhere and band < before:
                    left, before = right, band
    top, bottom, left, right = box
    return colours[top:bottom, left:right].copy(), empty + best, log_probs[top:bottom, left:right]


def unviewed_cells(log_probs: np.ndarray, symmetry: int, colours: np.ndarray) -> np.ndarray:
    """(H, W, 11) under a view -> those of the 10 colours, placed as `undo_view` places a grid's cells."""
    cells = log_probs[:: -1 if symmetry & FLIP_ROWS else 1, :: -1 if symmetry & FLIP_COLUMNS else 1, colours]
    return cells.swapaxes(0, 1) if symmetry & TRANSPOSE else cells
