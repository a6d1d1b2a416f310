"""Workers that share one schedule: keep them on their devices, give them orders, and replace those that fail."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from solver.arc.errors import InputError, SolverError
from solver.solving.messages import Done, Order, Ready, Setup
from solver.solving.results import Status, TaskResult
from solver.solving.schedule import Job, Schedule
from solver.workers.devices import Machine
from solver.workers.faults import Failure, Fault
from solver.workers.handle import Handle, Inbox

log = logging.getLogger(__name__)

START_ATTEMPTS = 3  # in a row, on one device


class Finished(NamedTuple):
    job: Job
    results: list[TaskResult]  # of one order, for each of the job's tasks
    may_settle: bool = False


class Worker(Handle):
    def __init__(self, inbox: Inbox, target: str, device: str, threads: int, setup: Setup) -> None:
        self.device, self.threads = device, threads
        self.setup, self.ready = setup, False  # what it has loaded, or is loading
        self.busy: tuple[Job, Order] | None = None
        self.method = ""  # that it is loading or running
        self.free_at = 0.0  # seconds from launch, as far as that is known
        self.loading_since: float | None = None  # likewise, of the methods after its first
        self.silence = 0.0  # seconds since its last message
        super().__init__(inbox, target, device, threads, setup)

    def load(self, setup: Setup, now: float) -> None:
        self.setup, self.ready, self.loading_since, self.silence = setup, False, now, 0.0
        self.send(setup)

    def give(self, job: Job, order: Order, now: float) -> None:
        self.busy, self.method = (job, order), ""
        self.free_at, self.silence = now + (order.allowance.seconds or 0), 0.0
        self.send(order)


class Crew:
    """A worker starts with the first method, and loads the others when a job needs them."""

    def __init__(self, setup: Setup, machine: Machine, schedule: Schedule) -> None:
        self.setup, self.machine, self.schedule = setup, machine, schedule
        self.workers: list[Worker] = []
        self.dismissed: list[Worker] = []
        self.precisions: dict[str, str] = {}  # by device, once a worker has started there
        self.notes: list[str] = []  # on devices and methods that were dropped or stepped down
        self._steps_down: Counter[str] = Counter()  # by device, like the next
        self._failed_starts: Counter[str] = Counter()

    def staff(self, now: float, hire: Callable[[str, int, Setup], Worker]) -> bool:
        """Give idle workers work or dismiss them, and fill vacancies. False when nobody has anything to do."""
        schedule = self.schedule
        for worker in [worker for worker in self.workers if worker.ready and not worker.busy]:
            if not schedule.has_work(now):
                self.dismiss(worker)
            elif schedule.can_begin(worker.setup.names):
                others = [other.free_at for other in self.workers if other is not worker]
                worker.give(*schedule.take(now, worker.device, others, worker.setup.names), now)
            else:
                worker.load(self._setup_on(worker.device), now)
        if not schedule.has_work(now):
            return any(worker.busy for worker in self.workers)
        vacancies = Counter(self.machine.devices) - Counter(worker.device for worker in self.workers)
        wanted = len(schedule.waiting) - sum(not worker.ready for worker in self.workers)
        for device in list(vacancies.elements())[: max(wanted, 0)]:
            first = self.setup._replace(methods=self._setup_on(device).methods[:1])
            self.workers.append(hire(device, self.machine.threads, first))
        return True

    def started(self, worker: Worker, ready: Ready) -> None:
        worker.ready = True
        if worker.setup.names == self.setup.names:
            self.precisions[worker.device], self._failed_starts[worker.device] = ready.precision, 0

    def finish(self, worker: Worker, done: Done, now: float) -> Finished:
        assert worker.busy
        (job, order), worker.busy = worker.busy, None
        self.schedule.succeeded(job, order, done.results, now)
        return Finished(job, done.results, order.allowance.may_settle)

    def fail(self, worker: Worker, failure: Failure) -> list[Finished]:
        busy, worker.busy, failure = worker.busy, None, failure._replace(stage=worker.method)
        # After most errors a process cannot use its GPU again, and only a new one has all the memory back.
        lost, on_gpu = failure.fault in (Fault.DIED, Fault.HUNG), worker.device != "cpu"
        if not busy or lost or (on_gpu and failure.fault in (Fault.ERROR, Fault.MEMORY, Fault.GRAPH)):
            self.dismiss(worker)
        if not busy:
            self._cannot_start(worker, failure, worker.device not in self.precisions and (on_gpu or not lost))
            return []
        if failure.fault is Fault.GRAPH and self._is_current(worker):
            self._step_down(worker.device, f"A task on {worker.device} failed: {failure}.")
        job, again = busy[0], self.schedule.retry(busy[0], failure)
        action = f"going on without the {failure.stage}" if failure.stage in job.without else "retrying"
        log.warning("Task %s on %s: %s; %s.", job.tasks[0].id, worker.device, failure, action if again else "giving up")
        return [] if again else [_given_up(job)]

    def cancel(self, job: Job) -> None:
        self.schedule.cancel(job)
        for worker in [worker for worker in self.workers if worker.busy and worker.busy[0] is job]:
            self.dismiss(worker)

    def unfinished(self) -> list[Job]:
        return [*self.schedule.waiting, *(worker.busy[0] for worker in self.workers if worker.busy)]

    def give_up(self) -> list[Finished]:
        """At the end of the time, the jobs that have only had failures."""
        return [_given_up(job) for job in self.unfinished() if job.failures]

    def dismiss(self, worker: Worker) -> None:
        worker.kill()
        self.workers.remove(worker)
        self.dismissed = [other for other in (*self.dismissed, worker) if other.process.is_alive()]

    def note(self, text: str) -> None:
        self.notes.append(text)
        log.warning("WARNING: %s", text)

    def _setup_on(self, device: str) -> Setup:
        steps = self._steps_down[device]
        return self.setup._replace(methods=tuple(method.stepped_down(steps) for method in self.setup.methods))

    def _is_current(self, worker: Worker) -> bool:
        """False if, since it started, one of its methods was dropped or its device stepped down."""
        return all(method in self._setup_on(worker.device).methods for method in worker.setup.methods)

    def _step_down(self, device: str, reason: str) -> bool:
        ways = self.setup.methods[-1].steps_down[self._steps_down[device] :] if device != "cpu" else ()
        if ways:
            self._steps_down[device] += 1
            self.note(f"{reason} Going on there {ways[0]}.")
        return bool(ways)

    def _cannot_start(self, worker: Worker, failure: Failure, for_good: bool) -> None:
        device, methods = worker.device, {method.name: method for method in self.setup.methods}
        if failure.fault is Fault.INPUT:
            raise InputError(failure.detail)
        if device not in self.machine.devices or not self._is_current(worker):
            return
        self._failed_starts[device] += 1
        if not for_good and self._failed_starts[device] < START_ATTEMPTS:
            return
        method, reason = methods.pop(failure.stage, None), f"A worker on {device} cannot start: {failure}."
        if method and methods and not method.uses_gpu:  # no other device would do better
            self.setup, self._failed_starts[device] = self.setup._replace(methods=tuple(methods.values())), 0
            self.schedule.methods = self.setup.methods
            self.note(f"The {method.name} cannot start: {failure}. Going on without it.")
        elif not self._step_down(device, reason):
            self.machine = self.machine.without(device)
            if not self.machine.devices:
                raise NoWorkersError(" ".join([*self.notes, reason]), reason)
            self.note(f"{reason} Going on with {self.machine}.")


class NoWorkersError(SolverError):
    def __init__(self, message: str, last_reason: str) -> None:
        super().__init__(message)
        self.last_reason = last_reason


def _given_up(job: Job) -> Finished:
    job.is_over, last = True, job.failures[-1]
    job.given_up.append(last)
    return Finished(job, [TaskResult.unanswered(task, Status.FAILED, str(last)) for task in job.tasks])
