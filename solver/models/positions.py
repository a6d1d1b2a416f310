"""Position encodings."""

from typing import NamedTuple

import torch
from torch import Tensor


class Rotation(NamedTuple):
    """Rotary position encoding. Channel i turns together with channel i + size / 2."""

    cos: Tensor
    sin: Tensor  # negated in the first half

    def __call__(self, vectors: Tensor) -> Tensor:
        return torch.addcmul(vectors * self.cos, vectors.roll(vectors.shape[-1] // 2, -1), self.sin)


def rotary_2d(position: Tensor, size: int, base: float, dtype: torch.dtype) -> Rotation:
    """(..., 2) rows and columns -> a rotation of (..., size) vectors; half the channels follow each axis."""
    frequencies = base ** -(torch.arange(size // 4, device=position.device) / (size // 4))
    angles = (position[..., None] * frequencies).flatten(-2)
    cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
    return Rotation(torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1))
