"""Test-time training as a method."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

from solver.learning.memory import memory_errors
from solver.learning.precision import dtype_name, fast_dtype
from solver.methods.interface import Assignment, Findings, Method, Watcher, Work
from solver.methods.network.config import NetworkConfig
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.trial import check_learning
from solver.methods.network.ttt import solve_tasks, warm_up
from solver.methods.voting import credited
from solver.models.settings import TTTConfig, ttt_configs
from solver.models.store import load_model


class NetworkMethod(Method):
    name = NetworkConfig.name

    def __init__(self, tuners: Sequence[FineTuner], runs: int = 1) -> None:
        """One tuner for each weight file."""
        self._tuners, self._runs = list(tuners), runs
        self.precision = dtype_name(tuners[0].dtype)

    def propose(self, assignment: Assignment, watcher: Watcher) -> list[Findings]:
        """Tasks that are trained jointly share the steps and seconds equally. A probe is one run of one weight file."""
        tasks, allowance, seed, remedy, probe, earlier, _ = assignment
        start, count = time.monotonic(), len(tasks)
        for tuner in self._tuners:
            tuner.use_fallback(*remedy)
        runs = self._tuners * self._runs if probe is None else [self._tuners[probe]]
        others = [candidates for findings in earlier for candidates in findings.candidates]
        with memory_errors():
            answer = solve_tasks(
                runs, tasks, seed, *allowance, least_steps=int(probe is not None), watcher=watcher, others=others
            )
        seconds = time.monotonic() - start
        return [
            Findings(
                [credited(candidates, self.name, answer.mature_views) for candidates in tests],
                Work((answer.steps + index) // count, answer.views, seconds / count, answer.predict_seconds / count),
                answer.likelihoods[index],
            )
            for index, tests in enumerate(answer.candidates)
        ]

    def gpu_bytes(self) -> int:
        device = self._tuners[0].model.device
        return torch.cuda.max_memory_reserved(device) if device.type == "cuda" else 0


@contextmanager
def open_network(config: NetworkConfig, device_name: str, threads: int) -> Iterator[NetworkMethod]:
    """Afterwards torch has its former threads and device again."""
    device = torch.device(device_name)
    on_gpu = device.type == "cuda"
    with torch_threads(1 if on_gpu else threads), torch.cuda.device(device.index if on_gpu else -1):
        files = zip(config.weights, config.per_file(on_gpu), strict=True)
        yield NetworkMethod([_ready_tuner(config, path, own, device, threads) for path, own in files], config.runs)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    former = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(former)


@contextmanager
def warming_up() -> Iterator[None]:
    """Passes over the errors that a task will meet again, and find a remedy for."""
    with suppress(MemoryError, FloatingPointError), memory_errors():
        yield


def _ready_tuner(config: NetworkConfig, path: Path, own: TTTConfig, device: torch.device, threads: int) -> FineTuner:
    """A GPU must first show that it learns: with the model's usual settings, since a user's may be meant not to."""
    dtype = torch.float32 if config.float32 else fast_dtype(device)

    def tuner_with(settings: TTTConfig) -> FineTuner:
        return FineTuner(load_model(path).to(device), settings, dtype, config.graphs, loaders=max(threads - 1, 1))

    if device.type == "cuda":
        check_learning(tuner_with(*ttt_configs([own.config], {}, on_gpu=True)))
    tuner = tuner_with(own)
    with warming_up():
        warm_up(tuner)
    return tuner
