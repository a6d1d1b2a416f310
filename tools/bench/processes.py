"""Whole runs: the time to start, a worker's memory, and what each task costs beside its training."""

import json
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import solver
from solver.arc.sources import BUILT_IN, read_arckit
from solver.solving.request import METHODS
from tools.bench.workload import small_and_large


def startup(device: str) -> dict[str, Any]:
    """Until a worker is ready, and until the answer after one step, with an empty numba cache and a full one."""
    rows = []
    for (size, task), methods in product(small_and_large().items(), [METHODS, *([name] for name in METHODS)]):
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
            for cache in ("cold", "warm"):
                run = solver.solve([task], methods=methods, steps=1, devices=device, progress=False)
                times = {"ready_seconds": run.startup_seconds, "seconds": run.seconds}
                rows.append({"task": size, "methods": " ".join(methods), "cache": cache, **times})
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


def scale(device: str) -> dict[str, Any]:
    """The parent's time and memory per task, on Linux, for 400 and 4,000 tasks that get one view and no training."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh_process:
        return {"rows": list(fresh_process.map(partial(_overheads, device), (400, 4000)))}


def _overheads(device: str, count: int) -> dict[str, Any]:
    def resident_kib() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024

    real = list(read_arckit(BUILT_IN["arc1-train"][0])["train"].values())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tasks.json")
        path.write_text(json.dumps({str(number): real[number % len(real)] for number in range(count)}))
        before, start, working = resident_kib(), time.monotonic(), time.process_time()
        tasks = solver.load_tasks(path)
        options: dict[str, Any] = {"steps": 0, "settings": {"views": 1}, "devices": device, "workers": 1}
        run = solver.solve(tasks, out=Path(folder, "out.json"), progress=False, launched=start, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "tasks": count,
        "wall_ms": 1000 * (run.seconds - run.busy_seconds) / count,
        "between_tasks_ms": 1000 * (run.seconds - run.busy_seconds - (run.startup_seconds or 0)) / count,
        "parent_cpu_ms": 1000 * (time.process_time() - working) / count,
        "parent_kib": (peak - before) / count,
        "worker_mib": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024,
    }
