"""What can be set about a model and its training, and how a user's values are checked. It needs no torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, get_args, get_origin

from solver.arc.errors import InputError
from solver.arc.tasks import MAX_SIDE

if TYPE_CHECKING:
    from solver.models.interface import Model

# A number's type carries its least and its greatest value.
Count: TypeAlias = Annotated[int, 1, 2**24]
CountOrZero: TypeAlias = Annotated[int, 0, 2**24]
Width: TypeAlias = Annotated[int, 1, 4096]
Share: TypeAlias = Annotated[float, 0, 1]
Odds: TypeAlias = Annotated[float, 0, 0.999]

Changes: TypeAlias = Mapping[str, Any]  # setting -> its value, or that value as text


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

    dropout: Odds = 0.0
    clip_norm: Annotated[float, 0, 1000] = 0.0  # of the whole gradient; 0 leaves it as it is

    @abstractmethod
    def rate_factor(self, progress: float) -> float:
        """The share of their peak that the learning rates have at a progress from 0 to 1."""

    def length(self, pairs: int) -> int | None:
        """The steps of a whole run on so many pairs, if the recipe prescribes them."""
        return None


@dataclass(frozen=True, kw_only=True)
class Tactics(Settings):
    """What test-time training learns from, and when it votes."""

    views: Count  # of each test input, at the end of a run
    round_views: Count  # how many of those are predicted between two looks at the clock
    variants: Annotated[int, 1, 1001] = 1  # the task itself, then turned and recoloured copies with their own embedding
    snapshot_steps: CountOrZero = 0  # between rounds of votes from the model in training; 0 for none
    longest_run: CountOrZero = 0  # more steps than this are split into fresh runs; 0 for no limit


@dataclass(frozen=True, kw_only=True)
class Config(Settings, ABC):
    """A family's architecture. It is stored in the weight file."""

    family: ClassVar[str]
    adjustable: ClassVar[tuple[str, ...]] = ()  # the fields that may change once there are weights

    @property
    def max_side(self) -> int:
        """Of a grid that the model can hold."""
        return MAX_SIDE

    @abstractmethod
    def build(self, task_ids: Sequence[str]) -> "Model":
        """A model with random weights."""

    @abstractmethod
    def offline_recipe(self, on_gpu: bool) -> Recipe: ...

    @abstractmethod
    def ttt_recipe(self, on_gpu: bool) -> Recipe: ...

    @abstractmethod
    def tactics(self, on_gpu: bool) -> Tactics: ...

    def adjusted(self, changes: Changes) -> Self:
        return self.changed({name: changes[name] for name in self.adjustable if name in changes})


class Method(NamedTuple):
    """All the settings with which one weight file is trained on a task."""

    config: Config
    recipe: Recipe
    tactics: Tactics


def ttt_methods(configs: Sequence[Config], changes: Changes, on_gpu: bool) -> list[Method]:
    """Each change applies to every model that has such a setting."""
    defaults = [Method(config, config.ttt_recipe(on_gpu), config.tactics(on_gpu)) for config in configs]
    refuse_unknown(changes, (name for c, r, t in defaults for name in (*c.adjustable, *r.names(), *t.names())))
    return [Method(c.adjusted(changes), r.changed(changes), t.changed(changes)) for c, r, t in defaults]
