"""What a run is asked to do, checked once."""

import hashlib
import json
import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from solver.arc.errors import InputError
from solver.arc.files import file_digest
from solver.arc.parsing import MAX_TASKS, checked_task
from solver.arc.tasks import BadTask, Task
from solver.models.headers import shipped_weights
from solver.models.settings import Changes
from solver.solving.effort import Effort, parse_duration
from solver.solving.schedule import Job
from solver.solving.setup import Setup
from solver.workers.devices import Machine, find_machine, parse_devices
from solver.workers.ranks import Rank

PathLike: TypeAlias = str | os.PathLike[str]

MAX_RUNS = 1000


@dataclass(frozen=True, kw_only=True)
class Request:
    entries: list[Task | BadTask]
    effort: Effort
    setup: Setup
    joint: bool
    devices: str
    workers: int | None

    @cached_property
    def tasks(self) -> list[Task]:
        return [entry for entry in self.entries if isinstance(entry, Task)]

    @cached_property
    def digests(self) -> dict[str, str]:
        return {task.id: task.digest() for task in self.tasks}

    @cached_property
    def description(self) -> dict[str, Any]:
        """All that an answer depends on beyond its task and the machine, defaults included: they may change."""
        methods = {"cpu": self.setup.methods(on_gpu=False), "cuda": self.setup.methods(on_gpu=True)}
        return {
            "weights": list(map(file_digest, self.setup.weights)),
            "effort": {
                name: value and float(value) for name, value in asdict(self.effort).items() if name != "recipes_on"
            },
            "recipes_on": self.effort.recipes_on,
            "runs": self.setup.runs,
            "seed": self.setup.seed,
            "joint": _digest(list(self.digests.values())) if self.joint else None,
            "methods": {kind: [list(map(asdict, method)) for method in each] for kind, each in methods.items()},
        }

    @cached_property
    def key(self) -> str:
        return _digest(self.description)

    def identity(self) -> str:
        """Of the settings and of every task, in order."""
        return _digest([self.key, *self.digests.items()])

    def machine(self, jobs: int, seconds: float = math.inf, rank: Rank | None = None) -> Machine:
        # With a fixed number of steps there is one thread a worker, since threads may change the order of sums.
        return find_machine(self.devices, self.workers, jobs, self.effort.steps is None, seconds, rank)

    def jobs(self, tasks: Sequence[Task], on_gpu: bool) -> list[Job]:
        if self.joint:
            return [Job(self.tasks)]
        costs = np.array([[method.cost(task).with_votes for task in tasks] for method in self.setup.methods(on_gpu)])
        shares = (costs / costs.mean(axis=1, keepdims=True)).mean(axis=0)  # each weight file has an equal say
        return [Job([task], share) for task, share in zip(tasks, shares.tolist(), strict=True)]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def make_request(
    tasks: Sequence[Task | BadTask],
    *,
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
    parse_devices(devices, workers)
    if not 1 <= len(tasks) <= MAX_TASKS:
        raise InputError(f"there are {len(tasks):,} tasks to solve; there must be from 1 to {MAX_TASKS:,}")
    entries = [checked_task(task) if isinstance(task, Task) else task for task in tasks]
    if not any(isinstance(entry, Task) for entry in entries):
        raise InputError(next(entry.error for entry in entries if isinstance(entry, BadTask)))
    if repeated := [task_id for task_id, count in Counter(entry.id for entry in entries).items() if count > 1]:
        raise InputError(f"task ids must differ, but {repeated[0]} appears more than once")
    if seed < 0:
        raise InputError(f"the seed is {seed}; it cannot be negative")
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"the number of runs is {runs}; it must be from 1 to {MAX_RUNS}")
    named = [weights] if isinstance(weights, str | os.PathLike) else weights
    paths = tuple(map(Path, named or [shipped_weights()]))
    setup = Setup(weights=paths, settings=dict(settings or {}), runs=int(runs), seed=int(seed))
    if any(method.recipe.length(1) for method in setup.methods(on_gpu=False)):
        effort = replace(effort, recipes_on=("cuda", "cpu") if "epochs" in setup.settings else ("cuda",))
    return Request(entries=entries, effort=effort, setup=setup, joint=joint, devices=devices, workers=workers)
