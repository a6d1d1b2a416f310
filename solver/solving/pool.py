"""Listen to every crew's workers for as long as there are jobs and time, and keep watch on them."""

import logging
import time
from collections.abc import Generator, Sequence
from functools import partial
from queue import Empty, SimpleQueue

from solver.solving.crew import Crew, Finished, NoWorkersError, Worker
from solver.solving.messages import Done, Ready
from solver.solving.schedule import Job
from solver.workers.devices import allotted_cores
from solver.workers.faults import Failure, Fault
from solver.workers.handle import Alive

log = logging.getLogger(__name__)

type Message = Ready | Alive | Done | Failure | None  # None when the process has gone

WORKER = "solver.solving.worker:serve"
TICK_SECONDS = 0.2
PATIENCE_SECONDS = 30.0  # a worker silent for longer has hung, unless slow passes have been seen
STARTING_PATIENCE_SECONDS = 300.0
REAPING_SECONDS = 0.4
MOST_COMPILERS = 4  # processes among which the kernels are worth dividing
PROGRESS_SECONDS = 5.0  # between lines about compiling


class Pool:
    def __init__(self, crews: Sequence[Crew], launched: float) -> None:
        """The run depends on the first of `crews`. `launched` is when the budget began, by `time.monotonic`."""
        self.crews, self._launched = list(crews), launched
        self._inbox: SimpleQueue[tuple[Worker, Message]] = SimpleQueue()
        self._hire = partial(Worker, self._inbox, WORKER)
        self._longest_silence = 0.0
        self._compilers: list[Worker] = []  # beside the workers
        self._compiling: dict[str, float] = {}  # by method, when that was last reported
        self._functions = 0  # that have been compiled
        self._first_ready: float | None = None
        self._loading_seconds = 0.0
        self.worker_seconds = self.busy_seconds = 0.0
        self.host_bytes = self.gpu_bytes = 0  # the most that any worker has used

    @property
    def compiled(self) -> bool:
        return bool(self._compiling)

    @property
    def startup_seconds(self) -> float | None:
        """Until the first worker was ready, and for the first that went on to load further methods."""
        return self._first_ready and self._first_ready + self._loading_seconds

    @property
    def notes(self) -> list[str]:
        return [note for crew in self.crews for note in crew.notes]

    def work(self) -> Generator[list[Finished], None, None]:
        """Yields what has finished, if only an empty list, every TICK_SECONDS. No worker outlives the iterator."""
        end, before = self.crews[0].schedule.effort.waiting_seconds, self._now()
        try:
            while sum(crew.staff(self._now(), self._hire) for crew in self.crews) and (left := end - self._now()) > 0:
                messages = self._listen(min(TICK_SECONDS, left))
                waited, before = self._now() - before, self._now()
                for worker in self._workers():
                    self.worker_seconds += waited
                    worker.silence += min(waited, 5 * TICK_SECONDS)  # any more, and it was we who were stopped
                for worker, message in messages:
                    yield self._hear(worker, message)
                for worker in [worker for worker in self._workers() if worker.silence > self._patience(worker)]:
                    yield self._hear(worker, Failure(Fault.HUNG, f"silent for {worker.silence:.0f} s"))
                yield []
            yield [finished for crew in self.crews for finished in crew.give_up()]
        finally:
            for worker, crew in self._workers().items():
                crew.dismiss(worker)
            for worker in self._compilers:
                worker.kill()
            reaped_by = time.monotonic() + REAPING_SECONDS
            for worker in [*self._compilers, *(worker for crew in self.crews for worker in crew.dismissed)]:
                worker.process.join(max(reaped_by - time.monotonic(), 0))

    def cancel(self, job: Job) -> None:
        for crew in self.crews:
            crew.cancel(job)

    def _workers(self) -> dict[Worker, Crew]:
        return {worker: crew for crew in self.crews for worker in crew.workers}

    def _listen(self, seconds: float) -> list[tuple[Worker, Message]]:
        try:
            first = self._inbox.get(timeout=seconds)
        except Empty:
            return []
        return [first, *(self._inbox.get() for _ in range(self._inbox.qsize()))]

    def _hear(self, worker: Worker, message: Message) -> list[Finished]:
        crew = self._workers().get(worker)
        if isinstance(message, Alive):
            worker.method = message.stage
            if message.compiling:
                self._note_compiling(worker)
        elif worker in self._compilers:
            worker.kill()
        if not crew:
            return []
        if worker.busy and isinstance(message, Alive | Done):
            self._longest_silence = max(self._longest_silence, worker.silence)
        worker.silence = 0.0
        if message is None:
            worker.process.join(TICK_SECONDS)
            return self._fail(crew, worker, Failure(Fault.DIED, f"exit code {worker.process.exitcode}"))
        if isinstance(message, Failure):
            return self._fail(crew, worker, message)
        if isinstance(message, Ready):
            crew.started(worker, message)
            self._first_ready = self._first_ready or self._now()
            if worker.loading_since and not self._loading_seconds:
                self._loading_seconds = self._now() - worker.loading_since
        if isinstance(message, Done):
            self.busy_seconds += sum(result.seconds for result in message.results)
            self.host_bytes = max(self.host_bytes, message.host_bytes)
            self.gpu_bytes = max(self.gpu_bytes, message.gpu_bytes)
            return [crew.finish(worker, message, self._now())]
        return []

    def _fail(self, crew: Crew, worker: Worker, failure: Failure) -> list[Finished]:
        main, was_on_gpu = self.crews[0], self.crews[0].machine.on_gpu
        try:
            finished = crew.fail(worker, failure)
        except NoWorkersError as error:
            if crew is main:
                raise
            crew.note(f"{error.last_reason} Going on with the GPUs alone.")
            self._disband(crew)
            return []
        if was_on_gpu and not main.machine.on_gpu:  # it takes over the cores, and with them the other crews' methods
            for other in self.crews[1:]:
                theirs = tuple(method for method in other.setup.methods if method not in main.setup.methods)
                main.setup = main.setup._replace(methods=theirs + main.setup.methods)
                main.schedule.methods = main.setup.methods
                self._disband(other)
        return finished

    def _disband(self, crew: Crew) -> None:
        for job in crew.unfinished():
            crew.cancel(job)
        for worker in list(crew.workers):
            crew.dismiss(worker)

    def _note_compiling(self, worker: Worker) -> None:
        """Cores that have no worker help with the kernels, which the workers then find in the cache."""
        name, now = worker.method, self._now()
        self._functions += 1
        if name not in self._compiling:
            self._compiling[name] = now
            log.info(f"Compiling the {name}'s kernels, which only the first run on a machine needs.")
            if worker.device == "cpu" and not worker.busy:
                spare = min(allotted_cores(), MOST_COMPILERS) - len(self._workers())
                setup = worker.setup._replace(methods=tuple(one for one in worker.setup.methods if one.name == name))
                self._compilers += [self._hire("cpu", worker.threads, setup) for _ in range(spare)]
        elif now - self._compiling[name] >= PROGRESS_SECONDS:
            self._compiling[name] = now
            log.info(f"Still compiling the {name}: {self._functions} functions so far, {now:.0f} s from launch.")

    def _patience(self, worker: Worker) -> float:
        if not worker.busy:
            return STARTING_PATIENCE_SECONDS
        return max(PATIENCE_SECONDS, 5 * self._longest_silence) * 4 ** worker.busy[0].count(Fault.HUNG)

    def _now(self) -> float:
        return time.monotonic() - self._launched
