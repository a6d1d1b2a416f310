"""The parent's handle on one worker process."""

import threading
from queue import SimpleQueue
from typing import TypeAlias

from solver.solving.messages import Alive, Done, Failure, Order, Ready
from solver.solving.schedule import Job
from solver.solving.setup import Setup
from solver.workers.processes import start_child

WORKER = "solver.solving.worker:serve"

Message: TypeAlias = Ready | Alive | Done | Failure | None  # None when the process has gone


class Worker:
    """A thread does the talking, so that a process which freezes in mid-message cannot hold up the parent."""

    def __init__(self, device: str, threads: int, setup: Setup, inbox: "SimpleQueue[tuple[Worker, Message]]") -> None:
        self.device = device
        self.ready = False
        self.busy: tuple[Job, Order] | None = None
        self.free_at = 0.0  # seconds from launch, as far as that is known
        self.silence = 0.0  # seconds since its last message
        self.process, self._pipe = start_child(WORKER, device, threads, setup)
        self._inbox = inbox
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        threading.Thread(target=self._talk, daemon=True).start()

    def give(self, job: Job, order: Order, now: float) -> None:
        self.busy, self.free_at, self.silence = (job, order), now + (order.allowance.seconds or 0), 0.0
        self._orders.put(order)

    def kill(self) -> None:
        self.process.kill()
        self._orders.put(None)

    def _talk(self) -> None:
        try:
            while True:
                message = self._pipe.recv()
                self._inbox.put((self, message))
                if not isinstance(message, Alive):
                    if (order := self._orders.get()) is None:
                        return
                    self._pipe.send(order)
        except (EOFError, OSError):
            self._inbox.put((self, None))
        finally:
            self._pipe.close()
