"""The parent's side of the workers: one queue of tasks, handed out as workers become free."""

import math
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import TypeAlias

from solver.arc.errors import SolverError
from solver.arc.tasks import Task
from solver.running.effort import Effort
from solver.running.processes import Child, start_child
from solver.running.results import Status, TaskResult
from solver.running.setup import Setup

Job: TypeAlias = Sequence[Task]  # one task, or several that are trained jointly

GRACE_SECONDS = 0.7  # how long past the end of a budget's solving time a task is waited for


@dataclass
class _Worker:
    child: Child
    device: str
    born: float
    job: Job = ()  # empty while it starts


class Pool:
    def __init__(self, setup: Setup, threads: int, effort: Effort, launched: float) -> None:
        """`launched` is when the budget began to run, on the clock of `time.monotonic`."""
        self._settings = threads, setup
        self._effort, self._launched = effort, launched
        self._workers: dict[Connection, _Worker] = {}
        self.startup_seconds: float | None = None
        self.worker_seconds = 0.0

    def solve(self, jobs: Sequence[Job], devices: Sequence[str]) -> Generator[tuple[Task, TaskResult], None, None]:
        """Results as they arrive, from one worker per entry of `devices`. No worker outlives the iterator."""
        waiting = deque(jobs)
        try:
            for device in devices:
                self._hire(device)
            while self._workers and (left := self._effort.seconds_left(self._elapsed()) + GRACE_SECONDS) > 0:
                ready = wait(list(self._workers), None if math.isinf(left) else min(left, 3600))
                for worker in [worker for pipe, worker in self._workers.items() if pipe in ready]:
                    yield from zip(worker.job, self._hear(worker, waiting), strict=True)
                if not waiting and not any(worker.job for worker in self._workers.values()):
                    break
        finally:
            for worker in list(self._workers.values()):
                self._dismiss(worker)

    def _hear(self, worker: _Worker, waiting: deque[Job]) -> list[TaskResult]:
        """Take a worker's message and give it its next task. A worker that died on a task is replaced."""
        try:
            message: list[TaskResult] | SolverError | None = worker.child.pipe.recv()
        except (EOFError, ConnectionError):
            worker.child.process.join(1)
            self._dismiss(worker)
            ending = f"the worker on {worker.device} ended with code {worker.child.process.exitcode}"
            if not worker.job:
                raise SolverError(f"{ending} while starting") from None
            if waiting:
                self._hire(worker.device)
            return [TaskResult.unanswered(task, Status.FAILED, ending) for task in worker.job]
        if isinstance(message, SolverError):
            raise message
        if self.startup_seconds is None:
            self.startup_seconds = self._elapsed()
        sizes = len(waiting), len(self._workers)
        if waiting and (allowance := self._effort.allowance(self._elapsed(), *sizes, len(waiting[0]))):
            worker.job = waiting.popleft()
            with suppress(ConnectionError):  # its death is heard next
                worker.child.pipe.send((worker.job, allowance))
        else:
            self._dismiss(worker)
        return message or []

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
