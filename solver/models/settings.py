"""What can be set about a model and its training, and how a user's values are checked. It needs no torch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAliasType, get_args, get_origin

import numpy as np

from solver.arc.errors import InputError
from solver.arc.tasks import MAX_SIDE, Task

# A number's type carries its least and its greatest value.
type Count = Annotated[int, 1, 2**24]
type CountOrZero = Annotated[int, 0, 2**24]
type Width = Annotated[int, 1, 4096]
type Share = Annotated[float, 0, 1]
type Odds = Annotated[float, 0, 0.999]

type Changes = Mapping[str, Any]  # setting -> its value, or that value as text
type Inputs = Mapping[str, list[str]]  # a kind of input -> the names of its members, in the order of their weights

SNAPSHOTS_FROM = 0.25  # the progress from which the model in training votes
FINAL_SHARE = 0.1  # of a run's time, at most, for the votes at its end


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Refuses, on construction, a value that its field's type rules out."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value, (kind, *bounds) = getattr(self, field.name), _parts(field.type)
            if get_origin(kind) is Literal:
                self.require(field.name, value in get_args(kind), f"one of {', '.join(get_args(kind))}")
            elif bounds:
                within = type(value) in (kind, int) and bounds[0] <= value <= bounds[1]
                self.require(field.name, within, f"a {'whole ' * (kind is int)}number from {bounds[0]} to {bounds[1]}")
            else:
                self.require(field.name, isinstance(value, kind), "true or false" if kind is bool else "text")

    def require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise InputError(f"{name}={getattr(self, name)} must be {expected}")

    def names(self) -> list[str]:
        return [field.name for field in fields(self)]

    def changed(self, changes: Changes) -> Self:
        """With those of `changes` that name a field here."""
        named = (field for field in fields(self) if field.name in changes)
        return replace(self, **{field.name: _parse(changes[field.name], _parts(field.type)[0]) for field in named})


def _parts(annotation: Any) -> tuple[Any, ...]:
    annotation = annotation.__value__ if isinstance(annotation, TypeAliasType) else annotation
    return get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)


def _parse(value: Any, kind: Any) -> Any:
    """Text that cannot be read stays as it is, and is then refused with the rest."""
    if isinstance(value, str) and kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    if isinstance(value, str) and kind is bool:
        return {"true": True, "false": False}.get(value.lower(), value)
    return value


def refuse_unknown(changes: Changes, known: Iterable[str]) -> None:
    names = sorted(set(known))
    if unknown := [name for name in changes if name not in names]:
        raise InputError(f"{', '.join(unknown)} cannot be set here; the settings are {', '.join(names)}")


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings, ABC):
    """How to optimise, offline or at test time. A family adds its batch size and its rates."""

    length_setting: ClassVar[str | None] = None  # the field that sets the length of a whole run

    dropout: Odds = 0.0
    clip_norm: Annotated[float, 0, 1000] = 0.0  # of the whole gradient; 0 leaves it as it is

    @abstractmethod
    def rate_factor(self, progress: float) -> float:
        """The share of their peak that the learning rates have at a progress from 0 to 1."""

    @abstractmethod
    def step_cost(self, view_costs: Sequence[float]) -> float:
        """Of a step on pairs with these costs, in their unit."""

    @abstractmethod
    def smaller(self, halvings: int) -> Self:
        """With less in each pass, to save memory."""

    def split(self, halvings: int) -> Self:
        """Likewise, but with as much as before in a step."""
        return self.smaller(halvings)

    def length(self, pairs: int) -> int | None:
        """The steps of a whole run on so many pairs, if the recipe prescribes them."""
        return None


@dataclass(frozen=True, kw_only=True)
class VotingConfig(Settings):
    """What test-time training learns from, and when it votes."""

    views: Count  # of each test input, at the end of a run
    round_views: Count  # how many of those are predicted between two looks at the clock
    variants: Annotated[int, 1, 1001] = 1  # the task itself, then turned and recoloured copies with their own embedding
    snapshot_steps: CountOrZero = 0  # between rounds of votes from the model in training; 0 for none
    longest_run: CountOrZero = 0  # more steps than this are split into fresh runs; 0 for no limit
    discount: Annotated[float, 0.01, 1] = 1.0  # of a vote, for each trait of all the demos that its grid lacks

    # Where several tasks are trained jointly, steps are counted per task.

    @property
    def views_per_step(self) -> float:
        """From snapshots, on average over a run."""
        return (1 - SNAPSHOTS_FROM) * self.round_views / self.snapshot_steps if self.snapshot_steps else 0.0

    def takes_snapshot(self, steps: int, progress: float, tasks: int) -> bool:
        return bool(self.snapshot_steps) and progress >= SNAPSHOTS_FROM and not steps % (self.snapshot_steps * tasks)

    def views_of_run(self, steps: int, tasks: int) -> int:
        every = self.snapshot_steps * tasks or steps + 1
        snapshots = sum(
            self.takes_snapshot(step, (step - 0.5) / steps, tasks) for step in range(every, steps + 1, every)
        )
        return snapshots * self.round_views + self.views

    def run_lengths(self, steps: int, tasks: int) -> list[int]:
        runs = max(math.ceil(steps / (self.longest_run * tasks)), 1) if self.longest_run else 1
        return [(steps + index) // runs for index in range(runs)]

    def reserve(self, seconds: float, round_seconds: float) -> float:
        """The part of a run's `seconds` that is kept for its last votes."""
        all_rounds = math.ceil(self.views / self.round_views) * round_seconds
        return max(min(all_rounds, FINAL_SHARE * seconds), round_seconds)


