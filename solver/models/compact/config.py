"""The compact model's settings and their defaults."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from solver.arc.errors import InputError
from solver.models.compact.inputs.table import INPUTS
from solver.models.settings import Config, Count, CountOrZero, Odds, Recipe, Share, VotingConfig, Width

MAX_BLOCKS = 256
# Messages are copied in words of 4 values, and half of the task vector has a part for each of the 8 symmetries.
_MULTIPLES = {"width": 4, "near_width": 4, "far_width": 4, "pool_width": 4, "task_width": 16}


@dataclass(frozen=True, kw_only=True)
class CompactRecipe(Recipe):
    """Every rate rises over the first `warmup` of progress and falls to 0 over the last `decay`."""

    batch_cells: Count  # in one pass of one process
    passes: Count = 1  # of each process in a step
    matrix_rate: Share  # Muon, for the hidden matrices
    other_rate: Share  # Adam, for the other shared weights
    task_rate: Share  # Adam, for the task tables
    momentum: Odds = 0.95  # Muon's
    band: CountOrZero = 0  # rows of a matrix that Muon orthogonalises together; 0 for all
    weight_decay: Share = 0.0
    fade: Share = 0.0  # of the examples get an embedding that lies at random between their task's and the mean
    warmup: Share = 0.01
    decay: Share = 0.3

    def rate_factor(self, progress: float) -> float:
        rising = progress / self.warmup if self.warmup else 1.0
        falling = (1 - progress) / self.decay if self.decay else 1.0
        return min(rising, 1.0, falling)

    def step_cost(self, view_costs: Sequence[float]) -> float:
        return 3 * self.passes * max(self.batch_cells, *view_costs)

    def smaller(self, halvings: int) -> Self:
        return replace(self, batch_cells=max(self.batch_cells >> halvings, 1))

    def split(self, halvings: int) -> Self:
        return replace(self.smaller(halvings), passes=self.passes << halvings)


@dataclass(frozen=True, kw_only=True)
class CompactConfig(Config):
    family = "compact"
    inputs = INPUTS
    adjustable = ("loops",)

    blocks: str = "fnnfna" * 2  # f: far links and pools, n: neighbours, a: attention
    width: Width = 128
    hidden: Width = 192
    near_width: Width = 32  # of the message to each neighbour
    far_width: Width = 8  # of the message over each far link
    pool_width: Width = 16
    heads: Width = 2
    landmarks: Width = 64
    task_width: Width = 128  # half of it turns with the view's symmetry
    role_width: Width = 32  # of a task's vector for each colour
    absolute: Literal["learned", "2d", "none"] = "learned"  # the encoding of a cell's place on the canvas
    rotary: Literal["2d", "none"] = "2d"  # in attention
    loop: str = ""  # further blocks, which read the draft of the answer and make a new one
    loop_hidden: Width = 384
    loops: Annotated[int, 0, 64] = 0  # how often they do

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, letters, needed in (("blocks", self.blocks, True), ("loop", self.loop, False)):
            known = set(letters) <= set("fna")
            self.require(name, known and bool(letters or not needed), "made of the letters f, n and a")
            if len(letters) > MAX_BLOCKS:
                raise InputError(f"{name} has {len(letters)} letters; the limit is {MAX_BLOCKS}")
        self.require("loops", bool(self.loop) or not self.loops, "0 for a model that has no loop")
        for name, multiple in _MULTIPLES.items():
            self.require(name, getattr(self, name) % multiple == 0, f"a multiple of {multiple}")

    @property
    def growable(self) -> tuple[str, ...]:
        return () if self.loop else ("loop", "loop_hidden")

    def view_cost(self, height: int, width: int) -> float:
        return height * width

    def offline_recipe(self, on_gpu: bool) -> CompactRecipe:
        cells = 131072 if on_gpu else 4096
        return CompactRecipe(batch_cells=cells, matrix_rate=0.008, other_rate=1.5e-3, task_rate=0.02, weight_decay=0.02)

    def for_ttt(self, on_gpu: bool) -> Self:
        # On a CPU, the time that loops take gains more as further steps.
        return self if on_gpu else replace(self, loops=0)

    def ttt_recipe(self, on_gpu: bool) -> CompactRecipe:
        return CompactRecipe(
            batch_cells=8192 if on_gpu else 512,
            matrix_rate=0.018,
            other_rate=2e-3,
            task_rate=0.06,
            momentum=0.85,
            band=32,
            weight_decay=0.05,
            dropout=0.15,
            warmup=0.05,
            decay=0.6,
        )

    def voting(self, on_gpu: bool) -> VotingConfig:
        # A round has every symmetry once. A longer run would wear away what was learnt offline.
        return VotingConfig(views=32, round_views=8, snapshot_steps=16, longest_run=500, discount=0.3)
