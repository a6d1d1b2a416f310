"""CPU kernels for products with a float32 matrix that is mostly zero, as one-hot codes and ReLU outputs are."""

from typing import NamedTuple

import numpy as np

from solver.grids.jit import kernel
from solver.models.compact.chunks import CHUNK
from solver.models.compact.vectors import Lanes, load, store

LANES = 64  # columns whose sums stay in registers
SPAN = 128  # rows of a tall dense matrix that stay in the fastest cache, LANES columns at a time


class Sparse(NamedTuple):
    """A matrix cut into spans of columns. Each span lists its entries row by row."""

    ends: np.ndarray  # (spans * rows + 1,) where each row's entries end, after a first 0
    places: np.ndarray  # each entry's column within its span
    values: np.ndarray
    span: int


@kernel
def positive_entries(dense: np.ndarray, keep: np.ndarray) -> Sparse:
    """Of (N, H) `dense` times the (C, H) `keep` of each row's chunk."""
    ends = np.zeros(len(dense) + 1, np.int32)
    places, values = np.empty(dense.size, np.int32), np.empty(dense.size, np.float32)
    count = np.uintp(0)
    for row in range(len(dense)):
        chunk = np.uintp(row // CHUNK)
        for column in range(dense.shape[1]):
            value = dense[row, column] * keep[chunk, column]
            places[count], values[count] = column, value
            count += np.uintp(not value <= 0)  # NaN is kept, so that it shows
        ends[row + 1] = count
    return Sparse(ends, places[:count], values[:count], dense.shape[1])


@kernel
def one_hot_entries(codes: np.ndarray, field_starts: np.ndarray, keep: np.ndarray) -> Sparse:
    """Of (N, K) codes as one-hot rows, times the (C, F) `keep` of each row's chunk."""
    ends = np.zeros(len(codes) + 1, np.int32)
    places, values = np.empty(codes.size, np.int32), np.empty(codes.size, np.float32)
    count = np.uintp(0)
    for row in range(len(codes)):
        chunk = np.uintp(row // CHUNK)
        for field in range(codes.shape[1]):
            column = np.uintp(field_starts[field] + codes[row, field])
            places[count], values[count] = column, keep[chunk, column]
            count += np.uintp(keep[chunk, column] != 0)
        ends[row + 1] = count
    return Sparse(ends, places[:count], values[:count], keep.shape[1])


@kernel
def transpose(matrix: Sparse) -> tuple[Sparse, np.ndarray]:
    """Of a matrix of one span. Also gives the index that each new entry had."""
    rows, columns = len(matrix.ends) - 1, matrix.span
    ends = np.zeros(-(-rows // SPAN) * columns + 2, np.int32)
    for row in range(rows):
        first = np.uintp(row // SPAN * columns + 2)
        for entry in range(np.uintp(matrix.ends[row]), np.uintp(matrix.ends[row + 1])):
            ends[first + np.uintp(matrix.places[entry])] += 1
    for index in range(1, len(ends)):
        ends[index] += ends[index - 1]
    places, values, origins = np.empty_like(matrix.places), np.empty_like(matrix.values), np.empty_like(matrix.places)
    for row in range(rows):
        first = np.uintp(row // SPAN * columns + 1)
        for entry in range(np.uintp(matrix.ends[row]), np.uintp(matrix.ends[row + 1])):
            line = first + np.uintp(matrix.places[entry])
            at = np.uintp(ends[line])
            places[at], values[at], origins[at] = row % SPAN, matrix.values[entry], entry
            ends[line] += 1
    return Sparse(ends[:-1], places, values, SPAN), origins


@kernel
def product_at(pattern: Sparse, left: np.ndarray, right: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The values of `left @ right.T`, times `keep`, at the entries of a pattern of one span."""
    values = np.empty_like(pattern.values)
    for row in range(len(left)):
        for entry in range(np.uintp(pattern.ends[row]), np.uintp(pattern.ends[row + 1])):
            column, total = np.uintp(pattern.places[entry]), np.float32(0)
            for channel in range(left.shape[1]):
                total += left[row, channel] * right[column, channel]
            values[entry] = total * keep[np.uintp(row // CHUNK), column]
    return values


@kernel
def add_product(matrix: Sparse, dense: np.ndarray, length: Lanes, out: np.ndarray) -> None:
    """out += matrix @ dense. `length` is LANES, and the width of `out` a multiple of it."""
    rows, width = out.shape
    room = np.empty((matrix.span + 1) * LANES, np.float32)
    tile = room[-(room.ctypes.data // 4) % 16 :][: matrix.span * LANES].reshape(-1, LANES)  # on a cache line
    for first in range(0, len(dense), matrix.span):
        ends = matrix.ends[first // matrix.span * rows :]
        for column in range(0, width, LANES):
            for line in range(np.uintp(min(matrix.span, len(dense) - first))):
                for lane in range(np.uintp(LANES)):
                    tile[line, lane] = dense[np.uintp(first) + line, np.uintp(column) + lane]
            for row in range(rows):
                sums = load(out, row, column, length)
                for entry in range(np.uintp(ends[row]), np.uintp(ends[row + 1])):
                    sums = sums + load(tile, matrix.places[entry], 0, length) * matrix.values[entry]
                store(out, row, column, sums)
