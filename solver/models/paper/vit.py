"""VARC's ViT, computed plainly over the whole canvas. `PackedViT` gives the same results faster.

B examples, S canvas side, P patch side, N patches, D width, H heads of size E.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from solver.models.examples import Examples
from solver.models.interface import Attention
from solver.models.paper.attention import Dense, Keys, Layout
from solver.models.paper.canvas import BACKGROUND, PIXEL_VALUES, Placements, draw_canvases
from solver.models.paper.canvas_model import CanvasModel, embedding_table, one_hot
from solver.models.paper.config import ViTConfig
from solver.models.paper.dropout import drop
from solver.models.positions import Rotation, rotary, sinusoids


def to_patches[Array: (np.ndarray, Tensor)](canvas: Array, patch: int) -> Array:
    """(B, S, S) -> (B, N, P * P), both row by row."""
    count, side = len(canvas), canvas.shape[1] // patch
    return canvas.reshape(count, side, patch, side, patch).swapaxes(2, 3).reshape(count, side**2, patch**2)


def from_patches[Array: (np.ndarray, Tensor)](patches: Array, patch: int) -> Array:
    """(B, N, P * P, ...) -> (B, S, S, ...)"""
    count, side, rest = len(patches), round(patches.shape[1] ** 0.5), patches.shape[3:]
    blocks = patches.reshape(count, side, side, patch, patch, *rest)
    return blocks.swapaxes(2, 3).reshape(count, side * patch, side * patch, *rest)


class Wanted(NamedTuple):
    """The tokens whose logits are needed. The others stop at the last block, once they have given it their keys."""

    tokens: Tensor
    layout: Layout


class Block(nn.Module):
    """Post-norm: each residual sum is followed by a LayerNorm."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.norm1 = nn.LayerNorm(width)
        self.linear1 = nn.Linear(width, hidden)
        self.linear2 = nn.Linear(hidden, width)
        self.norm2 = nn.LayerNorm(width)

    def forward(self, x: Tensor, attended: Tensor, dropout: float) -> Tensor:
        x = self.norm1(x + drop(self.project(attended), 1 - (1 - dropout) ** 2))  # as two dropouts in a row
        return self.norm2(x + drop(self.linear2(drop(F.gelu(self.linear1(x)), dropout)), dropout))


