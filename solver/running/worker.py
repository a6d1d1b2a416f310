"""A worker process: load the weights once, then solve the tasks that the parent sends."""

import gc
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import torch

from solver.arc.errors import SolverError
from solver.arc.tasks import Pair, Task
from solver.learning.ttt import solve_task
from solver.models.interface import Model
from solver.models.store import load_model
from solver.running.effort import Allowance
from solver.running.results import Status, TaskResult


def serve(pipe: Connection, device: str, threads: int, weights: Sequence[Path], seed: int) -> None:
    """Sends None when ready (or the error that prevents that), then a `TaskResult` for each task received."""
    torch.set_num_threads(threads)
    try:
        if device != "cpu":
            torch.cuda.set_device(device)
        models = [load_model(path).to(device) for path in weights]
        _warm_up(models)
    except Exception as error:
        pipe.send(error if isinstance(error, SolverError) else SolverError(f"{device} cannot be used: {_text(error)}"))
        return
    gc.freeze()  # later collections need not walk through torch and numba
    pipe.send(None)
    while True:
        try:
            task, allowance = pipe.recv()
        except EOFError:
            return
        pipe.send(attempt(models, task, seed, allowance))


def attempt(models: Sequence[Model], task: Task, seed: int, allowance: Allowance) -> TaskResult:
    """An error stays with its task."""
    start = time.monotonic()
    try:
        candidates, steps = solve_task(models, task, seed, allowance.seconds, allowance.steps)
    except Exception as error:
        return TaskResult.unanswered(task, Status.FAILED, _text(error))
    return TaskResult(Status.TRAINED if steps else Status.UNTRAINED, candidates, steps, time.monotonic() - start)


def _warm_up(models: Sequence[Model]) -> None:
    """Compile or load every kernel, so that no task pays for that."""
    grid = np.eye(5, dtype=np.uint8)
    solve_task(models, Task("warm-up", (Pair(grid, grid),), (grid,)), seed=0, seconds=None, steps=1)


def _text(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
