"""Read a grid from a frame of per-cell log-probabilities."""

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import kernel
from solver.grids.objects import OUTSIDE


@kernel
def likeliest_grid(log_probs: np.ndarray) -> tuple[Grid, float]:
    """(H, W, 11) -> the likeliest top-left rectangle of colours with OUTSIDE around it, and its log-probability."""
    height, width = log_probs.shape[:2]
    colours = np.zeros((height, width), np.uint8)
    gains = np.zeros(width)  # by last column: what the rectangle down to this row gains over an empty frame
    empty, best, tall, wide = 0.0, -np.inf, 1, 1
    for row in range(height):
        row_gain = 0.0
        for col in range(width):
            for colour in range(COLOURS):
                if log_probs[row, col, colour] > log_probs[row, col, colours[row, col]]:
                    colours[row, col] = colour
            empty += log_probs[row, col, OUTSIDE]
            row_gain += np.float64(log_probs[row, col, colours[row, col]]) - log_probs[row, col, OUTSIDE]
            gains[col] += row_gain
            if gains[col] > best:
                best, tall, wide = gains[col], row + 1, col + 1
    return colours[:tall, :wide].copy(), empty + best
