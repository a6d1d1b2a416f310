"""Offline training from start to end: load the data, and start a process per device."""

import itertools
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path

from solver.arc.errors import InputError, SolverError
from solver.arc.files import file_digest, is_of_kind, prepare_output, write_atomically
from solver.arc.sources import Source
from solver.learning.errors import GraphError
from solver.models.headers import CHECKPOINT, WEIGHTS, read_header
from solver.models.settings import Changes, Config, offline_method
from solver.training.data import TrainingData, data_files, load_data, source_weights
from solver.training.plan import TrainingPlan, checkpoint_paths
from solver.workers.devices import allotted_cores, worker_devices
from solver.workers.locks import exclusive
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
    mix: Mapping[str, float],
    seconds: float | None,
    steps: int | None,
    task_limit: int | None,
    pair_limit: int | None,
    exclusions: bool,
    devices: str,
    workers: int | None,
    seed: int,
) -> None:
    """`start` is a model to begin with random weights, or a weight file to continue from. `mix` weighs sources."""
    launcher = torchrun_rank()
    names = _devices(devices, workers, launcher)
    start_from = start if isinstance(start, Path) else None
    config = read_header(start).config if isinstance(start, Path) else start
    config, recipe = offline_method(config, settings, names[0] != "cpu", has_weights=bool(start_from))
    if seconds is None and steps is None and recipe.length(1) is None:
        raise InputError(f"the {config.family} model's recipe has no length of its own; give --budget or --steps")
    weights, inputs = source_weights(data, mix), data_files(data) + ([start_from] if start_from else [])
    with nullcontext() if launcher and launcher.number else _claimed(out, inputs):
        loaded = load_data(
            data,
            weights=weights,
            max_side=config.max_side,
            exclusions=exclusions,
            task_limit=task_limit,
            pair_limit=pair_limit,
        )
        identity = {
            "data": [Path(source).name for source in data],
            **({"mix": weights} if set(weights) != {1} else {}),
            "data_sha256": loaded.sha256,
            "pairs": loaded.pairs,
            "exclusions": exclusions,
            "start_sha256": file_digest(start_from) if start_from else None,
        }
        plan = TrainingPlan(
            out=out,
            config=config,
            recipe=recipe,
            named_settings=frozenset(settings),
            start_from=start_from,
            seconds=seconds,
            steps=recipe.length(len(loaded.training)) if seconds is None and steps is None else steps,
            seed=seed,
            identity=identity,
        )
        try:
            _run_ranks(plan, loaded, names, launcher)
        except GraphError as error:
            log.warning(f"WARNING: a CUDA graph cannot be recorded: {error}. Going on from the last save without them.")
            _run_ranks(replace(plan, graphs=False), loaded, names, launcher)


@contextmanager
def _claimed(out: Path, inputs: Sequence[Path]) -> Iterator[None]:
    """Checks that the run may write its files, and keeps other runs from them."""
    checkpoint, previous = checkpoint_paths(out)
    prepare_output(out, inputs, WEIGHTS)
    prepare_output(previous, inputs, CHECKPOINT)
    with exclusive(out):
        if checkpoint.is_file() and not is_of_kind(checkpoint, CHECKPOINT) and is_of_kind(previous, CHECKPOINT):
            _fall_back(checkpoint, previous)
        prepare_output(checkpoint, inputs, CHECKPOINT)
        yield


def _fall_back(checkpoint: Path, previous: Path) -> None:
    """Put the earlier checkpoint in the place of a damaged one, which is kept under a new name."""
    kept = next(path for number in itertools.count(1) if not (path := Path(f"{checkpoint}.damaged-{number}")).exists())
    write_atomically(kept, checkpoint.read_bytes())
    write_atomically(checkpoint, previous.read_bytes())
    log.warning(f"{checkpoint} is damaged, and is kept as {kept.name}. The run goes on from the checkpoint before it.")


def _devices(spec: str, workers: int | None, launcher: Rank | None) -> list[str]:
    """One for each training process on this machine."""
    if launcher and workers is not None:
        raise InputError("under torchrun, --nproc-per-node sets the number of processes; leave out --workers")
    count = launcher.local_total if launcher else workers
    names = worker_devices(spec, count)
    if names[0] != "cpu" and len(set(names)) < len(names):
        raise InputError("offline training takes at most one process per GPU")
    return names[:MAX_CPU_PROCESSES] if names[0] == "cpu" and count is None else names


def _run_ranks(plan: TrainingPlan, data: TrainingData, devices: list[str], launcher: Rank | None) -> None:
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
                child.pipe.send((plan, data))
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
