"""A worker process: load the weights once, then solve the tasks that the parent sends."""

import gc
import sys
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection

import torch

from solver.arc.errors import InputError, one_line
from solver.learning.precision import dtype_name, fast_dtype
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.ttt import Watcher, solve_tasks, warm_up
from solver.models.store import load_model
from solver.solving.messages import Alive, Done, Failure, Fault, Order, Ready
from solver.solving.results import Status, TaskResult
from solver.solving.setup import Setup

ALIVE_SECONDS = 1.0
MEMORY_ERRORS = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed")


def serve(pipe: Connection, device_name: str, threads: int, setup: Setup) -> None:
    """Sends `Ready`, then `Done` for each `Order` received; or a `Failure` in the place of either."""
    torch.set_num_threads(threads)
    device = torch.device(device_name)
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
            torch.ones(8, 8, device=device).matmul(torch.ones(8, device=device)).sum().item()
        tuners = load_tuners(setup, device)
    except Exception as error:
        pipe.send(_failure(error))
        return
    gc.freeze()  # later collections need not walk through torch and numba
    pipe.send(Ready(dtype_name(fast_dtype(device))))
    watcher = _Heartbeat(pipe)
    while True:
        order = pipe.recv()
        try:
            pipe.send(Done(attempt(tuners, setup, order, watcher), *_peak_memory(device)))
        except Exception as error:
            pipe.send(_failure(error))


def load_tuners(setup: Setup, device: torch.device) -> list[FineTuner]:
    """One for each weight file, ready to start."""
    tuners = []
    for path, method in zip(setup.weights, setup.methods(device.type == "cuda"), strict=True):
        tuners.append(FineTuner(load_model(path, method.config).to(device), method, fast_dtype(device)))
        try:
            warm_up(tuners[-1])
        except Exception as error:
            if _failure(error).fault not in (
                Fault.MEMORY,
                Fault.NON_FINITE,
            ):  # a task will meet those, and find a remedy
                raise
    return tuners


def attempt(tuners: Sequence[FineTuner], setup: Setup, order: Order, watcher: Watcher) -> list[TaskResult]:
    """Tasks that are trained jointly share the steps, views and seconds equally."""
    start, count = time.monotonic(), len(order.tasks)
    for tuner in tuners:
        tuner.use_fallback(*order.remedy)
    runs = list(tuners) * setup.runs if order.probe is None else [tuners[order.probe]]
    least_steps = int(order.probe is not None)
    answer = solve_tasks(runs, order.tasks, setup.seed, *order.allowance, least_steps=least_steps, watcher=watcher)
    seconds = time.monotonic() - start
    return [
        TaskResult(
            Status.TRAINED if answer.steps else Status.UNTRAINED,
            candidates,
            steps=(answer.steps + index) // count,
            views=answer.views,
            seconds=seconds / count,
            predict_seconds=answer.predict_seconds / count,
        )
        for index, candidates in enumerate(answer.candidates)
    ]


class _Heartbeat(Watcher):
    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._last = pipe, time.monotonic()

    def beat(self) -> None:
        if time.monotonic() - self._last >= ALIVE_SECONDS:
            self._pipe.send(Alive())
            self._last = time.monotonic()


def _failure(error: Exception) -> Failure:
    text = one_line(error)
    if isinstance(error, InputError):
        return Failure(Fault.INPUT, text)
    if isinstance(error, FloatingPointError):
        return Failure(Fault.NON_FINITE, text)
    short = isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        part in text.lower() for part in MEMORY_ERRORS
    )
    return Failure(Fault.MEMORY if short else Fault.ERROR, f"{type(error).__name__}: {text[:300]}")


def _peak_memory(device: torch.device) -> tuple[int, int]:
    """Bytes of the host's memory and of the GPU's."""
    on_gpu = torch.cuda.max_memory_reserved(device) if device.type == "cuda" else 0
    if sys.platform == "win32":
        return 0, on_gpu
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024), on_gpu
