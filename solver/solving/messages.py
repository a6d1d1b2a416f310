"""What the parent and a worker say to each other, besides `Alive` and `Failure`."""

from collections.abc import Sequence
from typing import NamedTuple

from solver.arc.tasks import Task
from solver.methods.interface import Allowance, Findings, MethodConfig, Reach, Remedy
from solver.solving.results import TaskResult


class Setup(NamedTuple):
    """Tells a worker to load those of these methods that it lacks."""

    methods: tuple[MethodConfig, ...]  # in the order of their turns
    seed: int = 0

    @property
    def names(self) -> list[str]:
        return [method.name for method in self.methods]


class Order(NamedTuple):
    tasks: Sequence[Task]  # one, or several that are trained jointly
    allowance: Allowance
    remedy: Remedy = Remedy()
    probe: int | None = None  # only time this part of the method
    without: tuple[str, ...] = ()  # the methods that are left out
    earlier: Sequence[Findings] = ()  # what other orders have found for each task; the results do not repeat it
    repeat: int = 0  # numbers the further runs on a task, each with random numbers of its own
    reached: Sequence[Reach] = ()  # for each task, by the runs that this one adds to


class Ready(NamedTuple):
    precision: str  # empty if no method has a choice


class Done(NamedTuple):
    results: list[TaskResult]
    host_bytes: int  # the worker's peak memory so far; 0 if unknown
    gpu_bytes: int
