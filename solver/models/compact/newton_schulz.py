"""Muon's iteration as one CPU kernel. It uses the symmetry of its matrices, and keeps them in the cache."""

import numpy as np

from solver.grids.jit import inner, kernel
from solver.models.compact.vectors import Lanes, full, load, store

COEFFICIENTS = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
SQUARES = 5  # how many square matrices the iteration holds


@inner
def _multiply(
    left: np.ndarray, right: np.ndarray, out: np.ndarray, shape: tuple[int, int, int], symmetric: bool, tile: Lanes
) -> None:
    """out = left.T @ right, for a `shape` of rows, columns and depth. The first two are multiples of `tile`."""
    rows, columns, depth = shape
    for column in range(0, columns, tile.itemsize):
        for row in range(0, column + tile.itemsize if symmetric else rows, 4):
            first = second = third = fourth = full(tile, 0)
            at = np.uintp(row)
            for step in range(np.uintp(depth)):
                line = load(right, step, column, tile)
                first = first + line * left[step, at]
                second = second + line * left[step, at + np.uintp(1)]
                third = third + line * left[step, at + np.uintp(2)]
                fourth = fourth + line * left[step, at + np.uintp(3)]
            store(out, row, column, first)
            store(out, row + 1, column, second)
            store(out, row + 2, column, third)
            store(out, row + 3, column, fourth)
        for row in range(np.uintp(column), np.uintp(column + tile.itemsize * symmetric)):
            for before in range(np.uintp(column)):
                out[row, before] = out[before, row]


@kernel
def add_orthogonalised(
    matrix: np.ndarray,
    update: np.ndarray,
    height: int,
    kept: np.float32,
    rate: np.float32,
    tile: Lanes,
    bands: np.ndarray,
    turned: np.ndarray,
    squares: np.ndarray,
) -> None:
    """matrix = kept * matrix + rate * update, with each `height` rows of the wide `update` made nearly orthogonal.

    The rest is room, with sides rounded up to `tile`: for two bands, a transposed one, and SQUARES Gram matrices.
    Past a band's own size, `bands[0]` and `turned` must be zero.
    """
    linear, cubic, quintic = COEFFICIENTS
    band, result, width = bands[0], bands[1], update.shape[1]
    side, length = len(band), len(turned)
    for top in range(0, len(update), height):
        for row in range(height):
            for column in range(width):
                band[row, column] = update[np.uintp(top + row), column]
        for column in range(width):
            for row in range(height):
                turned[column, row] = band[row, column]
        gram, factor, factors, spare, half_way = squares[0], squares[1], squares[2], squares[3], squares[4]
        _multiply(turned, turned, gram, (side, side, width), True, tile)
        trace = 1e-24
        for row in range(side):
            trace += gram[row, row]
        for row in range(side):
            for column in range(0, side, tile.itemsize):
                store(gram, row, column, load(gram, row, column, tile) * (1 / trace))
        for iteration in range(ITERATIONS):
            _multiply(gram, gram, factor, (side, side, side), True, tile)
            for row in range(side):
                for column in range(0, side, tile.itemsize):
                    terms = load(factor, row, column, tile) * quintic + load(gram, row, column, tile) * cubic
                    store(factor, row, column, terms)
                factor[row, row] += linear
            # Rounding keeps the factors from quite commuting, so their product is taken whole.
            products = (factor, factors, spare), (gram, factor, half_way), (factor, half_way, gram)
            for index in range(0 if iteration else 1, 3 if iteration < ITERATIONS - 1 else 1):
                left, right, out = products[index]
                _multiply(left, right, out, (side, side, side), index > 0, tile)
            if iteration:
                factors, spare = spare, factors
            else:
                factors, factor = factor, factors
        for row in range(side):
            for column in range(side):
                spare[row, column] = factors[column, row]
        _multiply(spare, band, result, (side, length, height), False, tile)
        scale = np.float32(rate / np.sqrt(trace))
        for row in range(height):
            at = np.uintp(top + row)
            for column in range(width):
                matrix[at, column] = kept * matrix[at, column] + scale * result[row, column]
