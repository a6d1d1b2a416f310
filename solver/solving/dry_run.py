"""The dry run: time a few tasks on the real workers, and work out what the whole run would do."""

import heapq
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from solver.arc.errors import SolverError
from solver.arc.tasks import Task
from solver.models.settings import TTTConfig
from solver.solving.effort import Allowance, Effort, format_duration
from solver.solving.pool import Pool
from solver.solving.request import Request
from solver.solving.results import TaskResult
from solver.solving.schedule import Job, Schedule

log = logging.getLogger(__name__)

PROBES_PER_WORKER, MOST_PROBES = 4, 64  # for each weight file
PROBE_SECONDS = 2.5
LONGER_PROBES = 4  # times that, for models whose views vary much in cost

Line: TypeAlias = Callable[[float], float]  # a cost -> seconds


class Forecast(NamedTuple):
    seconds: float
    steps: float
    views: float  # of each test input


@dataclass(frozen=True)
class Speed:
    """Of one weight file on this machine."""

    method: TTTConfig
    step: Line
    view: Line  # of all of a task's test inputs

    def forecast(self, tasks: Sequence[Task], allowance: Allowance, runs: int) -> Forecast:
        """For one of the `runs` that share an allowance."""
        voting = self.method.voting
        costs = [self.method.cost(task) for task in tasks]
        step = float(np.mean([self.step(cost.step) for cost in costs]))
        view = sum(self.view(cost.view) for cost in costs)
        views_per_step = voting.views_per_step / len(tasks)
        length = self.method.length(tasks)
        steps = length if allowance.whole_recipes and length else allowance.steps
        if steps is not None:
            views = sum(voting.views_of_run(part, len(tasks)) for part in voting.run_lengths(steps, len(tasks)))
            return Forecast(steps * step + views * view, steps, views)
        seconds, one_round = (allowance.seconds or 0) / runs, view * min(voting.round_views, voting.views)
        predicting = one_round + voting.reserve(seconds, one_round)
        timed_steps = max(seconds - predicting, 0) / (step + views_per_step * view)
        predicting = predicting if timed_steps else one_round
        return Forecast(max(seconds, one_round), timed_steps, predicting / view + timed_steps * views_per_step)


def dry_run(request: Request, launched: float) -> str:
    """The plan, as lines of text."""
    machine = request.machine(1 if request.joint else len(request.tasks))
    log.info(f"Timing {machine} on a few of the tasks.")
    preparation = time.monotonic() - launched
    # The first workers may have to compile the kernels, which the real run will not.
    rehearsal = Pool(request.setup, replace(machine, devices=machine.devices[:1]), launched)
    with suppress(SolverError):  # what is wrong with it shows again below
        _results(rehearsal, [Job(request.tasks[:1], probe=0)], seconds=1e-9)
    pool = Pool(request.setup, machine, time.monotonic() - preparation)
    speeds = _measure(request, pool)
    machine, startup = pool.machine, pool.startup_seconds or 0.0

    schedule = Schedule(request.jobs(request.tasks, on_gpu=machine.devices[0] != "cpu"), request.effort)
    free_at, runs = [startup] * len(machine.devices), request.setup.runs
    planned: list[np.ndarray] = []
    while schedule.has_work(free_at[0]):
        job, order = schedule.take(free_at[0], machine.devices[0], free_at[1:])
        forecast = runs * np.sum(
            [speed.forecast(job.tasks, order.allowance, runs * len(speeds)) for speed in speeds], 0
        )
        heapq.heapreplace(free_at, free_at[0] + forecast[0])
        planned += [forecast / (len(job.tasks), len(job.tasks), 1)] * len(job.tasks)

    total, skipped = min(max(free_at), request.effort.budget or np.inf), len(request.tasks) - len(planned)
    lines = [
        f"Tasks: {len(planned)}" + f", and {skipped} that the budget does not reach" * bool(skipped),
        f"Devices: {', '.join(f'{device} in {precision}' for device, precision in sorted(pool.precisions.items()))}",
        f"Workers: {len(machine.devices)}, with {machine.threads} thread{'s' * (machine.threads > 1)} each",
        f"Start-up: {startup:.1f} s",
    ]
    names = ("Seconds per task", ".1f"), ("Steps per task", ".0f"), ("Views per test input", ".0f")
    for (name, form), values in zip(names, np.transpose(planned), strict=False):
        lines.append(f"{name}: {min(values):{form}} to {max(values):{form}}, median {np.median(values):{form}}")
    memory = (
        f"{pool.host_bytes / 2**30:.2f} GiB a worker, {len(machine.devices) * pool.host_bytes / 2**30:.2f} GiB in all"
    )
    on_gpu = f"; {pool.gpu_bytes / 2**30:.2f} GiB a worker on its GPU" * bool(pool.gpu_bytes)
    lines.append(f"Memory: {memory if pool.host_bytes else 'unknown'}{on_gpu}")
    lines.append(f"Total time: {total:.0f} s" + f" ({format_duration(total)})" * int(total >= 100))
    return "\n".join(lines + pool.notes)


def _measure(request: Request, pool: Pool) -> list[Speed]:
    """Every worker is kept busy, as in the real run, on tasks from the cheapest to the dearest."""
    on_gpu = pool.machine.devices[0] != "cpu"
    methods = request.setup.methods(on_gpu)
    by_cost = sorted(request.tasks, key=lambda task: methods[0].cost(task).with_votes)
    count = min(PROBES_PER_WORKER * len(pool.machine.devices), MOST_PROBES)
    sample = [by_cost[index] for index in np.linspace(0, len(by_cost) - 1, count).round().astype(int)]
    jobs = [Job([task], probe=index) for index in range(len(methods)) for task in sample[::-1]]
    rehearsal = [Job(job.tasks, probe=job.probe) for job in jobs if on_gpu]  # which pays for the CUDA graphs
    varied = any(method.config.cost_varies for method in methods)
    results = _results(pool, rehearsal + jobs, PROBE_SECONDS * (LONGER_PROBES if varied else 1))

    speeds = []
    for index, method in enumerate(request.setup.methods(pool.machine.devices[0] != "cpu")):
        probes = [(job.tasks[0], results[job]) for job in jobs if job.probe == index]
        if not any(result.steps for _, result in probes):
            raise SolverError(f"{request.setup.weights[index]} trained on no task: {probes[0][1].error}")
        speeds.append(_fit(method, [(task, result) for task, result in probes if result.steps]))
    return speeds


def _results(pool: Pool, probes: Sequence[Job], seconds: float) -> dict[Job, TaskResult]:
    with closing(pool.work(Schedule(probes, Effort(seconds_per_task=seconds)))) as batches:
        return {job: result for finished in batches for job, [result] in finished}


def _fit(method: TTTConfig, probes: Sequence[tuple[Task, TaskResult]]) -> Speed:
    costs = [method.cost(task) for task, _ in probes]
    steps = [(result.seconds - result.predict_seconds) / result.steps for _, result in probes]
    views = [result.predict_seconds / result.views for _, result in probes]
    return Speed(method, _line([cost.step for cost in costs], steps), _line([cost.view for cost in costs], views))


def _line(costs: Sequence[float], seconds: Sequence[float]) -> Line:
    """By least squares, and never below half the shortest time seen."""
    (offset, slope), *_ = np.linalg.lstsq(np.column_stack([np.ones(len(costs)), costs]), np.array(seconds))
    return lambda cost: max(float(offset + slope * cost), min(seconds) / 2)
