"""CPU kernels for products with a float32 matrix that is mostly zero, as one-hot codes and ReLU outputs are."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solver.grids.jit import kernel
from solver.models.compact.chunks import CHUNK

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
def add_product(matrix: Sparse, dense: np.ndarray, out: np.ndarray) -> None:
    """out += matrix @ dense. The width of `out` is a multiple of LANES."""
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
                entries = np.intp(ends[row]), np.intp(ends[row + 1])
                _add_lines(out, row * width + column, tile, matrix.places, matrix.values, entries)


@intrinsic
def _add_lines(_: Any, out: Any, at: Any, tile: Any, places: Any, values: Any, entries: Any) -> Any:
    """out.flat[at : at + LANES] += values[entry] * tile[places[entry]], for each entry in range(*entries).

    Written as vector code, because numba's own loops would store and reload the sums for every entry.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(argument: int, index: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            return builder.gep(array.data, [index])

        lanes, word = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
        target = builder.bitcast(address(0, arguments[1]), lanes.as_pointer())
        sums = cgutils.alloca_once_value(builder, builder.load(target, align=4))
        start, stop = cgutils.unpack_tuple(builder, arguments[5])
        with cgutils.for_range(builder, stop, start=start) as loop:
            offset = builder.mul(builder.load(address(3, loop.index)), word(LANES))
            line = builder.load(builder.bitcast(address(2, offset), lanes.as_pointer()), align=4)
            value = builder.insert_element(lanes(None), builder.load(address(4, loop.index)), word(0))
            spread = builder.shuffle_vector(value, value, ir.VectorType(word, LANES)(None))
            product = builder.fmul(line, spread, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), product, flags=["contract"]), sums)
        builder.store(builder.load(sums), target, align=4)

    return types.void(out, at, tile, places, values, entries), generate
