"""A worker process: load the methods once, then solve the tasks that the parent sends."""

import gc
import time
from collections.abc import Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection

from numba.core import event

from solver.methods.ensemble import run_methods
from solver.methods.interface import Assignment, Method, Watcher
from solver.solving.messages import Done, Order, Ready, Setup
from solver.solving.results import TaskResult
from solver.workers.faults import failure_of
from solver.workers.handle import Alive
from solver.workers.processes import peak_memory

ALIVE_SECONDS = 1.0


def serve(pipe: Connection, device: str, threads: int, setup: Setup, number: int) -> None:
    """Sends `Ready`, then `Done` for each `Order` received; or a `Failure` in the place of either."""
    heartbeat = _Heartbeat(pipe)
    with ExitStack() as stack:
        try:
            loaded = {}
            with event.install_listener("numba:compile", heartbeat):
                # Every other worker begins at the other end, and each then finds in the cache what the other compiled.
                for config in setup.methods[:: 1 if number % 2 else -1]:
                    heartbeat.turn_of(config.name)
                    loaded[config.name] = stack.enter_context(config.open(device, threads))
        except Exception as error:
            pipe.send(failure_of(error))
            return
        methods = [loaded[config.name] for config in setup.methods]
        gc.freeze()  # later collections need not walk through torch and numba
        pipe.send(Ready("".join(method.precision for method in methods)))
        while True:
            order = pipe.recv()
            try:
                results = attempt(methods, setup.seed, order, heartbeat)
                pipe.send(Done(results, peak_memory(), sum(method.gpu_bytes() for method in methods)))
            except Exception as error:
                pipe.send(failure_of(error))


def attempt(methods: Sequence[Method], seed: int, order: Order, watcher: Watcher) -> list[TaskResult]:
    chosen = [method for method in methods if method.name not in order.without]
    assignment = Assignment(order.tasks, order.allowance, seed, order.remedy, order.probe)
    return [TaskResult.of(findings) for findings in run_methods(chosen, assignment, watcher)]


class _Heartbeat(Watcher, event.Listener):
    """Tells the parent which method is at work, that it makes progress, and when numba begins to compile."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._method, self._last = pipe, "", time.monotonic()

    def turn_of(self, method: str) -> None:
        self._method = method
        self._send()

    def beat(self) -> None:
        if time.monotonic() - self._last >= ALIVE_SECONDS:
            self._send()

    def on_start(self, compilation: event.Event) -> None:
        self._send(compiling=True)

    def on_end(self, compilation: event.Event) -> None: ...

    def _send(self, compiling: bool = False) -> None:
        self._pipe.send(Alive(self._method, compiling))
        self._last = time.monotonic()
