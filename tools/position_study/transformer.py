"""An encoder-decoder or decoder-only transformer with any of the position encodings.

B sequences, Q queries, K keys, D width, H heads of size E.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from solver.models.positions import Rotation, rotary, sinusoids
from tools.position_study.biases import RelativeBias, column_bonus
from tools.position_study.plan import Arm, Shape
from tools.position_study.tokens import END, MOST_TOKENS, PAD, START, SYMBOLS, Places, places

GRID_BASE = 100.0  # of 2D rotary positions, whose coordinates stay below 32


class Translator(nn.Module, ABC):
    @abstractmethod
    def read(self, source: Tensor) -> Any:
        """The state in which an answer to (B, L) tokens begins."""

    @abstractmethod
    def extend(self, state: Any, target: Tensor, new: int) -> Tensor:
        """(B, new, symbols) logits after each of the last `new` tokens. `state` caches the rest, and gains these."""

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The mean loss of the target's tokens."""
        logits = self.extend(self.read(source), target[:, :-1], target.shape[1] - 1)
        return F.cross_entropy(logits.flatten(0, 1), target[:, 1:].flatten(), ignore_index=PAD)

    @torch.no_grad()
    def write(self, source: Tensor, longest: int) -> Tensor:
        """(B, at most `longest`) by greedy decoding, padded after END."""
        state, target = self.read(source), source.new_full((len(source), 1), START)
        while target.shape[1] < longest and not (ended := (target == END).any(1)).all():
            token = self.extend(state, target, 1)[:, -1].argmax(-1)
            target = torch.cat([target, token.masked_fill(ended, PAD)[:, None]], 1)
        return target


class Context(NamedTuple):
    """What every layer needs to attend from some queries to some keys."""

    rotate: Rotation | nn.Identity  # the queries, and the keys that come with them
    bias: Tensor  # (B, H or 1, Q, K); minus infinity hides a key


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads, self.dropout = shape.heads, shape.dropout
        self.norm = nn.LayerNorm(shape.width)
        self.query, self.project = nn.Linear(shape.width, shape.width), nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)

    def keys(self, x: Tensor, context: Context) -> Tensor:
        """(B, K, D) -> (2, B, H, K, E) keys and values."""
        keys, values = self.key_value(x).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return torch.stack([context.rotate(keys), values])

    def forward(self, normed: Tensor, seen: Tensor, context: Context) -> Tensor:
        queries = context.rotate(self.query(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2))
        keys, values = seen
        # With heads this small, fused attention is much slower on the CPU.
        weights = (queries * queries.shape[-1] ** -0.5 @ keys.mT).add_(context.bias).softmax(-1)
        return self.project((F.dropout(weights, self.dropout, self.training) @ values).transpose(1, 2).flatten(2))


@dataclass
class Cache:
    """Of one layer."""

    own: Tensor | None = None
    source: Tensor | None = None  # the encoder's, where there is one


class Layer(nn.Module):
    """Pre-norm, which needs no tuning of the warm-up to each depth."""

    def __init__(self, shape: Shape, crosses: bool) -> None:
        super().__init__()
        self.own, self.cross = Attention(shape), Attention(shape) if crosses else None
        self.drop = nn.Dropout(shape.dropout)
        self.mlp = nn.Sequential(
            nn.LayerNorm(shape.width),
            nn.Linear(shape.width, shape.hidden),
            nn.ReLU(),
            nn.Linear(shape.hidden, shape.width),
        )

    def forward(self, x: Tensor, cache: Cache, own: Context, cross: Context | None = None) -> Tensor:
        normed = self.own.norm(x)
        keys = self.own.keys(normed, own)
        cache.own = keys if cache.own is None else torch.cat([cache.own, keys], 3)
        x = x + self.drop(self.own(normed, cache.own, own))
        if self.cross:
            x = x + self.drop(self.cross(self.cross.norm(x), cache.source, cross))
        return x + self.drop(self.mlp(x))


