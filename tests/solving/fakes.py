"""A worker with no torch. It answers each test input with itself, and does what a task's id or its device says."""

import os
import signal
import time

from solver.arc.submission import Candidate
from solver.solving.messages import Alive, Done, Failure, Fault, Ready
from solver.solving.results import Status, TaskResult

STEP_SECONDS, VIEW_SECONDS = 0.1, 0.002  # what it claims to have taken


def serve(pipe, device, threads, setup):
    if device == "cuda:1":
        pipe.send(Failure(Fault.ERROR, "no kernel image"))
    if device == "cuda:2":
        os._exit(3)
    pipe.send(Ready("float32"))
    while True:
        order = pipe.recv()
        pipe.send(obey(pipe, order, setup) or answer(order, device))


def obey(pipe, order, setup):
    name = order.tasks[0].id
    if name == "poison":
        os._exit(9)
    if name == "frozen" and not (marker := setup.weights[0].with_suffix(".frozen")).exists():
        marker.touch()
        signal.raise_signal(signal.SIGSTOP)
    if name == "endless":
        time.sleep(1000)
    for _ in range(15 * (name == "slow")):
        time.sleep(0.1)
        pipe.send(Alive())
    if name.startswith("large") and order.remedy.halvings < 2:
        return Failure(Fault.MEMORY, "no room")
    if name == "overflow" and not order.remedy.float32:
        return Failure(Fault.NON_FINITE, "the loss is not finite")
    return Failure(Fault.ERROR, "IndexError") if name == "buggy" else None


def answer(order, device):
    steps = 20 if order.allowance.steps is None else order.allowance.steps
    times = {"seconds": steps * STEP_SECONDS + 50 * VIEW_SECONDS, "predict_seconds": 50 * VIEW_SECONDS}
    status = Status.TRAINED if steps else Status.UNTRAINED
    candidates = ([[Candidate(grid, 1.0)] for grid in task.test_inputs] for task in order.tasks)
    return Done([TaskResult(status, found, steps, 50, **times) for found in candidates], 2**29, 0)