class ViT(CanvasModel):
    config: ViTConfig

    def __init__(self, config: ViTConfig, task_ids: Sequence[str]) -> None:
        super().__init__(config, task_ids)
        self.side = config.canvas // config.patch  # in patches
        self.colours = embedding_table(PIXEL_VALUES, config.width)
        self.embed = nn.Conv2d(config.width, config.width, config.patch, stride=config.patch)
        if config.absolute == "learned":
            self.positions = embedding_table(self.side**2, config.width)
        self.blocks = nn.ModuleList(Block(config.width, config.hidden) for _ in range(config.depth))
        self.norm = nn.LayerNorm(config.width)
        self.head = nn.Linear(config.width, config.patch**2 * PIXEL_VALUES)
        nn.init.zeros_(self.head.bias)

    def canvas_logits(
        self, task: Tensor, canvas: Tensor, dropout: float = 0.0, attended: list[Tensor] | None = None
    ) -> Tensor:
        image = (one_hot(canvas, self.colours.dtype) @ self.colours).permute(0, 3, 1, 2)  # (B, D, S, S)
        patch = torch.arange(self.side**2, device=canvas.device)
        x = self.with_position(self.embed(image).flatten(2).mT, patch)  # (B, N, D)
        x = torch.cat([self.task_tokens.index_select(0, task)[:, None], x], 1)  # (B, 1 + N, D)
        visible = F.pad((to_patches(canvas, self.config.patch) != BACKGROUND).any(-1), (1, 0), value=True)
        logits = self.encode(x, F.pad(patch, (1, 0)), Dense(visible, attended), dropout, [])  # (B, 1 + N, P * P, 12)
        return from_patches(logits[:, 1:], self.config.patch)

    def attention(self, questions: Examples, row: int) -> Attention:
        """In the canvas's corner, with a patch to a cell if the model allows. A patch's cells share its weight."""
        config, pairs = self.config, questions.pairs.select(np.array([row]))
        scale = min(config.scale or config.patch, config.max_side // pairs.shapes[0, :2].max())
        canvas, _ = draw_canvases(pairs, Placements(np.array([scale]), np.zeros((1, 2), np.int64)), config.canvas)
        task, pixels = (torch.from_numpy(array).to(self.device) for array in (questions.task[[row]], canvas))
        attended: list[Tensor] = []
        self.canvas_logits(task, pixels, attended=attended)

        # Each pixel of the input, by cell and then within it.
        height, width = pairs.shapes[0, :2]
        rows, cols, down, right = np.indices((height, width, scale, scale)).reshape(4, height * width, -1)
        tokens = 1 + (rows * scale + down) // config.patch * self.side + (cols * scale + right) // config.patch
        sharers = np.bincount(tokens.ravel())[tokens]
        layers = (weights[0].cpu().numpy()[tokens[:, tokens.shape[1] // 2]] for weights in attended)
        return Attention(
            np.arange(len(tokens)),
            {f"Layer {number}": (layer[:, tokens] / sharers).sum(-1) for number, layer in enumerate(layers, 1)},
        )

    def coordinates(self, patch: Tensor, axes: str) -> Tensor:
        """(...) patch numbers -> (..., 2) rows and columns for "2d", or (..., 1)."""
        return torch.stack([patch // self.side, patch % self.side], -1) if axes == "2d" else patch[..., None]

    def with_position(self, x: Tensor, patch: Tensor) -> Tensor:
        kind = self.config.absolute
        if kind == "learned":
            return x + self.positions.index_select(0, patch)
        return x.float() if kind == "none" else x + sinusoids(self.coordinates(patch, kind), self.config.width)

    def encode(
        self,
        x: Tensor,
        patch: Tensor,
        layout: Layout,
        dropout: float,
        memory: list[list[Keys]],
        wanted: Wanted | None = None,
    ) -> Tensor:
        """(..., D) tokens -> (..., P * P, 12) logits. A task token counts as patch 0, which is not rotated.

        An empty `memory` is filled with each block's keys. A full one is attended to in place of the tokens' own.
        """
        width, heads = self.config.width, self.config.heads
        rotate = self._rotation(patch)
        rotate_keys = self._rotation(layout.keyed(patch))
        x = drop(x, dropout)
        for index, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            to_query, to_key_value = zip(
                *(part.split([width, 2 * width]) for part in block.qkv.parameters()), strict=True
            )
            if index == len(memory):
                keys, values = F.linear(layout.keyed(x), *to_key_value).unflatten(-1, (2, heads, -1)).unbind(-3)
                memory.append(layout.keys(rotate_keys(keys), values))
            if wanted and index == len(self.blocks) - 1:
                x, layout, rotate = (
                    x.index_select(0, wanted.tokens),
                    wanted.layout,
                    self._rotation(patch[wanted.tokens]),
                )
            queries = rotate(F.linear(x, *to_query).unflatten(-1, (heads, -1)))  # (..., H, E)
            x = block(x, layout.attend(queries, memory[index], dropout).flatten(-2), dropout)
        return self.head(self.norm(x)).unflatten(-1, (-1, PIXEL_VALUES))

    def _rotation(self, patch: Tensor) -> Rotation | nn.Identity:
        if self.config.rotary == "none":
            return nn.Identity()
        kind = patch.device.type
        reduced = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        dtype = torch.get_autocast_dtype(kind) if reduced else self.colours.dtype
        return rotary(
            self.coordinates(patch[:, None], self.config.rotary), self.config.width // self.config.heads, dtype
        )
