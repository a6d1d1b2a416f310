"""Offline training from start to end: load the data, and start a process per device."""

import hashlib
import logging
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

from solver.arc.corpus import load_corpus, packed_files
from solver.arc.errors import InputError, SolverError
from solver.arc.files import file_digest, prepare_output
from solver.arc.pairs import PairTable
from solver.arc.sources import Source, source_files
from solver.learning.exclusions import leave_out_measured
from solver.models.headers import read_header
from solver.models.settings import Changes, Config, offline_method
from solver.training.plan import TrainingPlan
from solver.workers.devices import allotted_cores, worker_devices
from solver.workers.processes import Child, start_child
from solver.workers.ranks import Rank, torchrun_rank

log = logging.getLogger(__name__)

MAX_CPU_PROCESSES = 8  # each holds the data; further cores become threads


def train(
    data: Sequence[Source],
    out: Path,
    *,
    start: Config | Path,
    settings: Changes,
    seconds: float | None,
    steps: int | None,
    task_limit: int | None,
    pair_limit: int | None,
    exclusions: bool,
    devices: str,
    workers: int | None,
    seed: int,
) -> None:
    """`start` is a model to begin with random weights, or a weight file to continue from."""
    launcher = torchrun_rank()
    names = _devices(devices, workers, launcher)
    start_from = start if isinstance(start, Path) else None
    config = read_header(start).config if isinstance(start, Path) else start
    config, recipe = offline_method(config, settings, names[0] != "cpu", has_weights=bool(start_from))
    if seconds is None and steps is None and recipe.length(1) is None:
        raise InputError(f"the {config.family} model's recipe has no length of its own; give --budget or --steps")
    inputs = [file for source in data for file in (*source_files(source), *packed_files(source))]
    prepare_output(out, inputs + ([start_from] if start_from else []))

    pairs = load_corpus(data)
    pairs = leave_out_measured(pairs) if exclusions else pairs
    if (oversized := pairs.shapes.max(axis=1) > config.max_side).any():
        log.info(f"Skipped {oversized.sum():,} pairs with a side above the {config.max_side} that the canvas holds.")
    pairs = pairs.select(~oversized).first(task_limit, pair_limit)
    if not len(pairs):
        raise InputError(f"{', '.join(map(str, data))}: no pair is left to train on")
    identity = {
        "data": [Path(source).name for source in data],
        "data_sha256": _digest(pairs),
        "pairs": len(pairs),
        "exclusions": exclusions,
        "start_sha256": file_digest(start_from) if start_from else None,
    }
    plan = TrainingPlan(
        out=out,
        config=config,
        recipe=recipe,
        start_from=start_from,
        seconds=seconds,
        steps=steps,
        seed=seed,
        identity=identity,
    )
    _run_ranks(plan, pairs, names, launcher)


def _devices(spec: str, workers: int | None, launcher: Rank | None) -> list[str]:
    """One for each training process on this machine."""
    if launcher and workers is not None:
        raise InputError("under torchrun, --nproc-per-node sets the number of processes; leave out --workers")
    count = launcher.local_total if launcher else workers
    names = worker_devices(spec, count)
    if names[0] != "cpu" and len(set(names)) < len(names):
        raise InputError("offline training takes at most one process per GPU")
    return names[:MAX_CPU_PROCESSES] if names[0] == "cpu" and count is None else names


def _digest(pairs: PairTable) -> str:
    digest = hashlib.sha256(repr(pairs.group_ids).encode())
    for array in (pairs.group, pairs.shapes, pairs.starts, pairs.cells):
        digest.update(array.data)
    return digest.hexdigest()


def _run_ranks(plan: TrainingPlan, pairs: PairTable, devices: list[str], launcher: Rank | None) -> None:
    """Under torchrun this process stands for one rank, and otherwise for all."""
    count, threads = len(devices), max(1, allotted_cores() // len(devices))
    with tempfile.TemporaryDirectory() as folder:
        rendezvous = Path(folder, "rendezvous").as_uri()
        ranks = [launcher] if launcher else [Rank(index, count, index, count, rendezvous) for index in range(count)]
        children = [
            start_child("solver.training.process:serve", rank, devices[rank.local_number], threads) for rank in ranks
        ]
        try:
            for child in children:
                child.pipe.send((plan, pairs))
            try:
                _relay(children)
            except KeyboardInterrupt:
                with suppress(OSError):
                    children[0].pipe.send("stop")
                _relay(children)
                log.info("Stopped. The same command resumes.")
                raise
        finally:
            for child in children:
                child.kill()


def _relay(children: list[Child]) -> None:
    """Pass on the children's log records and errors until all have ended."""
    running = {child.pipe: child.process for child in children}
    while running:
        ready = wait(list(running))
        for pipe in [pipe for pipe in running if pipe in ready]:
            try:
                message = pipe.recv()
            except (EOFError, ConnectionError):
                process = running.pop(pipe)
                process.join()
                if process.exitcode:
                    raise SolverError(f"a training process ended with code {process.exitcode}") from None
            else:
                if isinstance(message, SolverError):
                    raise message
                log.handle(message)