@dataclass(frozen=True, kw_only=True)
class Config(Settings, ABC):
    """A family's architecture. It is stored in the weight file."""

    family: ClassVar[str]
    inputs: ClassVar[Inputs] = {}  # those that are computed from a grid, and so may change with the solver
    adjustable: ClassVar[tuple[str, ...]] = ()  # the fields that may change once there are weights
    cost_varies: ClassVar[bool] = False  # from one view of an example to the next

    @property
    def max_side(self) -> int:
        """Of a grid that the model can hold."""
        return MAX_SIDE

    @property
    def growable(self) -> tuple[str, ...]:
        """The fields by which offline training may add parts to weights that lack them."""
        return ()

    @abstractmethod
    def view_cost(self, height: int, width: int) -> float:
        """Of a forward pass on one view of an example that needs so many cells, in the family's own unit."""

    @abstractmethod
    def offline_recipe(self, on_gpu: bool) -> Recipe: ...

    @abstractmethod
    def ttt_recipe(self, on_gpu: bool) -> Recipe: ...

    @abstractmethod
    def voting(self, on_gpu: bool) -> VotingConfig: ...

    def for_ttt(self, on_gpu: bool) -> Self:
        """With the defaults of the adjustable fields in test-time training."""
        return self

    def adjusted(self, changes: Changes) -> Self:
        return self.changed({name: changes[name] for name in self.adjustable if name in changes})


class Cost(NamedTuple):
    """Of work on one task, in its family's unit."""

    step: float
    view: float  # one of each test input
    with_votes: float  # a step and its share of the snapshots


class TTTConfig(NamedTuple):
    """All the settings with which one weight file is trained on a task."""

    config: Config
    recipe: Recipe
    voting: VotingConfig

    def length(self, tasks: Sequence[Task]) -> int | None:
        """The steps of a whole run on these tasks together, if the recipe prescribes them."""
        return self.recipe.length(self.voting.variants * sum(len(task.demos) for task in tasks))

    def cost(self, task: Task) -> Cost:
        shapes = np.array([(demo.input.shape, demo.output.shape) for demo in task.demos])
        growth = np.maximum((shapes[:, 1] / shapes[:, 0]).mean(axis=0), 1)
        tests = np.minimum([grid.shape for grid in task.test_inputs] * growth, MAX_SIDE).astype(int)
        step = self.recipe.step_cost([self.config.view_cost(*size) for size in shapes.max(axis=1).tolist()])
        view = sum(self.config.view_cost(*size) for size in tests.tolist())
        return Cost(step, view, step + self.voting.views_per_step * view)

    def smaller(self, halvings: int) -> "TTTConfig":
        voting = replace(self.voting, round_views=max(self.voting.round_views >> halvings, 1))
        return TTTConfig(self.config, self.recipe.smaller(halvings), voting)


def ttt_configs(configs: Sequence[Config], changes: Changes, on_gpu: bool) -> list[TTTConfig]:
    """Each change applies to every model that has such a setting."""
    defaults = [TTTConfig(one.for_ttt(on_gpu), one.ttt_recipe(on_gpu), one.voting(on_gpu)) for one in configs]
    refuse_unknown(changes, (name for c, r, v in defaults for name in (*c.adjustable, *r.names(), *v.names())))
    return [TTTConfig(c.adjusted(changes), r.changed(changes), v.changed(changes)) for c, r, v in defaults]


def offline_method(config: Config, changes: Changes, on_gpu: bool, has_weights: bool) -> tuple[Config, Recipe]:
    free = [*config.adjustable, *config.growable] if has_weights else config.names()
    config = config.changed({name: changes[name] for name in free if name in changes})
    recipe = config.offline_recipe(on_gpu)
    repeated = [name for name in config.names() if str(changes.get(name)) == str(getattr(config, name))]
    refuse_unknown(changes, [*free, *repeated, *recipe.names()])
    return config, recipe.changed(changes)
