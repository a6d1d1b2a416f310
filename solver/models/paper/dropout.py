"""Dropout. On the CPU torch draws its mask one value at a time, so there the mask is a hash of each index."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from solver.grids.jit import kernel

STRIDE = 0x9E3779B1  # a hash starts from its index times this
_RAMP = np.arange(1024, dtype=np.uint32) * STRIDE  # read, because a 64-bit loop counter would halve the vectors


def drop(x: Tensor, odds: float) -> Tensor:
    if not odds:
        return x
    return _Drop.apply(x, odds, torch.randint(2**32, (2,)).tolist()) if x.is_cpu else F.dropout(x, odds)


@kernel
def keep_hashed(words: np.ndarray, first_key: int, second_key: int, threshold: int, out: np.ndarray) -> None:
    """Copy the words whose 32-bit hash reaches `threshold`, and zero the others."""
    second, least = np.uint32(second_key), np.uint32(threshold)
    for start in range(0, len(words), len(_RAMP)):
        base, source, target = np.uint32((start + first_key) * STRIDE), words[start : start + len(_RAMP)], out[start:]
        for index in range(len(source)):
            state = np.uint32(base + _RAMP[index])
            state = np.uint32(
                np.uint32(np.uint32(state ^ np.uint32(state >> np.uint32(16))) ^ second) * np.uint32(0x85EBCA6B)
            )
            state = np.uint32(np.uint32(state ^ np.uint32(state >> np.uint32(13))) * np.uint32(0xC2B2AE35))
            target[index] = source[index] * (state >= least)


def _masked(x: Tensor, odds: float, keys: list[int]) -> Tensor:
    out = torch.empty(x.shape, dtype=x.dtype)
    word = torch.int16 if x.element_size() == 2 else torch.int32
    source, target = (tensor.detach().contiguous().view(-1).view(word).numpy() for tensor in (x, out))
    keep_hashed(source, keys[0], keys[1], int(odds * 2**32), target)
    return out.mul_(1 / (1 - odds))


class _Drop(torch.autograd.Function):
    """The backward pass computes the mask again, so none is stored."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, odds: float, keys: list[int]) -> Tensor:
        ctx.mask = odds, keys
        return _masked(x, odds, keys)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return _masked(grads[0], *ctx.mask), None, None
