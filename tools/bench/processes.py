"""Whole runs: the time to start, the use of spare cores, memory, and what each task costs beside its training."""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import solver
from solver.arc.sources import BUILT_IN, read_arckit
from solver.solving.record import record_path
from tools.bench.workload import small_and_large


def startup(device: str) -> dict[str, Any]:
    """From the command's launch until its first answer, and until its end after one step, by the numba cache."""
    return {"rows": [row for methods in ("search network", "network") for row in _starts(device, methods)]}


def _starts(device: str, methods: str) -> list[dict[str, Any]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("cold", "warm"):
            out, first, start = Path(folder, f"{cache}.json"), None, time.monotonic()
            options = "--only", small_and_large()["small"].id, "--steps", "1", "--devices", device, "--out", str(out)
            command = [sys.executable, "-m", "solver", "--tasks", "arc1-train", *options, "--methods", *methods.split()]
            with subprocess.Popen(command, env=os.environ | {"NUMBA_CACHE_DIR": folder}, stdout=sys.stderr) as process:
                while not first and process.poll() is None:
                    time.sleep(0.02)
                    first = time.monotonic() - start if record_path(out).exists() else None
            if process.returncode:
                raise solver.SolverError(f"the run ended with exit code {process.returncode}")
            seconds = time.monotonic() - start
            rows.append({"methods": methods, "cache": cache, "first_answer_seconds": first, "seconds": seconds})
    return rows


def cores(device: str) -> dict[str, Any]:
    """The work on one task that never settles, on one core and on two. Linux only, and always on the CPU."""
    grids = np.random.default_rng(0).integers(0, 10, (7, 10, 10), dtype=np.uint8)
    task = solver.Task("noise", tuple(map(solver.Pair, grids[:3], grids[3:6])), (grids[6],))
    everyones, rows, votes = os.sched_getaffinity(0), list[dict[str, Any]](), []
    try:
        for count in range(1, min(len(everyones), 2) + 1):
            os.sched_setaffinity(0, sorted(everyones)[:count])
            [counted] = solver.solve([task], steps=3, devices="cpu", progress=False).results.values()
            votes.append([(one.grid.tolist(), one.share) for one in counted.candidates[0]])
            run = solver.solve([task], seconds_per_task=10, devices="cpu", progress=False)
            work = {name: getattr(run.results[task.id], name) for name in ("steps", "views", "search_work")}
            rows.append({"cores": count, **work, "seconds": run.seconds})
    finally:
        os.sched_setaffinity(0, everyones)
    return {
        "times_the_steps": rows[-1]["steps"] / rows[0]["steps"],
        "same_by_steps": votes[0] == votes[-1],
        "rows": rows,
    }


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


def search_memory(device: str) -> dict[str, Any]:
    """Peak memory, on Linux, of a worker that searches ten 30x30 demos with no rule for ten minutes."""
    rng = np.random.default_rng(0)
    grids = np.zeros((21, 30, 30), np.uint8)
    for grid in grids:
        for top, left, tall, wide, colour in rng.integers(1, (28, 28, 6, 6, 10), (14, 5)):
            grid[top : top + tall, left : left + wide] = colour
    task = solver.Task("blocks", tuple(map(solver.Pair, grids[:10], grids[10:20])), (grids[20],))
    run = solver.solve([task], methods="search", seconds_per_task=600, workers=1, progress=False)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return {"seconds": run.results[task.id].seconds, "peak_gib": peak / 2**20}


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
