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
from solver.solving.effort import Effort, format_duration
from solver.solving.messages import Order
from solver.solving.pool import Pool
from solver.solving.request import Request
from solver.solving.results import TaskResult
from solver.solving.schedule import Job, Probe, Schedule

log = logging.getLogger(__name__)

PROBES_PER_WORKER, MOST_PROBES = 4, 64  # for each part of each method


def dry_run(request: Request, launched: float) -> str:
    """The plan, as lines of text."""
    machine = request.machine(1 if request.joint else len(request.tasks))
    log.info(f"Timing {machine} on a few of the tasks.")
    preparation = time.monotonic() - launched
    # The first workers may have to compile the kernels, which the real run will not.
    rehearsal = Pool(request.setup, replace(machine, devices=machine.devices[:1]), launched)
    with suppress(SolverError):  # what is wrong with it shows again below
        _results(
            rehearsal, [Job(request.tasks[:1], probe=Probe(0, 1e-9), without=_others(request, request.methods[0]))]
        )
    pool = Pool(request.setup, machine, time.monotonic() - preparation)
    forecasters = _measure(request, pool)
    machine, startup = pool.machine, pool.startup_seconds or 0.0

    schedule, free_at = request.schedule(request.tasks, machine.on_gpu), [startup] * len(machine.devices)
    planned: list[np.ndarray] = []
    while schedule.has_work(free_at[0]):
        job, order = schedule.take(free_at[0], machine.devices[0], free_at[1:])
        forecast, tasks = _forecast(forecasters, order), len(job.tasks)
        heapq.heapreplace(free_at, free_at[0] + forecast.seconds)
        planned += [np.divide(forecast, Forecast(tasks, tasks, 1, tasks))] * tasks

    total, skipped = min(max(free_at), request.effort.budget or np.inf), len(request.tasks) - len(planned)
    devices = (device + f" in {precision}" * bool(precision) for device, precision in sorted(pool.precisions.items()))
    lines = [
        f"Tasks: {len(planned)}" + f", and {skipped} that the budget does not reach" * bool(skipped),
        f"Methods: {', '.join(method.name for method in request.methods)}",
        f"Devices: {', '.join(devices)}",
        f"Workers: {len(machine.devices)}, with {machine.threads} thread{'s' * (machine.threads > 1)} each",
        f"Start-up: {startup:.1f} s",
    ]
    if planned:
        seconds, steps, views, search_seconds = np.transpose(planned)
        lines.append(f"Seconds per task: {_spread(seconds, '.1f')}")
        if search_seconds.any():
            lines.append(f"Seconds of search per task: {_spread(search_seconds, '.1f')}")
        if any(method.trains for method in request.methods):
            lines += [f"Steps per task: {_spread(steps, '.0f')}", f"Views per test input: {_spread(views, '.0f')}"]
    memory = (
        f"{pool.host_bytes / 2**30:.2f} GiB a worker, {len(machine.devices) * pool.host_bytes / 2**30:.2f} GiB in all"
    )
    on_gpu = f"; {pool.gpu_bytes / 2**30:.2f} GiB a worker on its GPU" * bool(pool.gpu_bytes)
    lines.append(f"Memory: {memory if pool.host_bytes else 'unknown'}{on_gpu}")
    lines.append(f"Total time: {total:.0f} s" + f" ({format_duration(total)})" * int(total >= 100))
    return "\n".join(lines + pool.notes)


def _spread(values: np.ndarray, form: str) -> str:
    return f"{min(values):{form}} to {max(values):{form}}, median {np.median(values):{form}}"


def _forecast(forecasters: Sequence[Forecaster], order: Order) -> Forecast:
    total = Forecast(0.0)
    for turn, forecaster in enumerate(forecasters):
        if allowance := allot(order.allowance, len(order.tasks), turn, len(forecasters), total.seconds):
            total = Forecast(*np.add(total, forecaster(order.tasks, allowance)))
    return total


def _measure(request: Request, pool: Pool) -> list[Forecaster]:
    """For each method. Every worker is kept busy, as in the real run, on tasks from the dearest to the cheapest."""
    by_cost = np.argsort(request.costs(request.tasks, pool.machine.on_gpu), kind="stable")
    count = min(PROBES_PER_WORKER * len(pool.machine.devices), MOST_PROBES)
    sample = [request.tasks[by_cost[place]] for place in np.linspace(len(by_cost) - 1, 0, count).round().astype(int)]
    probes = {
        method: [
            [Job([task], probe=Probe(*part), without=_others(request, method)) for task in sample]
            for part in enumerate(method.probe_seconds())
        ]
        for method in request.methods
    }
    jobs = [job for parts in probes.values() for part in parts for job in part]
    rehearsal = [replace(job, failures=[]) for job in jobs if pool.machine.on_gpu]  # which pays for the CUDA graphs
    results = _results(pool, rehearsal + jobs)

    forecasters = []
    for method, parts in probes.items():
        for part in parts:
            if not any(results[job].answered for job in part):
                raise SolverError(f"the {method.name} failed on every task that was tried: {results[part[0]].error}")
        timings = [[(job.tasks[0], results[job].work) for job in part] for part in parts]
        forecasters.append(method.forecaster(timings, pool.machine.on_gpu))
    return forecasters


def _others(request: Request, method: MethodConfig) -> tuple[str, ...]:
    return tuple(other.name for other in request.methods if other is not method)


def _results(pool: Pool, probes: Sequence[Job]) -> dict[Job, TaskResult]:
    with closing(pool.work(Schedule(probes, Effort()))) as batches:
        return {job: result for finished in batches for job, [result] in finished}
