import heapq

import numpy as np
import pytest

from solver import Pair, Task
from solver.methods.network.config import NetworkConfig
from solver.models.catalogue import PRESETS
from solver.models.settings import ttt_configs
from solver.solving.effort import Effort
from solver.solving.results import Status, TaskResult
from solver.solving.schedule import Job, Schedule
from solver.workers.faults import Failure, Fault


def simulate(costs, workers, budget=600, taken=lambda seconds: seconds):
    """Each job's cost and share, in the order of their starts, and when each worker ends."""
    schedule, free_at, shares = (
        Schedule([Job([None], cost) for cost in costs], Effort(budget=budget), [NetworkConfig]),
        [5.0] * workers,
        [],
    )
    while schedule.has_work(free_at[0]):
        job, order = schedule.take(free_at[0], "cpu", free_at[1:])
        shares.append((job.cost, order.allowance.seconds))
        seconds = taken(order.allowance.seconds)
        schedule.succeeded(job, order, [TaskResult(Status.TRAINED, [], seconds=seconds)], free_at[0] + seconds)
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return np.array(shares), free_at


@pytest.mark.parametrize(("tasks", "workers"), [(1, 1), (3, 2), (5, 4), (100, 2), (241, 4)])
def test_a_budget_is_shared_fairly_and_used_up(tasks, workers):
    shares, ends = simulate([1.0] * tasks, workers)
    assert len(shares) == tasks
    assert 590 < min(ends) <= max(ends) < 600
    assert shares[:, 1].min() > 0.49 * shares[:, 1].max()


@pytest.mark.parametrize("seed", range(10))
def test_shares_follow_cost_and_are_planned_again_when_tasks_end_early_or_late(seed):
    rng = np.random.default_rng(seed)
    shares, ends = simulate(rng.uniform(1, 4, 240), 4, 40_000, lambda seconds: seconds * rng.uniform(0.97, 1.02))
    per_cost = shares[:, 1] / shares[:, 0]
    assert len(shares) == 240
    assert 0.98 * 40_000 < min(ends) <= max(ends) < 40_000
    assert per_cost.min() > 0.6 * np.median(per_cost)


def test_the_last_tasks_end_in_time_even_if_every_task_overruns():
    shares, ends = simulate([1.0] * 20, 2, taken=lambda seconds: seconds + 8)
    assert len(shares) == 20
    assert max(ends) <= Effort(budget=600).waiting_seconds < 599


def test_a_budget_that_cannot_reach_every_task_goes_to_the_cheapest():
    shares, _ = simulate(range(100, 0, -1), 1, budget=12)
    assert shares.tolist() == [[cost, NetworkConfig.shortest_seconds] for cost in range(1, 11)]


@pytest.mark.parametrize(("fault", "place"), [(Fault.DIED, 0), (Fault.HUNG, 2)])
def test_a_task_is_tried_again_at_once_unless_it_might_hold_up_the_others(fault, place):
    schedule = Schedule([Job([None]) for _ in range(3)], Effort(budget=60))
    job, _ = schedule.take(0, "cpu", [])
    assert schedule.retry(job, Failure(fault, ""))
    assert schedule.waiting.index(job) == place


def test_a_task_may_settle_unless_its_time_would_go_unused():
    for effort, wanted in [(Effort(budget=60), [True, True, False]), (Effort(seconds_per_task=5), [True] * 3)]:
        schedule = Schedule([Job([None]) for _ in wanted], effort)
        assert [schedule.take(now, "cpu", [])[1].allowance.may_settle for now in range(3)] == wanted


def test_a_task_costs_more_the_more_its_model_must_compute():
    def task(side):
        grid = np.zeros((side, side), np.uint8)
        return Task("t", (Pair(grid, grid),), (grid,))

    compact, vit, unet = ttt_configs([PRESETS[name] for name in ("compact", "vit-18m", "unet-7m")], {}, on_gpu=False)
    assert compact.cost(task(30)) == (3 * 900, 900, 3 * 900 + 900 * 8 * 0.75 / 16)
    assert compact.cost(task(3)).step == 3 * 512
    assert vit.cost(task(30)).step > 1.5 * vit.cost(task(21)).step
    assert unet.cost(task(30)) == unet.cost(task(3))
