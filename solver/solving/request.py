"""What a run is asked to do, checked once."""

import hashlib
import json
import logging
import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from solver.arc.conversion import as_tasks
from solver.arc.errors import InputError
from solver.arc.files import PathLike, as_path
from solver.arc.tasks import BadTask, Task
from solver.methods import mixing
from solver.methods.confidence import shipped_coefficients
from solver.methods.interface import MethodConfig
from solver.methods.network.config import NetworkConfig
from solver.methods.search import SearchConfig
from solver.models.headers import shipped_weights
from solver.models.settings import Changes
from solver.solving.effort import Effort, parse_duration
from solver.solving.messages import Setup
from solver.solving.results import Status, TaskResult
from solver.workers.devices import Machine, find_machine, parse_devices
from solver.workers.ranks import Rank

log = logging.getLogger(__name__)

METHODS = NetworkConfig.name, SearchConfig.name
SHIPPED = "shipped"  # names the weights that come with the package


@dataclass(frozen=True, kw_only=True)
class Request:
    entries: list[Task | BadTask]
    effort: Effort
    methods: tuple[MethodConfig, ...]  # in the order of their turns
    weights: tuple[Path, ...] = ()  # the files that they read
    seed: int = 0
    joint: bool = False
    devices: str = "auto"
    workers: int | None = None

    @cached_property
    def tasks(self) -> list[Task]:
        return [entry for entry in self.entries if isinstance(entry, Task)]

    @cached_property
    def digests(self) -> dict[str, str]:
        return {task.id: task.digest() for task in self.tasks}

    @property
    def setup(self) -> Setup:
        return Setup(self.methods, self.seed)

    @cached_property
    def description(self) -> dict[str, Any]:
        """All that an answer depends on beyond its task and the machine, defaults included: they may change."""
        return {
            "effort": {
                name: value and float(value) for name, value in asdict(self.effort).items() if name != "recipes_on"
            },
            "recipes_on": self.effort.recipes_on,
            "seed": self.seed,
            "joint": _digest(list(self.digests.values())) if self.joint else None,
            "methods": {method.name: method.description() for method in self.methods},
            "mixing": mixing.constants(),
            "confidence": shipped_coefficients()._asdict(),
        }

    @cached_property
    def key(self) -> str:
        return _digest(self.description)

    def identity(self) -> str:
        """Of the settings and of every task, in order."""
        return _digest([self.key, *self.digests.items()])

    @property
    def aim(self) -> Status:
        """What a task comes to, given time."""
        if self.effort.steps == 0:
            return Status.UNTRAINED
        return Status.TRAINED if any(method.trains for method in self.methods) else Status.SEARCHED

    @property
    def least_rank(self) -> int:
        """Of a result that counts as work done: in a short time, a search is all that a task gets."""
        return min(self.aim.rank, Status.SEARCHED.rank)

    def is_met_by(self, result: TaskResult) -> bool:
        """Whether a result of this request is worth keeping when the run is resumed."""
        return not (result.error or result.partial) and result.status.rank >= self.least_rank

    def machine(self, jobs: int, seconds: float = math.inf, rank: Rank | None = None) -> Machine:
        # With a fixed number of steps there is one thread a worker, since threads may change the order of sums.
        threaded = self.effort.steps is None and any(method.trains for method in self.methods)
        devices = self.devices if any(method.uses_gpu for method in self.methods) else "cpu"
        return find_machine(devices, self.workers, jobs, threaded, seconds, rank)

    def costs(self, tasks: Sequence[Task], on_gpu: bool) -> np.ndarray:
        """For the last method, which gets most of any long time."""
        return self.methods[-1].costs(tasks, on_gpu)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def make_request(
    tasks: object,
    *,
    methods: Iterable[str] | str | None = None,
    budget: float | str | None = None,
    seconds_per_task: float | None = None,
    steps: int | None = None,
    weights: Sequence[PathLike] | PathLike | None = None,
    runs: int = 1,
    joint: bool = False,
    settings: Changes | None = None,
    devices: str = "auto",
    workers: int | None = None,
    seed: int = 0,
) -> Request:
    budget = parse_duration(budget) if isinstance(budget, str) else budget
    effort = Effort(budget=budget, seconds_per_task=seconds_per_task, steps=steps)
    entries = checked_entries(as_tasks(tasks))
    names, on_gpus = _method_names(methods), any(name.startswith("cuda") for name in parse_devices(devices, workers))
    if seed < 0:
        raise InputError(f"the seed is {seed}; it cannot be negative")

    chosen: list[MethodConfig] = [SearchConfig()] if SearchConfig.name in names else []
    paths: tuple[Path, ...] = ()
    if NetworkConfig.name in names:
        named = [weights] if isinstance(weights, str | os.PathLike) else weights or []
        chosen.append(network := NetworkConfig.read(list(map(weight_file, named)), settings or {}, runs))
        effort, paths = replace(effort, recipes_on=network.recipes_on), network.weights
    elif steps == 0:
        raise InputError("with 0 steps the search alone would do nothing; give it steps or time")
    else:
        given = {"weights": weights, "runs": runs != 1, "joint": joint, "settings": settings, "devices": on_gpus}
        if unused := [name for name, value in given.items() if value]:
            log.warning("The search alone makes no use of these options: %s.", ", ".join(unused))
        joint = False
    return Request(
        entries=entries,
        effort=effort,
        methods=tuple(chosen),
        weights=paths,
        seed=int(seed),
        joint=joint,
        devices=devices,
        workers=workers,
    )


def weight_file(name: PathLike) -> Path:
    """A file that is called as the shipped weights are comes before them."""
    return shipped_weights() if name == SHIPPED and not os.path.isfile(name) else as_path(name)


def _method_names(methods: Iterable[str] | str | None) -> list[str]:
    if methods is None:
        return list(METHODS)
    names = list(methods) if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    if not names or any(name not in METHODS for name in names):
        raise InputError(f"methods {methods!r}: expected one or more of {', '.join(METHODS)}")
    return names


def checked_entries(entries: list[Task | BadTask]) -> list[Task | BadTask]:
    if not any(isinstance(entry, Task) for entry in entries):
        raise InputError(next(entry.error for entry in entries if isinstance(entry, BadTask)))
    if repeated := [task_id for task_id, count in Counter(entry.id for entry in entries).items() if count > 1]:
        raise InputError(f"task ids must differ, but {repeated[0]} appears more than once")
    return entries
