"""The parent's handle on a worker process that takes one order at a time."""

import threading
from queue import SimpleQueue
from typing import Any, NamedTuple

from solver.workers.processes import start_child

type Inbox = SimpleQueue[Any]


class Alive(NamedTuple):
    """A worker's sign of progress. After any other message, it waits for an order."""

    stage: str = ""
    compiling: bool = False


class Handle:
    """A thread does the talking, so that a process which freezes in mid-message cannot hold up the parent."""

    def __init__(self, inbox: Inbox, target: str, *args: Any) -> None:
        """`inbox` gets this handle with each message, and with None when the process has gone."""
        self.process, self._pipe = start_child(target, *args)
        self._inbox = inbox
        self._orders: SimpleQueue[object | None] = SimpleQueue()
        threading.Thread(target=self._talk, daemon=True).start()

    def send(self, order: object) -> None:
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
