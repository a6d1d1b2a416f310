"""Attention within each example of a batch, for three ways to lay out its tokens.

B examples, T tokens in all, L slots an example, H heads of size E.
"""

from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from solver.models.paper.dropout import drop

HEAD_MULTIPLE = 8  # CUDA's fused kernels take no other head size


class Keys(NamedTuple):
    keys: Tensor  # (B, L, H, E)
    values: Tensor
    visible: Tensor | None = None  # (B, L); None if all are


def attend(queries: Tensor, seen: Keys, dropout: float = 0.0) -> Tensor:
    """(B, Q, H, E) -> the same shape."""
    heads = [part.transpose(1, 2) for part in (queries, seen.keys, seen.values)]
    mask = None if seen.visible is None else seen.visible[:, None, None]
    if not queries.is_cpu:
        read = fused_attention(heads, mask, dropout, HEAD_MULTIPLE)
    elif dropout:  # which the CPU's fused kernel lacks
        scores = heads[0] * queries.shape[-1] ** -0.5 @ heads[1].mT
        scores = scores if mask is None else scores.add_(torch.where(mask, 0, -torch.inf).to(scores.dtype))
        read = drop(scores.softmax(-1), dropout) @ heads[2]
    else:
        read = fused_attention(heads, mask, dropout, 1)
    return read.transpose(1, 2)


def fused_attention(heads: list[Tensor], mask: Tensor | None, dropout: float, multiple: int) -> Tensor:
    size = heads[0].shape[-1]
    queries, keys, values = (F.pad(part, (0, -size % multiple)) if size % multiple else part for part in heads)
    return F.scaled_dot_product_attention(queries, keys, values, mask, dropout, scale=size**-0.5)[..., :size]


class Layout(Protocol):
    def keyed(self, tokens: Tensor) -> Tensor:
        """Those of the tokens that need a key: all that are visible, and any that are masked instead."""

    def keys(self, keys: Tensor, values: Tensor) -> list[Keys]:
        """Of the keyed tokens. Other queries of the same examples may attend to them later."""

    def attend(self, queries: Tensor, seen: list[Keys], dropout: float) -> Tensor: ...


class Dense(NamedTuple):
    """Tokens are (B, L, ...)."""

    visible: Tensor
    attended: list[Tensor] | None = None  # collects every attention's (B, L, L) mean weights over the heads

    def keyed(self, tokens: Tensor) -> Tensor:
        return tokens

    def keys(self, keys: Tensor, values: Tensor) -> list[Keys]:
        return [Keys(keys, values, self.visible)]

    def attend(self, queries: Tensor, seen: list[Keys], dropout: float) -> Tensor:
        if self.attended is not None:
            scores = torch.einsum("bqhe,bkhe->bhqk", queries, seen[0].keys) * queries.shape[-1] ** -0.5
            self.attended.append(scores.masked_fill(~self.visible[:, None, None], -torch.inf).softmax(-1).mean(1))
        return attend(queries, seen[0], dropout)


class Ragged(NamedTuple):
    """Tokens are (T, ...), example after example, the visible ones first. Each example gets a call of its own size."""

    tokens: list[int]
    visible: list[int]

    def keyed(self, tokens: Tensor) -> Tensor:
        sizes = [size for total, seen in zip(self.tokens, self.visible, strict=True) for size in (seen, total - seen)]
        return torch.cat(tokens.split(sizes)[::2])

    def keys(self, keys: Tensor, values: Tensor) -> list[Keys]:
        return list(map(Keys, keys[None].split(self.visible, 1), values[None].split(self.visible, 1)))

    def attend(self, queries: Tensor, seen: list[Keys], dropout: float) -> Tensor:
        examples = zip(queries[None].split(self.tokens, 1), seen, strict=True)
        return torch.cat([attend(own, keys, dropout) for own, keys in examples], 1).squeeze(0)


class Slotted(NamedTuple):
    """Tokens are (T, ...). They are copied into L slots an example for one call, whose shape recurs."""

    token: Tensor  # (B, L) in each slot; any token in a spare one
    slot: Tensor  # (T,) of each token, counted through all B * L
    visible: Tensor  # (B, L)

    def keyed(self, tokens: Tensor) -> Tensor:
        return tokens

    def keys(self, keys: Tensor, values: Tensor) -> list[Keys]:
        return [Keys(self._spread(keys), self._spread(values), self.visible)]

    def attend(self, queries: Tensor, seen: list[Keys], dropout: float) -> Tensor:
        return attend(self._spread(queries), seen[0], dropout).flatten(0, 1).index_select(0, self.slot)

    def _spread(self, tokens: Tensor) -> Tensor:
        return tokens.index_select(0, self.token.flatten()).unflatten(0, self.token.shape)
