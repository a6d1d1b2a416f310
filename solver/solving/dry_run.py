"""The dry run: time a few tasks on the real workers, and work out what the whole run would do."""

import heapq
import logging
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from solver.arc.errors import SolverError
from solver.methods.ensemble import allot
from solver.methods.interface import Forecast, Forecaster, MethodConfig
from solver.solving.crew import Crew
from solver.solving.division import choose_machine, divide
from solver.solving.effort import Effort, format_duration
from solver.solving.messages import Order
from solver.solving.pool import Pool
from solver.solving.request import Request
from solver.solving.results import TaskResult
from solver.solving.schedule import Job, Probe, Schedule
from solver.workers.devices import Machine

log = logging.getLogger(__name__)

PROBES_PER_WORKER, MOST_PROBES = 4, 64  # for each part of each method

type Forecasters = dict[tuple[str, bool], Forecaster]  # by method, and whether it runs on a GPU


def dry_run(request: Request, launched: float) -> str:
    """The plan, as lines of text."""
    machine = choose_machine(request, len(request.tasks))
    log.info(f"Timing {replace(machine, beside=0)} on a few of the tasks.")
    preparation = time.monotonic() - launched
    # The first worker may have to compile the kernels, which the real run will not.
    rehearsal = Job(request.tasks[:1], probe=Probe(0, 1e-9), without=_others(request, request.methods[-1]))
    with suppress(SolverError):  # what is wrong with it shows again below
        _try_out(request, replace(machine, devices=machine.devices[:1]), [rehearsal], launched)
    pool, forecasters = _measure(request, machine, time.monotonic() - preparation)
    machine, startup, precisions = pool.crews[0].machine, pool.startup_seconds or 0.0, pool.crews[0].precisions

    by_task: dict[str, np.ndarray] = {}
    ends = [_simulate(crew, forecasters, startup, by_task) for crew in divide(request, request.tasks, machine)]
    planned, workers = list(by_task.values()), len(machine.devices) + machine.beside
    total, skipped = min(max(ends), request.effort.budget or np.inf), len(request.tasks) - len(planned)
    devices = (device + f" in {precision}" * bool(precision) for device, precision in sorted(precisions.items()))
    lines = [
        f"Tasks: {len(planned)}" + f", and {skipped} that the budget does not reach" * bool(skipped),
        f"Methods: {', '.join(method.name for method in request.methods)}",
        f"Devices: {', '.join(devices)}",
        f"Workers: {len(machine.devices)}, with {machine.threads} thread{'s' * (machine.threads > 1)} each"
        + f", and {machine.beside} on the cores beside the GPUs" * bool(machine.beside),
        f"Start-up: {startup:.1f} s",
    ]
    if planned:
        seconds, steps, views, search_seconds = np.transpose(planned)
        lines.append(f"Seconds per task: {_spread(seconds, '.1f')}")
        if search_seconds.any():
            lines.append(f"Seconds of search per task: {_spread(search_seconds, '.1f')}")
        if any(method.trains for method in request.methods):
            lines += [f"Steps per task: {_spread(steps, '.0f')}", f"Views per test input: {_spread(views, '.0f')}"]
    memory = f"{pool.host_bytes / 2**30:.2f} GiB a worker, {workers * pool.host_bytes / 2**30:.2f} GiB in all"
    on_gpu = f"; {pool.gpu_bytes / 2**30:.2f} GiB a worker on its GPU" * bool(pool.gpu_bytes)
    lines.append(f"Memory: {memory if pool.host_bytes else 'unknown'}{on_gpu}")
    lines.append(f"Total time: {total:.0f} s" + f" ({format_duration(total)})" * int(total >= 100))
    return "\n".join(lines + pool.notes)


def _spread(values: np.ndarray, form: str) -> str:
    return f"{min(values):{form}} to {max(values):{form}}, median {np.median(values):{form}}"


def _simulate(crew: Crew, forecasters: Forecasters, startup: float, by_task: dict[str, np.ndarray]) -> float:
    """Adds what the crew would spend on each task to `by_task`, and gives the time at which it would end."""
    schedule, device, free_at = crew.schedule, crew.machine.devices[0], [startup] * len(crew.machine.devices)
    while schedule.has_work(free_at[0]):
        job, order = schedule.take(free_at[0], device, free_at[1:])
        own = [forecasters[method.name, crew.machine.on_gpu and method.uses_gpu] for method in schedule.methods_of(job)]
        forecast, tasks = _forecast(own, order), len(job.tasks)
        heapq.heapreplace(free_at, free_at[0] + forecast.seconds)
        for task in job.tasks:
            by_task[task.id] = by_task.get(task.id, 0) + np.divide(forecast, Forecast(tasks, tasks, 1, tasks))
    return max(free_at)


def _forecast(forecasters: Sequence[Forecaster], order: Order) -> Forecast:
    total = Forecast(0.0)
    for turn, forecaster in enumerate(forecasters):
        if allowance := allot(order.allowance, len(order.tasks), turn, len(forecasters), total.seconds):
            total = Forecast(*np.add(total, forecaster(order.tasks, allowance)))
    return total


def _measure(request: Request, machine: Machine, launched: float) -> tuple[Pool, Forecasters]:
    """Every worker is kept busy, as in the real run, on tasks from the dearest to the cheapest."""
    by_cost = np.argsort(request.costs(request.tasks, machine.on_gpu), kind="stable")
    count = min(PROBES_PER_WORKER * len(machine.devices), MOST_PROBES)
    sample = [request.tasks[by_cost[place]] for place in np.linspace(len(by_cost) - 1, 0, count).round().astype(int)]
    probes = {
        method: [
            [Job([task], probe=Probe(*part), without=_others(request, method)) for task in sample]
            for part in enumerate(method.probe_seconds())
        ]
        for method in request.methods
    }
    jobs = [job for parts in probes.values() for part in parts for job in part]
    rehearsal = [replace(job, failures=[]) for job in jobs if machine.on_gpu]  # which pays for the CUDA graphs
    pool, results = _try_out(request, machine, rehearsal + jobs, launched)
    machine = pool.crews[0].machine

    forecasters = {}
    for method, parts in probes.items():
        for part in parts:
            if not any(results[job].answered for job in part):
                raise SolverError(f"the {method.name} failed on every task that was tried: {results[part[0]].error}")
        timings = [[(job.tasks[0], results[job].work) for job in part] for part in parts]
        forecasters[method.name, machine.on_gpu and method.uses_gpu] = method.forecaster(timings, machine.on_gpu)
    if machine.beside and all(method.uses_gpu for method in request.methods):
        forecasters |= _measure(request, Machine(["cpu"] * machine.beside), launched)[1]
    return pool, forecasters


def _others(request: Request, method: MethodConfig) -> tuple[str, ...]:
    return tuple(other.name for other in request.methods if other is not method)


def _try_out(
    request: Request, machine: Machine, probes: Sequence[Job], launched: float
) -> tuple[Pool, dict[Job, TaskResult]]:
    pool = Pool([Crew(request.setup, machine, Schedule(probes, Effort(), request.methods))], launched)
    with closing(pool.work()) as batches:
        return pool, {finished.job: finished.results[0] for batch in batches for finished in batch}
