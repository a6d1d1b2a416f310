"""Test-time training as a method."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import torch

from solver.learning.precision import dtype_name, fast_dtype
from solver.methods import mixing
from solver.methods.interface import Assignment, Findings, Method, Watcher, Work
from solver.methods.network.config import NetworkConfig
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.ttt import solve_tasks, warm_up
from solver.methods.voting import credited
from solver.models.store import load_model

MEMORY_ERRORS = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed")


class NetworkMethod(Method):
    name = NetworkConfig.name

    def __init__(self, tuners: Sequence[FineTuner], runs: int = 1) -> None:
        """One tuner for each weight file."""
        self._tuners, self._runs = list(tuners), runs
        self.precision = dtype_name(tuners[0].dtype)

    def propose(self, assignment: Assignment, watcher: Watcher) -> list[Findings]:
        """Tasks that are trained jointly share the steps and seconds equally. A probe is one run of one weight file."""
        tasks, allowance, seed, remedy, probe, earlier = assignment
        start, count = time.monotonic(), len(tasks)
        for tuner in self._tuners:
            tuner.use_fallback(*remedy)
        runs = self._tuners * self._runs if probe is None else [self._tuners[probe]]
        others = [candidates for findings in earlier for candidates in findings.candidates]
        with _memory_errors():
            answer = solve_tasks(
                runs, tasks, seed, *allowance, least_steps=int(probe is not None), watcher=watcher, others=others
            )
        weight, seconds = mixing.network_weight(answer.mature_views), time.monotonic() - start
        return [
            Findings(
                [credited(candidates, self.name, weight) for candidates in tests],
                Work((answer.steps + index) // count, answer.views, seconds / count, answer.predict_seconds / count),
            )
            for index, tests in enumerate(answer.candidates)
        ]

    def gpu_bytes(self) -> int:
        device = self._tuners[0].model.device
        return torch.cuda.max_memory_reserved(device) if device.type == "cuda" else 0


@contextmanager
def open_network(config: NetworkConfig, device_name: str, threads: int) -> Iterator[NetworkMethod]:
    """Afterwards torch has its former threads and device again."""
    device, former_threads = torch.device(device_name), torch.get_num_threads()
    on_gpu = device.type == "cuda"
    torch.set_num_threads(threads)
    try:
        with torch.cuda.device(device.index if on_gpu else -1):
            if on_gpu:
                torch.ones(8, 8, device=device).matmul(torch.ones(8, device=device)).sum().item()
            tuners = [
                _warmed_up(FineTuner(load_model(path, own.config).to(device), own, fast_dtype(device)))
                for path, own in zip(config.weights, config.per_file(on_gpu), strict=True)
            ]
            yield NetworkMethod(tuners, config.runs)
    finally:
        torch.set_num_threads(former_threads)


def _warmed_up(tuner: FineTuner) -> FineTuner:
    with suppress(MemoryError, FloatingPointError), _memory_errors():  # a task will meet those, and find a remedy
        warm_up(tuner)
    return tuner


@contextmanager
def _memory_errors() -> Iterator[None]:
    """torch reports a lack of memory in several ways, and none is a MemoryError."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or any(part in str(error).lower() for part in MEMORY_ERRORS):
            raise MemoryError(str(error)) from None
        raise
