"""The parent's side of the workers: one queue of tasks, handed out as workers become free."""

import math
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path

from solver.arc.errors import SolverError
from solver.arc.tasks import Task
from solver.running.effort import Effort
from solver.running.processes import Child, start_child
from solver.running.results import Status, TaskResult

GRACE_SECONDS = 0.7  # how long past the end of a budget's solving time a task is waited for


@dataclass
class _Worker:
    child: Child
    device: str
    born: float
    task: Task | None = None  # None while it starts


class Pool:
    def __init__(self, weights: Sequence[Path], threads: int, seed: int, effort: Effort, launched: float) -> None:
        """`launched` is when the budget began to run, on the clock of `time.monotonic`."""
        self._settings = threads, weights, seed
        self._effort, self._launched = effort, launched
        self._workers: dict[Connection, _Worker] = {}
        self.startup_seconds: float | None = None
        self.worker_seconds = 0.0

    def solve(self, tasks: Sequence[Task], devices: Sequence[str]) -> Generator[tuple[Task, TaskResult], None, None]:
        """Results as they arrive, from one worker per entry of `devices`. No worker outlives the iterator."""
        waiting = deque(tasks)
        try:
            for device in devices:
                self._hire(device)
            while self._workers and (left := self._effort.seconds_left(self._elapsed()) + GRACE_SECONDS) > 0:
                ready = wait(list(self._workers), None if math.isinf(left) else min(left, 3600))
                for worker in [worker for pipe, worker in self._workers.items() if pipe in ready]:
                    task = worker.task
                    result = self._hear(worker, waiting)
                    if task and result:
                        yield task, result
                if not waiting and not any(worker.task for worker in self._workers.values()):
                    break
        finally:
            for worker in list(self._workers.values()):
                self._dismiss(worker)

    def _hear(self, worker: _Worker, waiting: deque[Task]) -> TaskResult | None:
        """Take a worker's message and give it its next task. A worker that died on a task is replaced."""
        try:
            message: TaskResult | SolverError | None = worker.child.pipe.recv()
        except (EOFError, ConnectionError):
            worker.child.process.join(1)
            self._dismiss(worker)
            ending = f"the worker on {worker.device} ended with code {worker.child.process.exitcode}"
            if worker.task is None:
                raise SolverError(f"{ending} while starting") from None
            if waiting:
                self._hire(worker.device)
            return TaskResult.unanswered(worker.task, Status.FAILED, ending)
        if isinstance(message, SolverError):
            raise message
        if self.startup_seconds is None:
            self.startup_seconds = self._elapsed()
        if waiting and (allowance := self._effort.allowance(self._elapsed(), len(waiting), len(self._workers))):
            worker.task = waiting.popleft()
            with suppress(ConnectionError):  # its death is heard next
                worker.child.pipe.send((worker.task, allowance))
        else:
            self._dismiss(worker)
        return message

    def _hire(self, device: str) -> None:
        born = time.monotonic()
        child = start_child("solver.running.worker:serve", device, *self._settings)
        self._workers[child.pipe] = _Worker(child, device, born)

    def _dismiss(self, worker: _Worker) -> None:
        del self._workers[worker.child.pipe]
        self.worker_seconds += time.monotonic() - worker.born
        worker.child.kill()

    def _elapsed(self) -> float:
        return time.monotonic() - self._launched
