"""A hash of a pair that no symmetry or recolouring changes."""

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.tasks import COLOURS
from solver.grids.jit import kernel
from solver.grids.views import SYMMETRIES, source_cell, viewed_shape

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(pairs: PairTable) -> np.ndarray:
    """(N,) uint64: the least, over the symmetries, of a hash of the pair with colours numbered as they appear."""
    return _fingerprints(pairs.cells, pairs.starts, pairs.shapes)


@kernel
def _mix(state: np.uint64, value: int) -> np.uint64:
    return (state ^ (state >> np.uint64(32)) ^ np.uint64(value)) * MULTIPLIER


@kernel
def _fingerprints(cells: np.ndarray, starts: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(starts), np.uint64)
    numbers = np.empty(COLOURS, np.int64)
    for index in range(len(starts)):
        for symmetry in range(SYMMETRIES):
            numbers.fill(0)
            state, seen, start = np.uint64(0), 0, starts[index]
            for side in range(0, 4, 2):
                stride = shapes[index, side + 1]
                height, width = viewed_shape(symmetry, shapes[index, side], stride)
                state = _mix(state, height * 256 + width)
                for row in range(height):
                    for col in range(width):
                        r, c = source_cell(symmetry, row, col, height, width)
                        colour = cells[start + r * stride + c]
                        if numbers[colour] == 0:
                            seen += 1
                            numbers[colour] = seen
                        state = _mix(state, numbers[colour])
                start += height * width
            hashes[index] = min(hashes[index], state) if symmetry else state
    return hashes
