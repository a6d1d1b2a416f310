"""Keep workers on the devices for as long as there are jobs and time, and replace those that fail."""

import logging
import multiprocessing
import time
from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from queue import Empty, SimpleQueue

from solver.arc.errors import InputError, SolverError
from solver.solving.messages import Done, Order, Ready, Setup
from solver.solving.results import Status, TaskResult
from solver.solving.schedule import Job, Schedule
from solver.workers.devices import Machine, allotted_cores
from solver.workers.faults import Failure, Fault
from solver.workers.handle import Alive, Handle

log = logging.getLogger(__name__)

type Finished = tuple[Job, list[TaskResult]]
type Message = Ready | Alive | Done | Failure | None  # None when the process has gone

WORKER = "solver.solving.worker:serve"
TICK_SECONDS = 0.2
PATIENCE_SECONDS = 30.0  # a worker silent for longer has hung, unless slow passes have been seen
STARTING_PATIENCE_SECONDS = 300.0
START_ATTEMPTS = 3  # in a row, on one device
REAPING_SECONDS = 0.4


class Worker(Handle):
    def __init__(self, inbox: SimpleQueue, device: str, threads: int, setup: Setup, number: int) -> None:
        self.device = device
        self.ready = False
        self.busy: tuple[Job, Order] | None = None
        self.method = ""  # that it is loading or running
        self.free_at = 0.0  # seconds from launch, as far as that is known
        self.silence = 0.0  # seconds since its last message
        super().__init__(inbox, WORKER, device, threads, setup, number)

    def give(self, job: Job, order: Order, now: float) -> None:
        self.busy, self.method = (job, order), ""
        self.free_at, self.silence = now + (order.allowance.seconds or 0), 0.0
        self.send(order)


