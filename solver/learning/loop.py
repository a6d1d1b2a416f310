"""The one optimisation loop. Its schedule follows progress from 0 to 1, which comes from steps or from the clock."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from solver.learning.muon import Muon
from solver.learning.precision import autocast
from solver.models.interface import Batch, Model, Recipe, Sampler

Pace: TypeAlias = Callable[[int], float]  # steps taken -> progress; the loop ends at 1


def by_steps(total: int) -> Pace:
    return lambda steps: (steps + 0.5) / total if steps < total else 1.0


def by_clock(deadline: float, done: float = 0.0) -> Pace:
    """From `done` now to 1 at `deadline`, on the clock of `time.monotonic`."""
    start = time.monotonic()

    def pace(steps: int) -> float:
        now = time.monotonic()
        return done + (1 - done) * (now - start) / (deadline - start) if now < deadline else 1.0

    return pace


def rate_factor(progress: float, recipe: Recipe) -> float:
    rising = progress / recipe.warmup if recipe.warmup else 1.0
    falling = (1 - progress) / recipe.decay if recipe.decay else 1.0
    return min(rising, 1.0, falling)


class Step(NamedTuple):
    progress: float
    loss: Tensor  # still on the device: reading it waits for the step
    samples: int


class Learner:
    """A model and the state of its optimisers."""

    def __init__(self, model: Model, recipe: Recipe, dtype: torch.dtype, wrapped: nn.Module | None = None) -> None:
        """`wrapped` computes the loss in the model's place, as DistributedDataParallel does."""
        self.model, self.recipe, self.dtype = model, recipe, dtype
        self.steps = 0
        self._loss = model if wrapped is None else wrapped
        matrices, others, tasks = model.parameter_groups()
        adam_groups = [{"params": others, "lr": recipe.other_rate}, {"params": tasks, "lr": recipe.task_rate}]
        self.optimisers: list[torch.optim.Optimizer] = [
            Muon(matrices, recipe.matrix_rate, recipe.momentum, recipe.weight_decay, dtype),
            torch.optim.AdamW(adam_groups, betas=(0.9, 0.99), weight_decay=recipe.weight_decay, fused=True),
        ]
        for group in self._groups():
            group["peak_lr"] = group["lr"]
        self._scaler = torch.amp.GradScaler(model.device.type, init_scale=1024, enabled=dtype == torch.float16)

    def run(self, batches: Iterable[Batch], pace: Pace) -> Iterator[Step]:
        """Take steps until progress reaches 1, yielding after each. `batches` are on the model's device."""
        for batch in batches:
            progress = pace(self.steps)
            if progress >= 1:
                return
            for group in self._groups():
                group["lr"] = group["peak_lr"] * rate_factor(progress, self.recipe)
            with autocast(self.model.device, self.dtype):
                loss = self._loss(batch, self.recipe.dropout)
            self._scaler.scale(loss).backward()
            for optimiser in self.optimisers:
                self._scaler.step(optimiser)
                optimiser.zero_grad()
            self._scaler.update()
            self.steps += 1
            yield Step(progress, loss.detach(), len(batch))

    def warm_up(self, sampler: Sampler) -> None:
        """Compile kernels and load libraries before a clock starts. The weights stay as they are."""
        with autocast(self.model.device, self.dtype):
            loss = self._loss(sampler(np.random.default_rng(0)).to(self.model.device), self.recipe.dropout)
        loss.backward()
        self.model.zero_grad()

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    def optimiser_state(self) -> dict[str, Tensor]:
        return {
            f"{which}.{index}.{name}": value
            for which, optimiser in enumerate(self.optimisers)
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, optimiser_state: dict[str, Tensor], steps: int) -> None:
        states: list[dict[int, dict[str, Tensor]]] = [{} for _ in self.optimisers]
        for key, value in optimiser_state.items():
            which, index, name = key.split(".")
            states[int(which)].setdefault(int(index), {})[name] = value
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        self.steps = steps
