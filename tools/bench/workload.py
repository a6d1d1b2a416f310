"""What the benchmarks work on, and their clock."""

import time
from collections.abc import Callable
from functools import cache

from solver import Task, load_tasks


@cache
def small_and_large() -> dict[str, Task]:
    """The ARC-AGI-1 training tasks at the 10th and the 99th percentile of cells per grid."""
    tasks = sorted(load_tasks("arc1-train"), key=lambda task: sum(g.size for g in task.grids()) / len(task.grids()))
    return {"small": tasks[len(tasks) // 10], "large": tasks[len(tasks) * 99 // 100]}


def seconds_for(work: Callable[[], object], at_least: float = 0.0) -> float:
    """For one call, out of as many as fill `at_least` seconds."""
    start, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - start < at_least:
        work()
        calls += 1
    return (time.perf_counter() - start) / calls
