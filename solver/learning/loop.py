"""The one optimisation loop. Its schedule follows progress from 0 to 1, which comes from steps or from the clock."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from solver.learning.backward import Backward
from solver.learning.precision import loss_scaler
from solver.models.interface import Draw, Model, Sampler
from solver.models.settings import Recipe

type Pace = Callable[[int], float]  # steps taken -> progress; the loop ends at 1


def by_steps(total: int) -> Pace:
    return lambda steps: (steps + 0.5) / total if steps < total else 1.0


def by_clock(deadline: float, done: float = 0.0) -> Pace:
    """From `done` now to 1 at `deadline`, on the clock of `time.monotonic`."""
    start = time.monotonic()

    def pace(steps: int) -> float:
        now = time.monotonic()
        return done + (1 - done) * (now - start) / (deadline - start) if now < deadline else 1.0

    return pace


class Step(NamedTuple):
    progress: float
    loss: Tensor  # still on the device: reading it waits for the step
    samples: int


class Trainer:
    """A model and the state of its optimisers."""

    def __init__(self, model: Model, recipe: Recipe, backward: Backward) -> None:
        self.model, self.recipe, self.backward = model, recipe, backward
        self.steps = 0
        self.optimisers = model.optimisers(recipe)
        for group in self._groups():
            group["peak_lr"] = group["lr"]
        self._parameters = [parameter for group in self._groups() for parameter in group["params"]]
        self._scaler = loss_scaler(model.device, backward.dtype)

    def run(self, draws: Iterable[Draw], pace: Pace) -> Iterator[Step]:
        """Take steps until progress reaches 1, yielding after each. `draws` are on the model's device.

        A step of many passes may take long, so it is given up if the end comes in the middle of it.
        """
        for passes, examples in draws:
            self.backward.clear()
            weight = self._scaler.scale(torch.full((), 1 / len(passes), device=self.backward.device))
            losses = []
            for index, batch in enumerate(passes):
                if (progress := pace(self.steps)) >= 1:
                    return
                losses.append(self.backward(batch, weight, last=index == len(passes) - 1))
            self._update(self.recipe.rate_factor(progress))
            self.steps += 1
            yield Step(progress, torch.stack(losses).mean(), examples)

    def _update(self, rate_factor: float) -> None:
        for group in self._groups():
            group["lr"] = group["peak_lr"] * rate_factor
        for optimiser in self.optimisers:
            self._scaler.unscale_(optimiser)
        if self.recipe.clip_norm:
            torch.nn.utils.clip_grad_norm_(self._parameters, self.recipe.clip_norm)
        for optimiser in self.optimisers:
            self._scaler.step(optimiser)
        self._scaler.update()

    def warm_up(self, sampler: Sampler) -> None:
        """Compile kernels and load libraries before a clock starts. The weights stay as they are."""
        self.backward(sampler(0).passes[0].to(self.model.device), torch.zeros((), device=self.model.device))

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    def optimiser_state(self) -> dict[str, Tensor]:
        """By "parameter.statistic", which holds whichever way a recipe groups the parameters."""
        return {
            f"{name}.{statistic}": value
            for name, parameter in self.model.named_parameters()
            for optimiser in self.optimisers
            for statistic, value in optimiser.state.get(parameter, {}).items()
        }

    def restore(self, optimiser_state: dict[str, Tensor], steps: int) -> None:
        states: defaultdict[Tensor, dict[str, Tensor]] = defaultdict(dict)
        for key, value in optimiser_state.items():
            name, _, statistic = key.rpartition(".")
            states[self.model.get_parameter(name)][statistic] = value
        for optimiser in self.optimisers:
            parameters = (parameter for group in optimiser.param_groups for parameter in group["params"])
            state = {index: states[parameter] for index, parameter in enumerate(parameters) if parameter in states}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        self.steps = steps
