"""The network's weight files and settings, read and checked once. It needs no torch."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from solver.arc.errors import InputError, SolverError
from solver.arc.files import PathLike, file_digest
from solver.arc.tasks import Task
from solver.methods.interface import Allowance, Forecast, Forecaster, Method, MethodConfig, Timings
from solver.methods.network.speed import fit_speed
from solver.models.headers import read_header, shipped_weights
from solver.models.settings import Changes, TTTConfig, ttt_configs

REVISION = 1  # raise it with any change to the code that changes the votes of the same weights and settings
MAX_RUNS = 1000
PROBE_SECONDS = 2.5
LONGER_PROBES = 4  # times that, for models whose views vary much in cost


@dataclass(frozen=True, kw_only=True)
class NetworkConfig(MethodConfig):
    name = "network"
    trains = True
    uses_gpu = True
    shortest_seconds = 0.5
    steps_down = "without CUDA graphs", "in float32"

    weights: tuple[Path, ...]
    on_cpu: tuple[TTTConfig, ...]  # for each weight file
    on_gpu: tuple[TTTConfig, ...]
    runs: int = 1  # of each weight file
    recipes_on: tuple[str, ...] = ()  # the kinds of device on which whole recipes are the default effort
    graphs: bool = True
    float32: bool = False

    @classmethod
    def read(cls, weights: Sequence[PathLike], settings: Changes, runs: int = 1) -> Self:
        """No `weights` means the shipped ones. Refuses a file or a setting that cannot be used."""
        if not 1 <= runs <= MAX_RUNS:
            raise InputError(f"the number of runs is {runs}; it must be from 1 to {MAX_RUNS}")
        paths = tuple(map(Path, weights or [shipped_weights()]))
        models = [read_header(path).config for path in paths]
        on_cpu, on_gpu = (tuple(ttt_configs(models, settings, gpu)) for gpu in (False, True))
        # On a CPU a whole recipe takes hours, so there it is the default only for a user who has set its length.
        lengths = {one.recipe.length_setting for one in on_cpu} - {None}
        recipes_on = ("cuda", "cpu") if lengths & set(settings) else ("cuda",) if lengths else ()
        return cls(weights=paths, on_cpu=on_cpu, on_gpu=on_gpu, runs=int(runs), recipes_on=recipes_on)

    def stepped_down(self, steps: int) -> Self:
        return replace(self, graphs=steps < 1, float32=steps > 1)

    @property
    def gains_from_runs(self) -> bool:
        """True of models whose long runs are split anyway."""
        return all(one.voting.longest_run for one in self.on_cpu)

    def per_file(self, on_gpu: bool) -> tuple[TTTConfig, ...]:
        return self.on_gpu if on_gpu else self.on_cpu

    def description(self) -> dict[str, Any]:
        return {
            "revision": REVISION,
            "weights": list(map(file_digest, self.weights)),
            "runs": self.runs,
            "cpu": [list(map(asdict, config)) for config in self.on_cpu],
            "cuda": [list(map(asdict, config)) for config in self.on_gpu],
        }

    def open(self, device: str, threads: int) -> AbstractContextManager[Method]:
        from solver.methods.network.warming import compile_kernels

        if device == "cpu":
            compile_kernels(self.on_cpu, threads)
        from solver.methods.network.method import open_network  # and torch with it, which a part may be spared

        return open_network(self, device, threads)

    def costs(self, tasks: Sequence[Task], on_gpu: bool) -> np.ndarray:
        costs = np.array([[config.cost(task).with_votes for task in tasks] for config in self.per_file(on_gpu)])
        return (costs / costs.mean(axis=1, keepdims=True)).mean(axis=0)  # each weight file has an equal say

    def probe_seconds(self) -> list[float]:
        return [PROBE_SECONDS * (LONGER_PROBES if one.config.cost_varies else 1) for one in self.on_cpu]

    def forecaster(self, timings: Timings, on_gpu: bool) -> Forecaster:
        speeds = []
        for path, config, probes in zip(self.weights, self.per_file(on_gpu), timings, strict=True):
            if not (trained := [(task, work) for task, work in probes if work.steps]):
                raise SolverError(f"{path} trained on no task")
            speeds.append(fit_speed(config, trained))

        def forecast(tasks: Sequence[Task], allowance: Allowance) -> Forecast:
            each = [speed.forecast(tasks, allowance, self.runs * len(speeds)) for speed in speeds]
            return Forecast(*self.runs * np.sum(each, axis=0))

        return forecast
