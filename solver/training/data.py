"""The pairs that an offline run trains and validates on. It needs no torch."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solver.arc.corpus import load_sources, packed_files
from solver.arc.errors import InputError
from solver.arc.pairs import PairTable
from solver.arc.sources import Source, source_files
from solver.learning.exclusions import is_excluded
from solver.training.fingerprints import fingerprints

log = logging.getLogger(__name__)

VALIDATION_SHARE, VALIDATION_PAIRS = 0.05, 512


class TrainingData(NamedTuple):
    training: PairTable
    validation: PairTable
    group_weights: np.ndarray | None  # None if all sources weigh the same
    pairs: int  # before the split, like the digest
    sha256: str


def data_files(sources: Sequence[Source]) -> list[Path]:
    return [file for source in sources for file in (*source_files(source), *packed_files(source))]


def source_weights(sources: Sequence[Source], named: Mapping[str, float]) -> list[float]:
    """A source is named as it was given, or by its last part, with or without the suffix."""
    weights = [1.0] * len(sources)
    for name, weight in named.items():
        meant = [index for index, source in enumerate(sources) if Path(name) == Path(source)]
        meant = meant or [index for index, path in enumerate(map(Path, sources)) if name in (path.name, path.stem)]
        if len(meant) != 1:
            found = "several" if meant else "none"
            raise InputError(f"--mix {name}: names {found} of the sources, which are {', '.join(map(str, sources))}")
        weights[meant[0]] = weight
    return weights


def load_data(
    sources: Sequence[Source],
    *,
    weights: Sequence[float],
    max_side: int,
    exclusions: bool,
    task_limit: int | None,
    pair_limit: int | None,
) -> TrainingData:
    corpus, origins = load_sources(sources)
    hashes, group_weights = fingerprints(corpus), np.array(weights)[origins]
    if idle := [str(sources[index]) for index in sorted({*range(len(sources))} - {*origins}) if weights[index] != 1]:
        raise InputError(f"--mix {idle[0]}: has no tasks of its own to weigh; answers count with their tasks' source")
    wanted = group_weights[corpus.group] > 0
    if exclusions:
        wanted &= ~is_excluded(corpus, hashes)
    if (oversized := wanted & (corpus.shapes.max(axis=1, initial=0) > max_side)).any():
        log.info(f"Skipped {oversized.sum():,} pairs with a side above the {max_side} that the canvas holds.")
    pairs = corpus.select(wanted & ~oversized).first(task_limit, pair_limit)
    if not len(pairs):
        raise InputError(f"{', '.join(map(str, sources))}: no pair is left to train on")
    split = split_validation(pairs, hashes[np.isin(corpus.starts, pairs.starts, kind="sort")])
    return TrainingData(*split, group_weights if np.ptp(group_weights) else None, len(pairs), _digest(pairs))


def split_validation(pairs: PairTable, hashes: np.ndarray) -> tuple[PairTable, PairTable]:
    """Training and validation pairs, with no fingerprint in both. Every group keeps its first two pairs.

    The lowest fingerprints are held out, so a later stage on more data holds out no pair that this one trained on.
    """
    spare = 2 + np.flatnonzero(pairs.group[2:] == pairs.group[:-2])
    contents, firsts = np.unique(hashes, return_index=True)
    count = min(VALIDATION_PAIRS, int(np.ceil(VALIDATION_SHARE * len(contents))))
    held = firsts[~np.isin(contents, np.delete(hashes, spare))][:count]
    return pairs.select(~np.isin(hashes, hashes[held])), pairs.select(held)


def _digest(pairs: PairTable) -> str:
    digest = hashlib.sha256(repr(pairs.group_ids).encode())
    for array in (pairs.group, pairs.shapes, pairs.starts, pairs.cells):
        digest.update(array.data)
    return digest.hexdigest()
