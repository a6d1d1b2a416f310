"""Position encodings that are added to attention scores."""

import math

import torch
from torch import Tensor, nn

BUCKETS, FURTHEST = 32, 128  # of a relative bias, as in T5
COLUMN_BONUS = 4.0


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