@dataclass
class State:
    source: Places
    hidden: Tensor  # (B, 1, 1, K) minus infinity on the source's padding
    lengths: Tensor  # (B, 1, 1) of the sources
    caches: list[Cache] = field(default_factory=list)


class Transformer(Translator):
    """With no encoder, the decoder reads the source first. 1D positions then run on, and 2D ones start again."""

    def __init__(self, arm: Arm, shape: Shape) -> None:
        super().__init__()
        self.encoding, self.bracketed, self.shape = arm.encoding, arm.bracketed, shape
        self.symbols = nn.Embedding(len(SYMBOLS), shape.width)
        self.sides = nn.Parameter(torch.randn(2, shape.width))  # marks tokens as source or target
        self.learned = nn.Embedding(2 * MOST_TOKENS, shape.width) if arm.encoding == "learned" else None
        self.biases = nn.ModuleList(RelativeBias(shape.heads, causal) for causal in (False, True))
        self.encoder = nn.ModuleList(Layer(shape, False) for _ in range(shape.layers * shape.has_encoder))
        self.decoder = nn.ModuleList(Layer(shape, shape.has_encoder) for _ in range(shape.layers))
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.head = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, len(SYMBOLS)))

    def read(self, source: Tensor) -> State:
        where, padding = places(source, self.bracketed), (source == PAD)[:, None, None]
        state = State(where, torch.where(padding, -torch.inf, 0.0), (~padding).sum(-1))
        state.caches = [Cache() for _ in self.decoder]
        context = self._context(where, where.index, state.hidden, causal=not self.encoder)
        x = self._embed(source, where, side=0)
        for layer, cache in zip(self.encoder or self.decoder, state.caches, strict=True):
            x = layer(x, Cache() if self.encoder else cache, context)
        for layer, cache in zip(self.decoder, state.caches, strict=True):
            if isinstance(layer.cross, Attention):
                cache.source = layer.cross.keys(self.encoder_norm(x), context)
        return state

    def extend(self, state: State, target: Tensor, new: int) -> Tensor:
        where = places(target, self.bracketed)
        keys, hidden = where.index, state.hidden.new_zeros(len(target), 1, 1, target.shape[1])
        if not self.encoder:
            where = where._replace(index=where.index + state.lengths)
            keys, hidden = torch.cat([state.source.index, where.index], 1), torch.cat([state.hidden, hidden], -1)
        where = where.last(new)
        own = self._context(where, keys, hidden, causal=True)
        x = self._embed(target[:, -new:], where, side=1)
        for layer, cache in zip(self.decoder, state.caches, strict=True):
            x = layer(x, cache, own, own._replace(bias=state.hidden))  # as in T5, no relative bias across
        return self.head(x)

    def _embed(self, tokens: Tensor, where: Places, side: int) -> Tensor:
        x = self.symbols(tokens) + self.sides[side]
        if self.learned:
            x = x + self.learned(where.index[..., 0])
        elif self.encoding.endswith("sinusoidal"):
            x = x + sinusoids(where.cell if self.encoding.startswith("2D") else where.index, self.shape.width)
        return F.dropout(x, self.shape.dropout, self.training)

    def _context(self, queries: Places, keys: Tensor, hidden: Tensor, causal: bool) -> Context:
        offsets = keys.mT - queries.index  # (B, Q, K)
        bias = hidden + torch.where(offsets > 0, -torch.inf, 0.0)[:, None] if causal else hidden
        if self.encoding.endswith("bias"):
            bias = bias + self.biases[causal](offsets)
        if self.encoding == "column bias":
            bias = bias + column_bonus(offsets, queries.stride, self.shape.heads, causal)
        size = self.shape.width // self.shape.heads
        if self.encoding == "2D rotary":
            return Context(rotary(queries.cell[:, None], size, bias.dtype, GRID_BASE), bias)
        if self.encoding == "1D rotary":
            return Context(rotary(queries.index[:, None], size, bias.dtype), bias)
        return Context(nn.Identity(), bias)
