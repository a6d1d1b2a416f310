"""Vectors for numba kernels: a few adjacent numbers of an array's row, held in registers.

numba vectorises only long loops, and stores their sums at every turn. Here a vector's length is part of its type, so
a kernel is compiled for each length that it meets. Arrays hold float32, or bfloat16 as uint16; arithmetic is in
float32, with `+`, `-`, `*` and `/` between vectors or with a number on the right. Only kernels may call these
functions, and nothing checks an index.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

type Lanes = np.ndarray

_FLOAT, _WORD, _HALF = ir.FloatType(), ir.IntType(32), ir.IntType(16)


@cache
def lanes(count: int) -> Lanes:
    """A kernel's argument that stands for this length. It is an empty array with that `itemsize`."""
    return np.empty(0, [("lanes", np.uint8, (count,))])  # of such types, only records are quick for numba to look up


class Vector(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"vector({count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.count))


def _all(element: Any, count: int, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, count), [element(value)] * count)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    """To a vector, from the first three arguments: an array whose rows are contiguous, a row and a column."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[at], signature.args[at], types.intp) for at in (1, 2))
    first = cgutils.get_item_pointer(context, builder, signature.args[0], array, [row, column])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(signature.args[0].dtype), count).as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, count: int) -> Any:
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.VectorType(_FLOAT, count)(None), number, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, count)(None))


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any, length: Any) -> Any:
    """array[row, column : column + length]"""
    count = length.dtype.size

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = builder.load(_pointer(context, builder, signature, arguments, count), align=2)
        if array.dtype == types.float32:
            return stored
        words = builder.shl(builder.zext(stored, ir.VectorType(_WORD, count)), _all(_WORD, count, 16))
        return builder.bitcast(words, ir.VectorType(_FLOAT, count))

    return Vector(count)(array, row, column, length), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """array[row, column : column + len(vector)] = vector"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value, count = arguments[3], vector.count
        if array.dtype != types.float32:
            words = builder.add(builder.bitcast(value, ir.VectorType(_WORD, count)), _all(_WORD, count, 0x8000))
            value = builder.trunc(builder.lshr(words, _all(_WORD, count, 16)), ir.VectorType(_HALF, count))
        builder.store(value, _pointer(context, builder, signature, arguments, count), align=2)

    return types.void(array, row, column, vector), generate


@intrinsic
def full(_: Any, length: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[1], value, length.dtype.size)

    return Vector(length.dtype.size)(length, value), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, arguments[0].type])
        add_up = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{vector.count}f32")
        return builder.call(add_up, [_FLOAT(0), arguments[0]], fastmath=["reassoc"])

    return types.float32(vector), generate


@intrinsic
def where_at_most(_: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """np.where(left <= right, chosen, otherwise). Any but one of the four may be a number."""
    kinds = left, right, chosen, otherwise
    vector = next(kind for kind in kinds if isinstance(kind, Vector))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [_as_vector(context, builder, *given, vector.count) for given in zip(arguments, kinds, strict=True)]
        return builder.select(builder.fcmp_ordered("<=", *values[:2]), *values[2:])

    return vector(*kinds), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @infer_global(operation)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            return kinds[0](*kinds) if isinstance(kinds[0], Vector) else None

    @lower_builtin(operation, Vector, types.Any)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _as_vector(context, builder, arguments[1], signature.args[1], signature.args[0].count)
        return getattr(builder, instruction)(arguments[0], right, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
