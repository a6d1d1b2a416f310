"""What the ViT and the U-Net share: batches of canvases, the loss, and reading answers."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from solver.models.examples import Examples
from solver.models.interface import Batch, Draw, Model, Sampler, Stream, Vote, require_finite
from solver.models.paper.canvas import (
    BACKGROUND,
    PIXEL_VALUES,
    Placements,
    draw_canvases,
    draw_placements,
    read_canvas,
    target_pixels,
)
from solver.models.paper.config import CanvasConfig, PaperRecipe

EMBEDDING_STD = 0.02


@dataclass(frozen=True)
class CanvasBatch(Batch):
    pixels: Tensor  # (B, S, S)
    target: Tensor  # the same shape; BACKGROUND where there is no loss
    weight: Tensor  # () of each pixel's loss


def embedding_table(rows: int, width: int) -> nn.Parameter:
    return nn.Parameter(EMBEDDING_STD * torch.randn(rows, width))


def one_hot(pixels: Tensor, dtype: torch.dtype) -> Tensor:
    """(...) -> (..., 12). A product with it stands in for a look-up, whose backward pass may wait for the device."""
    return (pixels[..., None] == torch.arange(PIXEL_VALUES, device=pixels.device)).to(dtype)


class CanvasModel(Model):
    """B examples on canvases of side S."""

    task_tables = ("task_tokens",)
    config: CanvasConfig

    def __init__(self, config: CanvasConfig, task_ids: Sequence[str]) -> None:
        super().__init__(config, task_ids)
        self.task_tokens = embedding_table(len(task_ids), config.width)

    @abstractmethod
    def canvas_logits(self, task: Tensor, canvas: Tensor, dropout: float = 0.0) -> Tensor:
        """(B,) rows of the task table and (B, S, S) pixels -> (B, S, S, 12)."""

    def make_batch(
        self, task: np.ndarray, inputs: np.ndarray, targets: np.ndarray, weight: float, few_shapes: bool
    ) -> CanvasBatch:
        return CanvasBatch.from_arrays(task=task, pixels=inputs, target=targets, weight=np.array(weight, np.float32))

    def logits_and_target(self, batch: CanvasBatch, dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        """(..., 12) and (...), for at least the pixels that have a target."""
        return self.canvas_logits(batch.task, batch.pixels, dropout), batch.target

    def forward(self, batch: CanvasBatch, dropout: float = 0.0) -> Tensor:
        logits, target = self.logits_and_target(batch, dropout)
        logits, target = logits.flatten(0, -2), target.flatten().long()
        return F.cross_entropy(logits.float(), target, ignore_index=BACKGROUND, reduction="sum") * batch.weight

    def paint(self, task: np.ndarray, inputs: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """(B, S, S): the likeliest value of every pixel that `read_canvas` looks at from the (B, 2) `corners`."""
        rows, canvas = (torch.from_numpy(array).to(self.device) for array in (task, inputs))
        return likeliest(self.canvas_logits(rows, canvas))

    def new_rows(self, table: Tensor, count: int) -> Tensor:
        return embedding_table(count, table.shape[1]).detach().to(table.device)

    def optimisers(self, recipe: PaperRecipe) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam([p for p in self.parameters() if p.requires_grad], recipe.rate, fused=True)]

    def place(self, rng: np.random.Generator, sizes: np.ndarray) -> Placements:
        return draw_placements(rng, sizes, self.config.max_side, self.config.scale, self.config.translation)

    def sampler(self, examples: Examples, recipe: PaperRecipe, stream: Stream) -> Sampler:
        """Unweighted, an epoch has every pair once. A step's loss is the mean over its pixels, however it is split."""
        epoch_steps = recipe.epoch_steps(len(examples.pairs))
        own = math.ceil(recipe.batch / stream.processes)
        pass_size = math.ceil(own / math.ceil(own / recipe.pass_size))

        @lru_cache(2)
        def order(epoch: int) -> np.ndarray:
            rng, count = np.random.default_rng([stream.seed, 0, epoch]), len(examples.pairs)
            if stream.group_weights is None:
                return rng.permutation(count)
            odds = stream.group_weights[examples.pairs.group]
            return rng.choice(count, count, p=odds / odds.sum())

        def draw(step: int) -> Draw:
            epoch, index = divmod(step, epoch_steps)
            rows = order(epoch)[index * recipe.batch : (index + 1) * recipe.batch]
            pairs = examples.pairs.select(rows)
            sizes = np.maximum(pairs.shapes[:, :2], pairs.shapes[:, 2:])
            placements = self.place(np.random.default_rng([stream.seed, 1, step]), sizes)
            mine = np.arange(stream.rank, len(rows), stream.processes)
            # All processes take the same number of passes.
            parts = np.split(mine, range(pass_size, math.ceil(len(rows) / stream.processes), pass_size))
            weight = stream.processes * len(parts) / target_pixels(pairs, placements)
            passes = []
            for part in parts:
                # Copies with no loss fill a short pass, and give a process with no example something to do.
                filled = np.pad(part, (0, pass_size - len(part) if stream.few_shapes else int(not len(part))))
                inputs, targets = draw_canvases(pairs.select(filled), placements.select(filled), self.config.canvas)
                targets[len(part) :] = BACKGROUND
                passes.append(self.make_batch(examples.task[rows[filled]], inputs, targets, weight, stream.few_shapes))
            return Draw(passes, len(mine))

        return draw

    def predict(self, questions: Examples, rows: np.ndarray, rng: np.random.Generator) -> Iterator[Vote | None]:
        size = self.config.pass_sizes[self.device.type == "cuda"]
        all_placements = self.place(rng, questions.frames[rows])  # at once, so that they are the same on any device
        for first in range(0, len(rows), size):
            part, placements = rows[first : first + size], all_placements.select(slice(first, first + size))
            inputs, _ = draw_canvases(questions.pairs.select(part), placements, self.config.canvas)
            painted = self.paint(questions.task[part], inputs, placements.corner)
            for canvas, scale, corner in zip(painted, *placements, strict=True):
                grid = read_canvas(canvas, scale, *corner)
                yield None if grid is None else Vote(grid, 1.0)


def likeliest(logits: Tensor) -> np.ndarray:
    return require_finite(logits).argmax(-1).to(torch.uint8).cpu().numpy()
