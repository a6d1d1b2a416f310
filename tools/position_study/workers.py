"""Trials in parallel. Each leaves a file, so that none is run twice."""

import json
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch
from tqdm import tqdm

from solver.arc.files import write_atomically
from solver.workers.processes import keep_freed_memory
from tools.position_study.data import Split
from tools.position_study.plan import Scale
from tools.position_study.trial import Trial, run_trial

_device = "cpu"  # of this worker


class Job(NamedTuple):
    trial: Trial
    scale: Scale
    pairs: Split
    path: Path


def run_jobs(jobs: Sequence[Job], devices: Sequence[str]) -> None:
    if not (pending := [job for job in jobs if not job.path.exists()]):
        return
    context = multiprocessing.get_context("spawn")
    free = context.SimpleQueue()
    for device in devices:
        free.put(device)
    with ProcessPoolExecutor(len(devices), context, _take_device, (free,)) as pool:
        list(tqdm(pool.map(_work, pending), total=len(jobs), initial=len(jobs) - len(pending), unit="model"))


def _take_device(free: "multiprocessing.SimpleQueue[str]") -> None:
    global _device
    _device = free.get()
    torch.set_num_threads(1)
    keep_freed_memory()


def _work(job: Job) -> None:
    write_atomically(job.path, json.dumps(run_trial(job.trial, job.scale, job.pairs, _device)).encode())
