"""CPU kernels behind `ops.py`. Activations are float32, or bfloat16 passed as uint16; sums are float32.

Offsets are unsigned so that numba leaves out its check for negative indices, which would stop vectorisation.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from solver.grids.jit import inner, kernel
from solver.models.compact.chunks import CHUNK

EPSILON = 1e-6


def _load(stored: Any) -> Any:
    """A stored activation as float32. Only kernels may call it."""


def _rounded(value: Any, like: np.ndarray) -> Any:
    """A float32 as `like` stores it. Only kernels may call it."""


@overload(_load, strict=False)
def _compile_load(stored: Any) -> Any:
    if stored == types.uint16:
        return lambda stored: np.uint32(np.uint32(stored) << np.uint32(16)).view(np.float32)
    return lambda stored: stored


@overload(_rounded, strict=False)
def _compile_rounded(value: Any, like: Any) -> Any:
    if like.dtype == types.uint16:
        return lambda value, like: np.uint16((np.float32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))
    return lambda value, like: np.float32(value)


@inner
def _inverse_rms(x: np.ndarray, cell: int) -> np.float32:
    squares = np.float32(0)
    for channel in range(x.shape[1]):
        squares += _load(x[cell, channel]) * _load(x[cell, channel])
    return np.float32(1) / np.sqrt(squares / np.float32(x.shape[1]) + np.float32(EPSILON))


@kernel
def modulate(x: np.ndarray, film: np.ndarray, owner: np.ndarray, out: np.ndarray, inverse: np.ndarray) -> None:
    for cell in range(len(x)):
        example = np.uintp(owner[cell // CHUNK])
        inverse[cell] = factor = _inverse_rms(x, cell)
        for channel in range(x.shape[1]):
            unit = _load(x[cell, channel]) * factor
            out[cell, channel] = _rounded(unit + unit * film[example, 0, channel] + film[example, 1, channel], out)


@kernel
def modulate_backward(
    grad: np.ndarray,
    x: np.ndarray,
    film: np.ndarray,
    owner: np.ndarray,
    inverse: np.ndarray,
    grad_x: np.ndarray,
    grad_film: np.ndarray,
) -> None:
    width = x.shape[1]
    for cell in range(len(x)):
        example, factor = np.uintp(owner[cell // CHUNK]), inverse[cell]
        along = np.float32(0)
        for channel in range(width):
            incoming = _load(grad[cell, channel])
            product = incoming * _load(x[cell, channel]) * factor
            along += product + product * film[example, 0, channel]
            grad_film[example, 0, channel] += product
            grad_film[example, 1, channel] += incoming
        along *= factor / np.float32(width)
        for channel in range(width):
            scaled = _load(grad[cell, channel]) * (np.float32(1) + film[example, 0, channel])
            grad_x[cell, channel] = _rounded((scaled - _load(x[cell, channel]) * along) * factor, grad_x)


@kernel
def copy_links(own: np.ndarray, messages: np.ndarray, links: np.ndarray, width: int, out: np.ndarray) -> None:
    """Write `own`, then the first `width` columns of each link's message. It only copies, so any type will do."""
    for cell in range(len(out)):
        for column in range(own.shape[1]):
            out[cell, column] = own[cell, column]
        for index in range(links.shape[1]):
            link, at = links[cell, index], np.uintp(own.shape[1] + index * width)
            source, keep = np.uintp(max(link, 0)), np.int64(link >= 0)
            for column in range(np.uintp(width)):
                out[cell, at + column] = messages[source, column] * keep


@kernel
def copy_links_backward(grad: np.ndarray, start: int, links: np.ndarray, width: int, grad_messages: np.ndarray) -> None:
    for cell in range(len(grad)):
        for index in range(links.shape[1]):
            link, at = links[cell, index], np.uintp(start + index * width)
            if link >= 0:
                for column in range(np.uintp(width)):
                    grad_messages[np.uintp(link), column] += _load(grad[cell, at + column])


@kernel
def pool(messages: np.ndarray, pools: np.ndarray, half: int, out: np.ndarray) -> None:
    """Pool the last columns of `messages` into the last of `out`: for each pool, `half` maxima and `half` means."""
    cells, count = pools.shape
    span = np.uintp(half)
    totals = np.empty((cells, 2 * half), np.float32)
    sizes = np.empty(cells, np.float32)
    for index in range(count):
        source = np.uintp(messages.shape[1] - (count - index) * 2 * half)
        at = np.uintp(out.shape[1] - (count - index) * 2 * half)
        for cell in range(cells):
            first = np.uintp(pools[cell, index])
            if first == cell:
                sizes[first] = 1
                for column in range(span + span):
                    totals[first, column] = _load(messages[cell, source + column])
            else:
                sizes[first] += 1
                for column in range(span):
                    totals[first, column] = max(totals[first, column], _load(messages[cell, source + column]))
                    totals[first, span + column] += _load(messages[cell, source + span + column])
        for cell in range(cells):
            first = np.uintp(pools[cell, index])
            if first == cell:
                for column in range(span):
                    out[cell, at + column] = _rounded(totals[first, column], out)
                    out[cell, at + span + column] = _rounded(totals[first, span + column] / sizes[first], out)
            else:
                for column in range(span + span):
                    out[cell, at + column] = out[first, at + column]


@kernel
def pool_backward(
    grad: np.ndarray, messages: np.ndarray, out: np.ndarray, pools: np.ndarray, half: int, grad_messages: np.ndarray
) -> None:
    """Cells that tie for a maximum share its gradient."""
    cells, count = pools.shape
    span = np.uintp(half)
    totals = np.empty((cells, 2 * half), np.float32)
    sharers = np.empty((cells, 2 * half), np.float32)
    for index in range(count):
        source = np.uintp(messages.shape[1] - (count - index) * 2 * half)
        at = np.uintp(out.shape[1] - (count - index) * 2 * half)
        for cell in range(cells):
            first = np.uintp(pools[cell, index])
            if first == cell:
                for column in range(span + span):
                    totals[first, column] = sharers[first, column] = 0
            for column in range(span + span):
                is_maximum = _load(messages[cell, source + column]) == _load(out[cell, at + column])
                share = np.float32((column >= span) | is_maximum)
                grad_messages[cell, source + column] = share
                sharers[first, column] += share
                totals[first, column] += _load(grad[cell, at + column])
        for cell in range(cells):
            first = np.uintp(pools[cell, index])
            for column in range(span + span):
                grad_messages[cell, source + column] *= totals[first, column] / sharers[first, column]