class Pool:
    def __init__(self, setup: Setup, machine: Machine, launched: float) -> None:
        """`launched` is when the budget began to run, on the clock of `time.monotonic`."""
        self.machine, self._setup, self._launched = machine, setup, launched
        self._workers: list[Worker] = []
        self._inbox: SimpleQueue[tuple[Worker, Message]] = SimpleQueue()
        self._failed_starts: Counter[str] = Counter()
        self._longest_silence = 0.0
        self._dismissed: list[Worker] = []
        self._compiler: Worker | None = None
        self.compiled = False  # whether a worker had to compile kernels
        self.startup_seconds: float | None = None
        self.worker_seconds = 0.0
        self.precisions: dict[str, str] = {}  # by device
        self.host_bytes = self.gpu_bytes = 0  # the most that any worker has used
        self.notes: list[str] = []  # on devices and methods that were dropped

    def work(self, schedule: Schedule) -> Generator[list[Finished], None, None]:
        """Yields what has finished, if only an empty list, every TICK_SECONDS. No worker outlives the iterator."""
        end, before = schedule.effort.waiting_seconds, self._now()
        try:
            while self._staff(schedule) and (left := end - self._now()) > 0:
                messages = self._listen(min(TICK_SECONDS, left))
                waited, before = self._now() - before, self._now()
                self.worker_seconds += waited * len(self._workers)
                for worker in self._workers:
                    worker.silence += min(waited, 5 * TICK_SECONDS)  # any more, and it was we who were stopped
                for worker, message in messages:
                    yield self._hear(worker, message, schedule) if worker in self._workers else []
                for worker in [worker for worker in self._workers if worker.silence > self._patience(worker)]:
                    yield self._fail(worker, Failure(Fault.HUNG, f"silent for {worker.silence:.0f} s"), schedule)
                yield []
            unfinished = [*schedule.waiting, *(worker.busy[0] for worker in self._workers if worker.busy)]
            yield [_given_up(job) for job in unfinished if job.failures]
        finally:
            for worker in list(self._workers):
                self._dismiss(worker)
            self._stop_compiler()
            reaped_by = time.monotonic() + REAPING_SECONDS
            for worker in self._dismissed:
                worker.process.join(max(reaped_by - time.monotonic(), 0))

    def _staff(self, schedule: Schedule) -> bool:
        """Give idle workers a job or dismiss them, and fill vacancies. False when nobody has anything to do."""
        for worker in [worker for worker in self._workers if worker.ready and not worker.busy]:
            if schedule.has_work(now := self._now()):
                others = [other.free_at for other in self._workers if other is not worker]
                worker.give(*schedule.take(now, worker.device, others), now)
            else:
                self._dismiss(worker)
        if not schedule.has_work(self._now()):
            return any(worker.busy for worker in self._workers)
        vacancies = Counter(self.machine.devices) - Counter(worker.device for worker in self._workers)
        wanted = len(schedule.waiting) - sum(not worker.ready for worker in self._workers)
        for device in list(vacancies.elements())[: max(wanted, 0)]:
            self._workers.append(Worker(self._inbox, device, self.machine.threads, self._setup, len(self._workers)))
        return True

    def _listen(self, seconds: float) -> list[tuple[Worker, Message]]:
        try:
            first = self._inbox.get(timeout=seconds)
        except Empty:
            return []
        return [first, *(self._inbox.get() for _ in range(self._inbox.qsize()))]

    def _hear(self, worker: Worker, message: Message, schedule: Schedule) -> list[Finished]:
        if worker.busy and isinstance(message, Alive | Done):
            self._longest_silence = max(self._longest_silence, worker.silence)
        worker.silence = 0.0
        if message is None:
            worker.process.join(TICK_SECONDS)
            return self._fail(worker, Failure(Fault.DIED, f"exit code {worker.process.exitcode}"), schedule)
        if isinstance(message, Failure):
            return self._fail(worker, message, schedule)
        if isinstance(message, Alive):
            worker.method = message.stage
            if message.compiling and not self.compiled:
                self._begin_compiling(worker)
        if isinstance(message, Ready):
            self._stop_compiler()
            worker.ready, self._failed_starts[worker.device] = True, 0
            self.precisions[worker.device] = message.precision
            self.startup_seconds = self.startup_seconds or self._now()
        if isinstance(message, Done) and worker.busy:
            (job, order), worker.busy = worker.busy, None
            schedule.succeeded(order, sum(result.seconds for result in message.results))
            self.host_bytes = max(self.host_bytes, message.host_bytes)
            self.gpu_bytes = max(self.gpu_bytes, message.gpu_bytes)
            faults = tuple(map(str, job.failures))
            return [(job, [replace(result, faults=faults, error=job.error()) for result in message.results])]
        return []

    def _begin_compiling(self, worker: Worker) -> None:
        """A lone worker gets a spare core to compile the other methods, and then finds them in the cache."""
        self.compiled = True
        log.info("Compiling the kernels, which only the first run on a machine needs.")
        others = tuple(one for one in self._setup.methods if one.name != worker.method and not one.uses_gpu)
        if others and len(self._workers) == 1 < allotted_cores():
            self._compiler = Worker(self._inbox, "cpu", 1, Setup(others), 0)

    def _stop_compiler(self) -> None:
        if self._compiler:
            self._compiler.kill()
            self._dismissed.append(self._compiler)
            self._compiler = None

    def _patience(self, worker: Worker) -> float:
        if not worker.busy:
            return STARTING_PATIENCE_SECONDS
        return max(PATIENCE_SECONDS, 5 * self._longest_silence) * 4 ** worker.busy[0].count(Fault.HUNG)

    def _fail(self, worker: Worker, failure: Failure, schedule: Schedule) -> list[Finished]:
        busy, worker.busy, failure = worker.busy, None, failure._replace(stage=worker.method)
        # After most errors a process cannot use its GPU again, and only a new one has all the memory back.
        lost = failure.fault in (Fault.DIED, Fault.HUNG)
        if not busy or lost or (worker.device != "cpu" and failure.fault in (Fault.ERROR, Fault.MEMORY)):
            self._dismiss(worker)
        if not busy:
            for_good = not lost and worker.device not in self.precisions
            self._cannot_start(worker.device, failure, for_good, schedule)
            return []
        job, again = busy[0], schedule.retry(busy[0], failure)
        action = f"going on without the {failure.stage}" if failure.stage in job.without else "retrying"
        log.warning("Task %s on %s: %s; %s.", job.tasks[0].id, worker.device, failure, action if again else "giving up")
        return [] if again else [_given_up(job)]

    def _cannot_start(self, device: str, failure: Failure, for_good: bool, schedule: Schedule) -> None:
        if failure.fault is Fault.INPUT:
            raise InputError(failure.detail)
        methods = {method.name: method for method in self._setup.methods}
        if failure.stage and failure.stage not in methods:  # dropped already
            return
        self._failed_starts[device] += 1
        if device not in self.machine.devices or (not for_good and self._failed_starts[device] < START_ATTEMPTS):
            return
        method = methods.pop(failure.stage, None)
        if method and methods and not method.uses_gpu:  # no other device would do better
            self._setup, self._failed_starts[device] = self._setup._replace(methods=tuple(methods.values())), 0
            schedule.drop(method.name)
            self.notes.append(f"The {method.name} cannot start: {failure}. Going on without it.")
        else:
            self.machine = self.machine.without(device)
            note = f"A worker on {device} cannot start: {failure}."
            if not self.machine.devices:
                raise SolverError(" ".join([*self.notes, note]))
            self.notes.append(f"{note} Going on with {self.machine}.")
        log.warning("WARNING: %s", self.notes[-1])

    def _dismiss(self, worker: Worker) -> None:
        worker.kill()
        self._workers.remove(worker)
        dying = multiprocessing.active_children()
        self._dismissed = [other for other in (*self._dismissed, worker) if other.process in dying]

    def _now(self) -> float:
        return time.monotonic() - self._launched


def _given_up(job: Job) -> Finished:
    faults = tuple(map(str, job.failures))
    results = (TaskResult.unanswered(task, Status.FAILED, faults[-1]) for task in job.tasks)
    return job, [replace(result, faults=faults) for result in results]
