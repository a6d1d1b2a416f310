"""Benchmarks: `python -m tools.bench worker` or `python -m tools.bench feed`."""

import argparse
import resource
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

import solver
from solver.running.devices import allotted_cores

FEED_BATCH_CELLS = 131072


def worker() -> None:
    """Start-up and peak memory (on Linux) of one worker, on tasks of ten 30x30 demos and four test inputs."""
    rng = np.random.default_rng(0)
    tasks = []
    for index in range(3):
        grids = rng.integers(0, 10, (14, 30, 30), dtype=np.uint8)
        demos = tuple(solver.Pair(grid, grid[::-1].copy()) for grid in grids[:10])
        tasks.append(solver.Task(str(index), demos, tuple(grids[10:])))
    print(solver.solve(tasks, seconds_per_task=10, workers=1, progress=False).summary())
    print(f"Peak memory of the worker: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.2f} GiB")


def feed() -> None:
    """How fast batches of a GPU's size are drawn from the ARC-AGI-1 training tasks, by the number of threads."""
    import torch

    from solver.arc.corpus import load_corpus
    from solver.grids.examples import Lessons
    from solver.learning import feeding
    from solver.models.store import new_model

    pairs, model = load_corpus(["arc1-train"]), new_model(0)
    recipe = replace(model.offline_recipe(), batch_cells=FEED_BATCH_CELLS)
    sampler = model.sampler(Lessons(pairs, pairs.task_ids()).examples, recipe)
    sampler(np.random.default_rng(0))
    for threads in sorted({1, allotted_cores()}):
        start = time.perf_counter()
        with closing(feeding.feed(sampler, torch.device("cpu"), [0], threads)) as batches:
            sizes = [len(batch) for batch in islice(batches, 30 * threads)]
            seconds = time.perf_counter() - start
        cells = len(sizes) * FEED_BATCH_CELLS
        print(f"threads {threads}: {cells / seconds / 1e6:.2f}M cells/s, {sum(sizes) / seconds:.0f} samples/s")


BENCHMARKS: dict[str, Callable[[], None]] = {"worker": worker, "feed": feed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    BENCHMARKS[parser.parse_args().benchmark]()
