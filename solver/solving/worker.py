"""A worker process: load each method once, and solve the tasks that the parent sends."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection

from numba.core import event

from solver.learning.errors import GraphError
from solver.methods.ensemble import run_methods
from solver.methods.interface import Assignment, Method, Watcher
from solver.solving.messages import Done, Order, Ready, Setup
from solver.solving.results import TaskResult
from solver.workers.faults import Failure, Fault, failure_of
from solver.workers.handle import Alive
from solver.workers.processes import peak_memory

ALIVE_SECONDS = 1.0


def serve(pipe: Connection, device: str, threads: int, setup: Setup) -> None:
    """Sends `Ready` for this and each further `Setup`, and `Done` for each `Order`; or a `Failure` in their place."""
    heartbeat, loaded = _Heartbeat(pipe), dict[str, Method]()
    message: Setup | Order = setup
    with ExitStack() as stack:
        while True:
            try:
                if isinstance(message, Setup):
                    for config in [config for config in message.methods if config.name not in loaded]:
                        heartbeat.turn_of(config.name)
                        with _loading(heartbeat):
                            loaded[config.name] = stack.enter_context(config.open(device, threads))
                    pipe.send(Ready("".join(method.precision for method in loaded.values())))
                else:
                    results = attempt(list(loaded.values()), setup.seed, message, heartbeat)
                    pipe.send(Done(results, peak_memory(), sum(method.gpu_bytes() for method in loaded.values())))
            except Exception as error:
                pipe.send(Failure(Fault.GRAPH, str(error)) if isinstance(error, GraphError) else failure_of(error))
            message = pipe.recv()


@contextmanager
def _loading(listener: event.Listener) -> Iterator[None]:
    """Importing and compiling make millions of objects that stay, so garbage is collected just once, at the end."""
    gc.disable()
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()


def attempt(methods: Sequence[Method], seed: int, order: Order, watcher: Watcher) -> list[TaskResult]:
    chosen = [method for method in methods if method.name not in order.without]
    seed += order.repeat << 64
    assignment = Assignment(order.tasks, order.allowance, seed, order.remedy, order.probe, order.earlier, order.reached)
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
