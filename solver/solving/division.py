"""Divide a request's work among a machine's workers."""

import math
from collections.abc import Sequence
from dataclasses import replace

from solver.arc.tasks import Task
from solver.methods.interface import MethodConfig
from solver.solving.crew import Crew
from solver.solving.effort import DEFAULT_SECONDS_PER_TASK, Effort
from solver.solving.messages import Setup
from solver.solving.request import Request
from solver.solving.schedule import Job, Schedule
from solver.workers.devices import MAX_WORKERS, Machine, parse_devices
from solver.workers.ranks import Rank


def choose_machine(request: Request, tasks: int, seconds: float = math.inf, rank: Rank | None = None) -> Machine:
    """With a worker for each job at most, unless further ones can repeat runs."""
    machine = request.machine(1 if request.joint else MAX_WORKERS if _repeats(request) else tasks, seconds, rank)
    has_search = any(not method.uses_gpu for method in request.methods)
    trains_beside = _repeats(request) and "cpu" in parse_devices(request.devices, request.workers)
    return replace(machine, beside=min(machine.beside, tasks if has_search else MAX_WORKERS * trains_beside))


def divide(request: Request, tasks: Sequence[Task], machine: Machine) -> list[Crew]:
    """The crew on the machine's devices, and any on the cores beside its GPUs.

    That one has the methods which need no GPU or, if there are none, makes further runs of the others.
    """
    costs = request.costs(tasks, machine.on_gpu).tolist()
    singly = [Job([task], cost) for task, cost in zip(tasks, costs, strict=True)]
    plain = tuple(method for method in request.methods if not method.uses_gpu and machine.beside)
    methods = tuple(method for method in request.methods if method not in plain)

    def repeats(first: int, count: int, without: tuple[str, ...] = ()) -> list[Job]:
        rounds = (divmod(number, len(tasks)) for number in range(count))
        return [Job([tasks[at]], costs[at], without=without, repeat=first + done) for done, at in rounds]

    def crew(own: tuple[MethodConfig, ...], place: Machine, jobs: Sequence[Job], effort: Effort) -> Crew:
        return Crew(Setup(own, request.seed), place, Schedule(jobs, effort, own))

    jobs = [Job(tasks)] if request.joint else [Job(job.tasks, job.cost) for job in singly]
    if _repeats(request):
        jobs += repeats(1, len(machine.devices) - len(jobs), tuple(method.name for method in methods[:-1]))
    crews = [crew(methods, machine, jobs, request.effort)]
    if machine.beside:
        theirs = singly if plain else repeats(MAX_WORKERS, max(len(tasks), machine.beside))
        effort = _keeping_up(request.effort, machine.beside / min(len(machine.devices), len(tasks)))
        crews.append(crew(plain or methods, Machine(["cpu"] * machine.beside), theirs, effort))
    return crews


def _repeats(request: Request) -> bool:
    """Whether a spare worker makes a further run on a task. By steps none does, lest the answers depend on it."""
    effort, method = request.effort, request.methods[-1]
    timed = effort.steps is None and (effort.seconds_per_task or math.inf) >= method.shortest_seconds
    return timed and method.gains_from_runs and not request.joint


def _keeping_up(effort: Effort, workers_per_gpu: float) -> Effort:
    """Too few workers beside the GPUs spend less on each task, so that the run does not wait for them."""
    if effort.budget is not None or effort.steps is not None:
        return effort
    return Effort(seconds_per_task=(effort.seconds_per_task or DEFAULT_SECONDS_PER_TASK) * min(workers_per_gpu, 1))
