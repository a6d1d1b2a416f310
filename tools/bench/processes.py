"""Whole runs: the time to start, and a worker's memory."""

import os
import resource
import tempfile
from typing import Any
from unittest import mock

import numpy as np

import solver
from tools.bench.workload import small_and_large


def startup(device: str) -> dict[str, Any]:
    """Until a worker is ready, and until the answer after one step, with an empty numba cache and a full one."""
    rows = []
    for size, task in small_and_large().items():
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
            for cache in ("cold", "warm"):
                run = solver.solve([task], steps=1, devices=device, progress=False)
                rows.append(
                    {"task": size, "cache": cache, "ready_seconds": run.startup_seconds, "seconds": run.seconds}
                )
    return {"rows": rows}


def worker(device: str) -> dict[str, Any]:
    """Peak memory, on Linux, of any worker so far. This one gets tasks of ten 30x30 demos and four test inputs."""
    rng = np.random.default_rng(0)
    tasks = []
    for index in range(3):
        grids = rng.integers(0, 10, (14, 30, 30), dtype=np.uint8)
        demos = tuple(solver.Pair(grid, grid[::-1].copy()) for grid in grids[:10])
        tasks.append(solver.Task(str(index), demos, tuple(grids[10:])))
    solver.solve(tasks, seconds_per_task=10, devices=device, workers=1, progress=False)
    return {"peak_gib": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20}
