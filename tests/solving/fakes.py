"""A worker that only pretends. It answers each test input with itself, and does what a task's id or its device says."""

import os
import signal
import time

from solver.arc.submission import Candidate, Origin
from solver.methods import mixing
from solver.methods.ensemble import allot
from solver.methods.interface import Findings, Work
from solver.solving.messages import Done, Ready, Setup
from solver.solving.results import TaskResult
from solver.workers.faults import Failure, Fault
from solver.workers.handle import Alive

STEP_SECONDS, VIEW_SECONDS, WORK_SECONDS = 0.1, 0.002, 0.003  # what it claims to have taken
NO_SEARCH, COMPILING, COMPILING_NETWORK = 13, 14, 15  # seeds with which a method cannot start, or compiles for ever


def serve(pipe, device, threads, setup):
    message = setup
    while True:
        if isinstance(message, Setup):
            pipe.send(load(pipe, device, setup := message) or Ready("float32"))
        else:
            names = [name for name in setup.names if name not in message.without]
            failures = (obey(pipe, message, setup, name) for name in names)
            pipe.send(next(filter(None, failures), None) or answer(message, names))
        message = pipe.recv()


def load(pipe, device, setup):
    last = setup.methods[-1]
    pipe.send(Alive(last.name))
    if device == "cuda:1" or (device == "cuda:3" and not last.float32):
        return Failure(Fault.ERROR, "no kernel image")
    if device == "cuda:2":
        os._exit(3)
    if setup.seed == NO_SEARCH and last.name == "search":
        return Failure(Fault.ERROR, "TypingError")
    if (setup.seed, last.name) in [(COMPILING, "search"), (COMPILING_NETWORK, "network")]:
        pipe.send(Alive(last.name, compiling=True))
        time.sleep(1000)
    return None


def serve_unluckily(pipe, device, threads, setup):
    """A real worker, with the faults that the folder of its weights lists."""
    from tools import faults

    os.environ[faults.FOLDER] = str(setup.methods[-1].weights[0].parent)
    faults.serve(pipe, device, threads, setup)


def obey(pipe, order, setup, method):
    name = order.tasks[0].id
    pipe.send(Alive(method))
    if name in ("poison", f"poison for the {method}"):
        os._exit(9)
    if name == "frozen" and not list((folder := setup.methods[-1].weights[0].parent).glob("fired.*")):
        (folder / "fired.frozen").touch()
        signal.raise_signal(signal.SIGSTOP)
    if name == "unrecordable" and setup.methods[-1].graphs:
        return Failure(Fault.GRAPH, "capture invalidated")
    if name == "endless" or (name.startswith("sure") and order.repeat):
        time.sleep(1000)
    for _ in range(15 * (name == "slow")):
        time.sleep(0.05)
        pipe.send(Alive(method))
    if name.startswith("large") and order.remedy.halvings < 2:
        return Failure(Fault.MEMORY, "no room")
    if name == "overflow" and not order.remedy.float32:
        return Failure(Fault.NON_FINITE, "the loss is not finite")
    return Failure(Fault.ERROR, "IndexError") if name == "buggy" else None


def answer(order, names):
    """The second attempt tells the steps. A network with under a second takes none."""
    steps, seconds = order.allowance.steps, order.allowance.seconds
    work = Work()
    if "search" in names:
        amount = 100 if steps is None else steps * mixing.WORK_PER_STEP
        work = Work(seconds=amount * WORK_SECONDS, search_seconds=amount * WORK_SECONDS, search_work=amount)
    if "network" in names and allot(order.allowance, 1, len(names) - 1, len(names), mixing.SEARCH_ALONE_SECONDS):
        steps = 20 * (seconds >= 1 or order.probe is not None) if steps is None else steps
        taken = work.seconds + steps * STEP_SECONDS + 50 * VIEW_SECONDS
        work = work._replace(steps=steps, views=50, seconds=taken, predict_seconds=50 * VIEW_SECONDS)
    origins = tuple(Origin(name, 0.5) for name in names)
    found = (
        [[Candidate(grid, 0.5, origins), Candidate(grid[:1] * 0 + work.steps % 7, 0.5)] for grid in task.test_inputs]
        for task in order.tasks
    )
    return Done([TaskResult.of(Findings(candidates, work)) for candidates in found], 2**29, 0)
