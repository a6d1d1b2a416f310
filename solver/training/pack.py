"""Turn sources of training pairs into one packed file, which loads far faster."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from solver.arc.corpus import PACKED, load_corpus, pack_corpus
from solver.arc.errors import InputError
from solver.arc.files import prepare_output, write_atomically
from solver.arc.pairs import PairTable
from solver.arc.sources import Source
from solver.arc.tasks import Pair
from solver.training.data import data_files

log = logging.getLogger(__name__)


def pack(
    sources: Sequence[Source], out: Path, task_limit: int | None, pair_limit: int | None, max_side: int
) -> PairTable:
    """Writes and gives the pairs, sorted by task id. Within a task and source, no input is kept twice."""
    prepare_pack(out, sources)
    corpus = load_corpus(sources)
    corpus = corpus.select(corpus.shapes.max(axis=1, initial=0) <= max_side)
    distinct = corpus.select(_first_with_each_input(corpus))
    if repeats := len(corpus) - len(distinct):
        log.info(f"Passed over {repeats:,} pairs whose input their task already has.")
    chosen = distinct.first(task_limit, pair_limit)
    if not len(chosen):
        raise InputError(f"{', '.join(map(str, sources))}: there is no pair to pack")
    groups: dict[tuple[str, int], list[Pair]] = {}
    for row, group in enumerate(chosen.group.tolist()):
        groups.setdefault((chosen.group_ids[group], group), []).append(chosen.pair(row))
    pairs = PairTable.from_groups([(task_id, groups[task_id, group]) for task_id, group in sorted(groups)])
    write_atomically(out, pack_corpus(pairs))
    return pairs


def prepare_pack(out: Path, sources: Sequence[Source]) -> None:
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out}: the name must end in .npz, by which train knows a packed file")
    prepare_output(out, data_files(sources), PACKED)


def _first_with_each_input(pairs: PairTable) -> np.ndarray:
    firsts: dict[tuple[int, int, bytes], int] = {}
    for row, group in enumerate(pairs.group.tolist()):
        grid = pairs.pair(row).input
        firsts.setdefault((group, len(grid), grid.tobytes()), row)
    return np.array(list(firsts.values()), np.int64)
