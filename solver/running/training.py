"""Offline training from start to end: load the data, check for a run to resume, and start a process per device."""

import hashlib
import logging
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from solver.arc.corpus import load_corpus, packed_files
from solver.arc.errors import InputError, SolverError
from solver.arc.files import prepare_output
from solver.arc.pairs import PairTable
from solver.arc.sources import Source, source_files
from solver.learning.exclusions import leave_out_measured
from solver.learning.offline import TrainingPlan
from solver.models.headers import read_header
from solver.running.devices import allotted_cores, worker_devices
from solver.running.processes import Child, start_child

log = logging.getLogger(__name__)

MAX_CPU_PROCESSES = 8  # each holds the data; further cores become threads


def train(
    data: Sequence[Source],
    out: Path,
    *,
    seconds: float | None,
    steps: int | None,
    start_from: Path | None,
    devices: str,
    workers: int | None,
    seed: int,
    exclusions: bool,
    recipe_changes: dict[str, Any],
) -> None:
    names = worker_devices(devices, workers)
    if names[0] == "cpu" and workers is None:
        names = names[:MAX_CPU_PROCESSES]
    if names[0] != "cpu" and len(set(names)) < len(names):
        raise InputError("offline training takes at most one worker per GPU")
    if start_from:
        read_header(start_from)
    inputs = [file for source in data for file in (*source_files(source), *packed_files(source))]
    prepare_output(out, inputs + ([start_from] if start_from else []))

    pairs = load_corpus(data)
    pairs = leave_out_measured(pairs) if exclusions else pairs
    if not len(pairs):
        raise InputError(f"{', '.join(map(str, data))}: no pair is left to train on")
    identity = {
        "data": [Path(source).name for source in data],
        "data_sha256": _digest(pairs),
        "pairs": len(pairs),
        "exclusions": exclusions,
        "start_sha256": hashlib.sha256(start_from.read_bytes()).hexdigest() if start_from else None,
        "seed": seed,
    }
    plan = TrainingPlan(
        out=out,
        start_from=start_from,
        seconds=seconds,
        steps=steps,
        seed=seed,
        recipe_changes=recipe_changes,
        identity=identity,
    )
    if _has_work_left(plan):
        log.info(f"Training on {len(pairs):,} pairs of {len(pairs.task_ids())} tasks, on {', '.join(names)}.")
        _run_ranks(plan, pairs, names)
        log.info(f"Wrote {out}.")


def _digest(pairs: PairTable) -> str:
    digest = hashlib.sha256(repr(pairs.group_ids).encode())
    for array in (pairs.group, pairs.shapes, pairs.starts, pairs.cells):
        digest.update(array.data)
    return digest.hexdigest()


def _has_work_left(plan: TrainingPlan) -> bool:
    """Refuses to replace the results of any run but this one."""
    if not plan.checkpoint.exists():
        if plan.out.exists() and plan.out.stat().st_size:
            raise InputError(
                f"{plan.out}: exists, and there is no checkpoint to resume; "
                "choose another --out, and give this file as --weights to continue from it"
            )
        return True
    record = read_header(plan.checkpoint).training[-1]
    for key, what in (
        ("data_sha256", "other data"),
        ("start_sha256", "other starting weights"),
        ("seed", "another seed"),
    ):
        if record[key] != plan.identity[key]:
            raise InputError(f"{plan.checkpoint}: belongs to a run with {what}; choose another --out")
    so_far = f"{record['steps']} steps in {record['seconds'] / 60:.1f} min"
    done = record["steps"] >= plan.steps if plan.steps is not None else record["seconds"] >= plan.seconds
    if done and not plan.out.exists():
        return True  # no step is taken, and the weights are written again
    log.info(f"{plan.out} has had {so_far}; ask for more to train on." if done else f"Resuming after {so_far}.")
    return not done


def _run_ranks(plan: TrainingPlan, pairs: PairTable, devices: list[str]) -> None:
    threads = max(1, allotted_cores() // len(devices))
    with tempfile.TemporaryDirectory() as folder:
        rendezvous = Path(folder, "rendezvous").as_uri()
        children = [
            start_child("solver.running.rank:serve", rank, devices, threads, rendezvous) for rank in range(len(devices))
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
                log.info(f"Stopped and saved {plan.out}. The same command resumes.")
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
