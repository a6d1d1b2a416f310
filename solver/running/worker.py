"""A worker process: load the weights once, then solve the tasks that the parent sends."""

import gc
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection

import torch

from solver.arc.errors import SolverError
from solver.arc.tasks import Task
from solver.learning.precision import fast_dtype
from solver.learning.student import Student
from solver.learning.ttt import solve_tasks, warm_up
from solver.models.store import load_model
from solver.running.effort import Allowance
from solver.running.results import Status, TaskResult
from solver.running.setup import Setup


def serve(pipe: Connection, device: str, threads: int, setup: Setup) -> None:
    """Sends None when ready (or the error that prevents that), then the results of each job received."""
    torch.set_num_threads(threads)
    try:
        if device != "cpu":
            torch.cuda.set_device(device)
        students = enrol(setup, torch.device(device))
    except Exception as error:
        pipe.send(error if isinstance(error, SolverError) else SolverError(f"{device} cannot be used: {_text(error)}"))
        return
    gc.freeze()  # later collections need not walk through torch and numba
    pipe.send(None)
    while True:
        try:
            tasks, allowance = pipe.recv()
        except EOFError:
            return
        pipe.send(attempt(students, tasks, setup.seed, allowance))


def enrol(setup: Setup, device: torch.device) -> list[Student]:
    """One entry for each run that a task gets, ready to start."""
    students = []
    for path, method in zip(setup.weights, setup.methods(device.type == "cuda"), strict=True):
        students.append(Student(load_model(path, method.config).to(device), method, fast_dtype(device)))
        warm_up(students[-1])
    return students * setup.runs


def attempt(students: Sequence[Student], tasks: Sequence[Task], seed: int, allowance: Allowance) -> list[TaskResult]:
    """An error stays with its job. Tasks that are trained jointly share its steps and seconds equally."""
    start = time.monotonic()
    try:
        candidates, steps = solve_tasks(students, tasks, seed, *allowance)
    except Exception as error:
        return [TaskResult.unanswered(task, Status.FAILED, _text(error)) for task in tasks]
    status, seconds = Status.TRAINED if steps else Status.UNTRAINED, (time.monotonic() - start) / len(tasks)
    return [TaskResult(status, found, (steps + index) // len(tasks), seconds) for index, found in enumerate(candidates)]


def _text(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
