"""What the engine needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from solver.arc.tasks import Grid
from solver.models.examples import Examples
from solver.models.settings import Inputs


@dataclass(frozen=True)
class Batch:
    """The tensors of one pass through a model. A family adds its own fields."""

    task: Tensor  # (B,) each example's row of the task tables

    @classmethod
    def from_arrays(cls, **arrays: np.ndarray) -> Self:
        return cls(**{name: torch.from_numpy(array) for name, array in arrays.items()})

    def __len__(self) -> int:
        return len(self.task)

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, **{field.name: change(getattr(self, field.name)) for field in fields(self)})

    def to(self, device: torch.device) -> Self:
        return self.map(lambda tensor: tensor.to(device, non_blocking=True))


class Stream(NamedTuple):
    """Which batches a sampler draws."""

    seed: int
    rank: int = 0  # of this process, among those that share each step
    processes: int = 1
    few_shapes: bool = False  # pad batches so that their shapes recur, as CUDA graphs need
    group_weights: np.ndarray | None = None  # multiplies the odds of the pairs of each group


class Draw(NamedTuple):
    """One process's part of a step. All take as many passes, and the step's loss is the mean of every pass's."""

    passes: Sequence[Batch]
    examples: int  # padding aside


type Sampler = Callable[[int], Draw]  # depends on the step alone, and several threads may call it at once


class Vote(NamedTuple):
    grid: Grid
    weight: float  # about 1 at most
    log_probs: np.ndarray | None = None  # (H, W, 10) of each colour in each of the grid's cells, if the family has them


class Attention(NamedTuple):
    """Among the Q cells of one input, counted row by row. K of them can be attended to."""

    keys: np.ndarray  # (K,)
    layers: dict[str, np.ndarray]  # (Q, K) mean weights over the heads; the rest goes to what is no input cell


class InputAxis(NamedTuple):
    """The axis of a parameter along which it has a segment for each of some inputs."""

    dim: int
    segments: dict[str, int]  # their lengths, in order
    spread: float = 0.0  # of a new segment's random values. One that only feeds zeros needs some, or neither learns

    @property
    def length(self) -> int:
        return sum(self.segments.values())


class Model(nn.Module, ABC):
    """A network with tables of task embeddings. Calling it on a batch and a dropout rate gives the loss."""

    task_tables: ClassVar[tuple[str, ...]]  # the parameters that have one row per task

    def __init__(self, config: Any, task_ids: Sequence[str]) -> None:
        super().__init__()
        self.config = config
        self.task_ids = list(task_ids)
        self.new_task: dict[str, Tensor] = {}  # by task table: the row that new tasks start from, if that is fixed

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def adjust(self, config: Any) -> None:
        """Follow a configuration that differs from the model's own in the adjustable fields at most."""
        self.config = config

    def embedding_ids(self, task_ids: Sequence[str]) -> list[str]:
        """The rows that the task tables need for these tasks."""
        return list(task_ids)

    def set_tasks(self, task_ids: Sequence[str]) -> None:
        """Give the task tables one row per id. An id that has a row keeps it."""
        known = {task_id: row for row, task_id in enumerate(self.task_ids)}
        rows = [known.get(task_id, len(self.task_ids) + index) for index, task_id in enumerate(task_ids)]
        weights = self.state_dict()
        for name, new in self.new_tables(weights, len(task_ids)).items():
            setattr(self, name, nn.Parameter(torch.cat([weights[name], new])[rows]))
        self.task_ids = list(task_ids)

    def new_tables(self, weights: Mapping[str, Tensor], count: int) -> dict[str, Tensor]:
        """Task tables for so many tasks that the model with these `weights` has not met."""
        if self.new_task:
            return {name: row.to(self.device).expand(count, *row.shape) for name, row in self.new_task.items()}
        return {name: self.new_rows(weights[name], count) for name in self.task_tables}

    def input_axes(self, inputs: Inputs) -> dict[str, InputAxis]:
        """By parameter: how it would be laid out in a model that had these inputs."""
        return {}

    def repeated_parts(self) -> list[nn.Module]:
        """The modules that are worth compiling: few in kind, and limited by memory traffic."""
        return []

    @abstractmethod
    def new_rows(self, table: Tensor, count: int) -> Tensor:
        """The family's way to start new tasks, given one of its task tables."""

    @abstractmethod
    def optimisers(self, recipe: Any) -> list[torch.optim.Optimizer]:
        """For one of the family's recipes, at their peak rates. Together they hold each trained parameter once."""

    @abstractmethod
    def sampler(self, examples: Examples, recipe: Any, stream: Stream) -> Sampler: ...

    @abstractmethod
    def predict(self, questions: Examples, rows: np.ndarray, rng: np.random.Generator) -> Iterator[Vote | None]:
        """The answer to each of `questions[rows]` from a view drawn at random; None where that is no valid grid."""

    def attention(self, questions: Examples, row: int) -> Attention | None:
        """On one input as it stands. None for a model that has none among cells."""
        return None


def require_finite(output: Tensor, name: str = "the model's output") -> Tensor:
    if not output.isfinite().all():
        raise FloatingPointError(f"{name} is not finite")
    return output
