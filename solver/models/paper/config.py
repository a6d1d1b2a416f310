"""VARC's settings. The defaults are the published ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Annotated, ClassVar, Literal, Self

from solver.models.settings import Config, Count, Recipe, Share, VotingConfig, Width


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(Recipe):
    """Adam, with a rate that changes once per epoch: a linear rise from 0, then half a cosine."""

    length_setting = "epochs"

    batch: Count  # examples in a step, over all processes
    pass_size: Count  # examples that go through the network at once; it changes the memory needed, not the result
    epochs: Count = 100
    rate: Share = 3e-4

    def rate_factor(self, progress: float) -> float:
        epoch, warmup = int(progress * self.epochs), min(self.epochs // 5, 10)
        if epoch < warmup:
            return epoch / warmup
        return (1 + math.cos(math.pi * (epoch - warmup) / (self.epochs - warmup))) / 2

    def step_cost(self, view_costs: Sequence[float]) -> float:
        return 3 * self.batch * fmean(view_costs)

    def smaller(self, halvings: int) -> Self:
        return replace(self, pass_size=max(min(self.pass_size, self.batch) >> halvings, 1)) if halvings else self

    def epoch_steps(self, pairs: int) -> int:
        return math.ceil(pairs / self.batch)

    def length(self, pairs: int) -> int:
        return self.epochs * self.epoch_steps(pairs)


@dataclass(frozen=True, kw_only=True)
class CanvasConfig(Config):
    adjustable = ("scale", "translation")
    default_dropout: ClassVar[float]
    pass_sizes: ClassVar[tuple[int, int]]  # on a CPU, on a GPU

    width: Width
    depth: Annotated[int, 1, 128]
    heads: Width
    canvas: Annotated[int, 4, 256] = 64  # pixels a side
    scale: Annotated[int, 0, 254] = 0  # pixels a cell, or as many as fit; 0 draws it at random
    translation: Literal["free", "pixel", "none"] = "free"

    @property
    def max_side(self) -> int:
        return self.canvas - 2  # the first pixel is background, and the last is kept for the border

    def offline_recipe(self, on_gpu: bool) -> PaperRecipe:
        return self._recipe(256, on_gpu)

    def ttt_recipe(self, on_gpu: bool) -> PaperRecipe:
        return self._recipe(8, on_gpu)

    def _recipe(self, batch: int, on_gpu: bool) -> PaperRecipe:
        return PaperRecipe(batch=batch, pass_size=self.pass_sizes[on_gpu], dropout=self.default_dropout, clip_norm=1.0)

    def voting(self, on_gpu: bool) -> VotingConfig:
        return VotingConfig(views=510, round_views=self.pass_sizes[on_gpu], variants=51)


@dataclass(frozen=True, kw_only=True)
class ViTConfig(CanvasConfig):
    family = "vit"
    cost_varies = True
    default_dropout = 0.1
    pass_sizes = 2, 32

    hidden: Width = 512  # of the MLPs
    patch: Annotated[int, 1, 16] = 2  # pixels a side
    absolute: Literal["learned", "1d", "2d", "none"] = "learned"  # 1d and 2d are sinusoids
    rotary: Literal["2d", "1d", "none"] = "2d"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("canvas", self.canvas % self.patch == 0, f"a multiple of patch={self.patch}")
        self.require("width", self.width % (4 * self.heads) == 0, f"a multiple of 4 times heads={self.heads}")

    def view_cost(self, height: int, width: int) -> float:
        """Tokens, each dearer by what it attends to, on average over the scales."""
        largest = max(self.max_side // max(height, width), 1)
        scales = [min(self.scale, largest)] if self.scale else range(1, largest + 1)
        tokens = ((scale * height / self.patch + 1) * (scale * width / self.patch + 1) for scale in scales)
        return fmean(count * (1 + count / (2 * self.width + self.hidden)) for count in tokens)


@dataclass(frozen=True, kw_only=True)
class UNetConfig(CanvasConfig):
    """`width` is that of the two coarse levels, and twice that of the finest. `depth` counts layers per level."""

    family = "unet"
    default_dropout = 0.0
    pass_sizes = 1, 8

    groups: Width  # of every group norm
    middle: bool  # whether there is a block between the way down and the way up

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("canvas", self.canvas % 4 == 0, "a multiple of 4")
        divisible = self.width % (2 * math.lcm(2, self.heads, self.groups)) == 0
        self.require(
            "width", divisible, f"a multiple of 4, of twice heads={self.heads} and of twice groups={self.groups}"
        )

    def view_cost(self, height: int, width: int) -> float:
        return 1.0  # always the whole canvas
