"""CPU kernels behind `ops.py`. Activations are float32, or bfloat16 passed as uint16; sums are float32.

A `film` is (B, 2 * D): each example's scales, then its shifts.
"""

import numpy as np

from solver.grids.jit import kernel
from solver.models.compact.chunks import CHUNK
from solver.models.compact.vectors import Lanes, load, store, total, where_at_most

EPSILON = 1e-6


@kernel
def modulate(
    x: np.ndarray, film: np.ndarray, owner: np.ndarray, width: Lanes, out: np.ndarray, inverse: np.ndarray
) -> None:
    for chunk in range(len(owner)):
        scale, shift = load(film, owner[chunk], 0, width) + 1, load(film, owner[chunk], x.shape[1], width)
        for cell in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            row = load(x, cell, 0, width)
            inverse[cell] = total(row * row) / x.shape[1] + EPSILON
        for cell in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            inverse[cell] = inverse[cell] ** -0.5
            store(out, cell, 0, load(x, cell, 0, width) * inverse[cell] * scale + shift)


@kernel
def modulate_backward(
    grad: np.ndarray,
    x: np.ndarray,
    film: np.ndarray,
    owner: np.ndarray,
    width: Lanes,
    inverse: np.ndarray,
    grad_x: np.ndarray,
    grad_film: np.ndarray,
) -> None:
    for chunk in range(len(owner)):
        example = owner[chunk]
        scale = load(film, example, 0, width) + 1
        grad_scale, grad_shift = load(grad_film, example, 0, width), load(grad_film, example, x.shape[1], width)
        for cell in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            incoming, unit = load(grad, cell, 0, width), load(x, cell, 0, width) * inverse[cell]
            grad_scale, grad_shift, scaled = grad_scale + incoming * unit, grad_shift + incoming, incoming * scale
            store(grad_x, cell, 0, (scaled - unit * (total(scaled * unit) / x.shape[1])) * inverse[cell])
        store(grad_film, example, 0, grad_scale)
        store(grad_film, example, x.shape[1], grad_shift)


@kernel
def copy_links(own: np.ndarray, messages: np.ndarray, links: np.ndarray, width: Lanes, out: np.ndarray) -> None:
    """Write `own`, then the first `width` columns of each link's message.

    It only copies, so rows of any type may be passed as if they were float32.
    """
    for cell in range(len(out)):
        for column in range(own.shape[1]):
            out[cell, column] = own[cell, column]
        for index in range(links.shape[1]):
            link = links[cell, index]
            message = where_at_most(link, -1, 0, load(messages, max(link, 0), 0, width))
            store(out, cell, own.shape[1] + index * width.itemsize, message)


@kernel
def copy_links_backward(
    grad: np.ndarray, start: int, links: np.ndarray, width: Lanes, grad_messages: np.ndarray
) -> None:
    for cell in range(len(grad)):
        for index in range(links.shape[1]):
            link = links[cell, index]
            incoming = where_at_most(link, -1, 0, load(grad, cell, start + index * width.itemsize, width))
            source = cell if link < 0 else link  # adding zeros costs less than a branch that cannot be foreseen
            store(grad_messages, source, 0, load(grad_messages, source, 0, width) + incoming)


@kernel
def pool(messages: np.ndarray, pools: np.ndarray, half: Lanes, totals: np.ndarray, out: np.ndarray) -> None:
    """Pool the last columns of `messages` into the last of `out`: for each pool, `half` maxima and `half` means.

    `totals` is room for as many columns in float32, and then for each pool's size. It keeps the sizes.
    """
    cells, count = pools.shape
    span = half.itemsize
    sizes_at = 2 * span * count
    source, target = messages.shape[1] - sizes_at, out.shape[1] - sizes_at
    for cell in range(cells):
        for index in range(count):
            first, at = np.uintp(pools[cell, index]), 2 * span * index
            most, summed = load(messages, cell, source + at, half), load(messages, cell, source + at + span, half)
            size = np.float32(1)
            if first != cell:
                before = load(totals, first, at, half)
                most, summed = where_at_most(most, before, before, most), summed + load(totals, first, at + span, half)
                size += totals[first, sizes_at + index]
            store(totals, first, at, most)
            store(totals, first, at + span, summed)
            totals[first, sizes_at + index] = size
    for cell in range(cells):
        for index in range(count):
            first, at = np.uintp(pools[cell, index]), 2 * span * index
            store(out, cell, target + at, load(totals, first, at, half))
            store(out, cell, target + at + span, load(totals, first, at + span, half) / totals[first, sizes_at + index])


@kernel
def pool_backward(
    grad: np.ndarray,
    messages: np.ndarray,
    pools: np.ndarray,
    half: Lanes,
    totals: np.ndarray,
    sums: np.ndarray,
    grad_messages: np.ndarray,
) -> None:
    """`totals` is as `pool` left it, and `sums` is room for three halves a pool. Ties share a maximum's gradient."""
    cells, count = pools.shape
    span = half.itemsize
    sizes_at = 2 * span * count
    source, target = messages.shape[1] - sizes_at, grad.shape[1] - sizes_at
    for cell in range(cells):
        for index in range(count):
            first, at, summed = np.uintp(pools[cell, index]), 2 * span * index, 3 * span * index
            ties = where_at_most(load(totals, first, at, half), load(messages, cell, source + at, half), 1, 0)
            to_most, to_mean = load(grad, cell, target + at, half), load(grad, cell, target + at + span, half)
            if first != cell:
                to_most = to_most + load(sums, first, summed, half)
                to_mean = to_mean + load(sums, first, summed + span, half)
                ties = ties + load(sums, first, summed + 2 * span, half)
            store(sums, first, summed, to_most)
            store(sums, first, summed + span, to_mean)
            store(sums, first, summed + 2 * span, ties)
    for cell in range(cells):
        for index in range(count):
            first, at, summed = np.uintp(pools[cell, index]), 2 * span * index, 3 * span * index
            most, own = load(totals, first, at, half), load(messages, cell, source + at, half)
            share = load(sums, first, summed, half) / load(sums, first, summed + 2 * span, half)
            store(grad_messages, cell, source + at, where_at_most(most, own, share, 0))
            mean = load(sums, first, summed + span, half) / totals[first, sizes_at + index]
            store(grad_messages, cell, source + at + span, mean)


@kernel
def rectify(values: np.ndarray, gates: np.ndarray, keep: np.ndarray, width: Lanes) -> None:
    """Zero `values` where `gates` are not positive, and multiply the rest by the `keep` of their chunk. NaN passes."""
    for chunk in range(len(keep)):
        kept = load(keep, chunk, 0, width)
        for cell in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            store(
                values, cell, 0, where_at_most(load(gates, cell, 0, width), 0, 0, load(values, cell, 0, width) * kept)
            )


@kernel
def one_hot(codes: np.ndarray, starts: np.ndarray, keep: np.ndarray, out: np.ndarray) -> None:
    """(N, K) codes as one-hot rows, times the `keep` of their chunk."""
    for cell in range(len(codes)):
        for column in range(out.shape[1]):
            out[cell, column] = 0
        for code in range(codes.shape[1]):
            at = np.uintp(starts[code] + codes[cell, code])
            out[cell, at] = keep[np.uintp(cell // CHUNK), at]
