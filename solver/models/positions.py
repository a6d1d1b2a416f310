"""Position encodings. A position has a coordinate on each of A axes, and each axis gets an equal share of channels."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

USUAL_BASE = 10000.0
BUCKETS, FURTHEST = 32, 128  # of a relative bias, as in T5
COLUMN_BONUS = 4.0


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


def relative_buckets(offsets: Tensor, causal: bool) -> Tensor:
    """T5's classes of a key's offset from its query: one for each near offset, then ever wider ones."""
    count = BUCKETS if causal else BUCKETS // 2
    distance, exact = (-offsets).clamp(min=0) if causal else offsets.abs(), count // 2
    far = exact + ((distance.clamp(min=exact) / exact).log() / math.log(FURTHEST / exact) * (count - exact)).long()
    return torch.where(distance < exact, distance, far.clamp(max=count - 1)) + (offsets > 0) * (BUCKETS - count)


class RelativeBias(nn.Module):
    """T5's learned bias on attention scores: (B, Q, K) offsets -> (B, heads, Q, K)."""

    def __init__(self, heads: int, causal: bool) -> None:
        super().__init__()
        self.table, self.causal = nn.Embedding(BUCKETS, heads), causal

    def forward(self, offsets: Tensor) -> Tensor:
        return self.table(relative_buckets(offsets, self.causal)).permute(0, 3, 1, 2)


def column_bonus(offsets: Tensor, stride: Tensor, heads: int, causal: bool) -> Tensor:
    """(B, Q, K) offsets in grids with (B,) tokens a row -> a (B, heads, Q, K) bias for the rest of a token's column.

    A causal query stands for the token that it writes, which is the next. Half the heads stay free to look elsewhere.
    """
    offsets = offsets - int(causal)
    in_column = (offsets % stride[:, None, None] == 0) & (offsets != 0)
    return COLUMN_BONUS * (in_column[:, None] & (torch.arange(heads, device=offsets.device) % 2 == 0)[:, None, None])
