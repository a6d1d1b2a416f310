"""Position encodings. A position has a coordinate on each of A axes, and each axis gets an equal share of channels."""

from typing import NamedTuple

import torch
from torch import Tensor

USUAL_BASE = 10000.0


class Rotation(NamedTuple):
    """Rotary position encoding. Channel i turns together with channel i + size / 2."""

    cos: Tensor
    sin: Tensor  # negated in the first half

    def __call__(self, vectors: Tensor) -> Tensor:
        return torch.addcmul(vectors * self.cos, vectors.roll(vectors.shape[-1] // 2, -1), self.sin)


def angles(position: Tensor, size: int, base: float = USUAL_BASE) -> Tensor:
    """(..., A) -> (..., size / 2): each axis in turn, at frequencies that fall from 1 towards 1 / `base`."""
    count = size // (2 * position.shape[-1])
    return (position[..., None] * base ** -(torch.arange(count, device=position.device) / count)).flatten(-2)


def rotary(position: Tensor, size: int, dtype: torch.dtype, base: float = USUAL_BASE) -> Rotation:
    """(..., A) -> a rotation of (..., size) vectors."""
    turns = angles(position, size, base)
    cos, sin = turns.cos().to(dtype), turns.sin().to(dtype)
    return Rotation(torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1))


def sinusoids(position: Tensor, size: int) -> Tensor:
    """(..., A) -> (..., size) vectors to add to tokens."""
    turns = angles(position, size)
    return torch.stack([turns.sin(), turns.cos()], -1).flatten(-2)
