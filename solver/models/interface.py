"""What the engine needs from a model family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from solver.arc.tasks import Grid
from solver.grids.examples import Examples
from solver.grids.views import Views


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to optimise. Every rate rises over the first `warmup` of progress and falls to 0 over the last `decay`."""

    batch_cells: int  # for one process
    matrix_rate: float  # Muon, for the hidden matrices
    other_rate: float  # Adam, for the other shared weights
    task_rate: float  # Adam, for the task tables
    momentum: float = 0.95  # Muon's
    weight_decay: float = 0.0
    dropout: float = 0.0
    warmup: float = 0.01
    decay: float = 0.3


class ParameterGroups(NamedTuple):
    matrices: list[nn.Parameter]
    others: list[nn.Parameter]
    tasks: list[nn.Parameter]


@dataclass(frozen=True)
class Batch:
    """Tensors drawn for one step. A family adds its own fields."""

    task: Tensor  # (B,) each example's row of the task tables

    def __len__(self) -> int:
        return len(self.task)

    def pinned_for(self, device: torch.device) -> Self:
        """In memory from which a GPU can copy while it computes."""
        return self._map(Tensor.pin_memory) if device.type == "cuda" else self

    def to(self, device: torch.device) -> Self:
        return self._map(lambda tensor: tensor.to(device, non_blocking=True))

    def _map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, **{field.name: change(getattr(self, field.name)) for field in fields(self)})


class Sampler(ABC):
    """Draws training batches. Several threads may call it at once, each with its own generator."""

    @abstractmethod
    def __call__(self, rng: np.random.Generator) -> Batch: ...


class Model(nn.Module, ABC):
    """A network with a table of task embeddings. Calling it on a batch and a dropout rate gives the loss."""

    family: ClassVar[str]
    config_type: ClassVar[type]

    def __init__(self, config: Any, task_ids: Sequence[str]) -> None:
        super().__init__()
        self.config = config
        self.task_ids = list(task_ids)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def set_tasks(self, task_ids: Sequence[str], keep_known: bool) -> None:
        """Give the task tables one row per id: the mean row, or with `keep_known` the row that an id already has."""
        known = {task_id: row for row, task_id in enumerate(self.task_ids)} if keep_known else {}
        rows = [known.get(task_id, -1) for task_id in task_ids]
        tables = {id(table) for table in self.parameter_groups().tasks}
        for name, table in list(self.named_parameters(recurse=False)):
            if id(table) in tables:
                with_mean = torch.cat([table, table.mean(0, keepdim=True)]).detach()
                setattr(self, name, nn.Parameter(with_mean[rows]))
        self.task_ids = list(task_ids)

    @abstractmethod
    def parameter_groups(self) -> ParameterGroups:
        """Every parameter once. Task tables are attributes of the model itself, with one row per task."""

    @abstractmethod
    def offline_recipe(self) -> Recipe: ...

    @abstractmethod
    def ttt_recipe(self) -> Recipe: ...

    @abstractmethod
    def sampler(self, examples: Examples, recipe: Recipe) -> Sampler: ...

    @abstractmethod
    def predict(self, questions: Examples, rows: np.ndarray, views: Views) -> Iterator[tuple[Grid, float]]:
        """For each of `questions[rows]`: the answer as its view shows it, and that answer's log-probability."""
