"""Write a pack of tasks that are sampled from the search's language."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random

from tqdm import tqdm

from solver.arc.corpus import pack_corpus
from solver.arc.errors import InputError, SolverError
from solver.arc.files import write_atomically
from solver.arc.pairs import PairTable
from solver.arc.parts import PREFIX, SEPARATOR
from solver.arc.sources import Source
from solver.arc.tasks import MAX_SIDE
from solver.programs.sampling.sampler import Inputs, sample_tasks
from solver.training.data import load_data
from solver.training.pack import prepare_pack
from solver.workers.processes import start_child

log = logging.getLogger(__name__)

MAX_INPUT_CELLS = 225
SHARD_TASKS = 250  # drawn from one seed, so that the pack does not depend on the number of workers


def sample(
    data: Sequence[Source],
    out: Path,
    *,
    tasks: int,
    pairs: int,
    task_limit: int | None,
    pair_limit: int | None,
    workers: int,
    seed: int,
) -> PairTable:
    """Writes and gives so many `tasks` of so many `pairs`. The limits apply to `data`."""
    prepare_pack(out, data)
    sources = load_inputs(data, pairs, task_limit, pair_limit)
    shards = [range(first, min(first + SHARD_TASKS, tasks)) for first in range(0, tasks, SHARD_TASKS)]
    tables = []
    with tqdm(total=tasks, unit="task", disable=None) as progress:
        for table in _sample_shards(sources, shards, pairs, seed, min(workers, len(shards))):
            tables.append(table)
            progress.update(len(table.group_ids))
    sampled = PairTable.concatenate(tables)
    write_atomically(out, pack_corpus(sampled))
    return sampled


def load_inputs(data: Sequence[Source], least: int, task_limit: int | None, pair_limit: int | None) -> list[Inputs]:
    """The different small inputs of each task that may be trained on, if it has at `least` so many."""
    table = load_data(
        data,
        weights=[1.0] * len(data),
        max_side=MAX_SIDE,
        exclusions=True,
        task_limit=task_limit,
        pair_limit=pair_limit,
    ).training
    table = table.select(table.shapes[:, 0] * table.shapes[:, 1] <= MAX_INPUT_CELLS)
    groups: dict[int, dict[tuple[int, bytes], None]] = {}
    for row, group in enumerate(table.group.tolist()):
        grid = table.pair(row).input
        groups.setdefault(group, {})[len(grid), grid.tobytes()] = None
    sources: list[Inputs] = [list(inputs) for inputs in groups.values() if len(inputs) >= least]
    if not sources:
        raise InputError(
            f"{', '.join(map(str, data))}: no task has {least} different inputs of at most {MAX_INPUT_CELLS} cells; "
            "give generated pairs, such as ARC-GEN's, or ask for fewer pairs"
        )
    log.info(f"Taking inputs from {len(sources):,} tasks.")
    return sources


def _sample_shard(sources: Sequence[Inputs], numbers: range, pairs: int, seed: int) -> PairTable:
    tasks = zip(numbers, sample_tasks(Random(f"{seed}-{numbers.start}"), sources, pairs), strict=False)
    return PairTable.from_groups(
        [(SEPARATOR.join([f"{PREFIX}{seed}-{number:07}", *task.parts]), task.pairs) for number, task in tasks]
    )


def _sample_shards(
    sources: Sequence[Inputs], shards: list[range], pairs: int, seed: int, workers: int
) -> Iterator[PairTable]:
    if workers == 1:
        yield from (_sample_shard(sources, numbers, pairs, seed) for numbers in shards)
        return
    with ExitStack() as stack:
        children = []
        for number in range(workers):
            children.append(child := start_child(f"{__name__}:_work", shards[number::workers], pairs, seed))
            stack.callback(child.kill)
        try:
            for child in children:
                child.pipe.send(sources)
            for child in itertools.islice(itertools.cycle(children), len(shards)):
                yield child.pipe.recv()
        except (EOFError, ConnectionError):
            raise SolverError("a worker ended before it had sampled its tasks") from None


def _work(pipe: Connection, shards: list[range], pairs: int, seed: int) -> None:
    sources = pipe.recv()
    for numbers in shards:
        pipe.send(_sample_shard(sources, numbers, pairs, seed))
