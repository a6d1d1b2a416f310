"""What the parent and a worker say to each other, besides `Alive` and `Failure`."""

from collections.abc import Sequence
from typing import NamedTuple

from solver.arc.tasks import Task
from solver.methods.interface import Allowance, MethodConfig, Remedy
from solver.solving.results import TaskResult


class Setup(NamedTuple):
    """What a worker is started with."""

    methods: tuple[MethodConfig, ...]  # in the order of their turns
    seed: int = 0


class Order(NamedTuple):
    tasks: Sequence[Task]  # one, or several that are trained jointly
    allowance: Allowance
    remedy: Remedy = Remedy()
    probe: int | None = None  # only time this part of the method
    without: tuple[str, ...] = ()  # the methods that are left out


class Ready(NamedTuple):
    precision: str  # empty if no method has a choice


class Done(NamedTuple):
    results: list[TaskResult]
    host_bytes: int  # the worker's peak memory so far; 0 if unknown
    gpu_bytes: int
