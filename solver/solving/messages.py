"""What the parent and a worker say to each other."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from solver.arc.tasks import Task
from solver.solving.effort import Allowance
from solver.solving.results import TaskResult


class Fault(StrEnum):
    INPUT = "unusable input"
    MEMORY = "out of memory"
    NON_FINITE = "non-finite numbers"
    ERROR = "error"
    DIED = "worker died"
    HUNG = "worker hung"


class Failure(NamedTuple):
    """A worker cannot start, or cannot carry out an order."""

    fault: Fault
    detail: str

    def __str__(self) -> str:
        return f"{self.fault} ({self.detail})"


class Remedy(NamedTuple):
    """How a job departs from the usual settings, after failures."""

    halvings: int = 0  # of the batch
    float32: bool = False


class Order(NamedTuple):
    tasks: Sequence[Task]  # one, or several that are trained jointly
    allowance: Allowance
    remedy: Remedy = Remedy()
    probe: int | None = None  # time this weight file alone: one run, and at least one step


class Ready(NamedTuple):
    precision: str


class Alive:
    """Sent about once a second while an order makes progress."""


class Done(NamedTuple):
    results: list[TaskResult]
    host_bytes: int  # the worker's peak memory so far; 0 if unknown
    gpu_bytes: int
