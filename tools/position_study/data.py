"""The pairs that each model learns from and is tested on."""

from typing import NamedTuple

import numpy as np

from solver.arc.errors import InputError
from solver.arc.pairs import PairTable
from solver.arc.tasks import Pair
from tools.position_study.plan import Arm, Scale


class Split(NamedTuple):
    training: list[Pair]
    held_out: list[Pair]


def task_pairs(corpus: PairTable, task_id: str, most_sides: int) -> list[Pair]:
    """Those within the size limit, each input once, in a fixed random order."""
    rows = corpus.rows_of(task_id)
    rows = rows[corpus.shapes[rows].sum(axis=1) <= most_sides]
    return _distinct(list(map(corpus.pair, np.random.default_rng(0).permutation(rows))))


def _distinct(pairs: list[Pair]) -> list[Pair]:
    return list({(pair.input.shape, pair.input.tobytes()): pair for pair in pairs}.values())


def _transposed(pair: Pair) -> Pair:
    return Pair(pair.input.T, pair.output.T)


def _fills_rows(pair: Pair) -> bool:
    rows = pair.output[(pair.input != pair.output).any(axis=1)]
    return bool((rows == rows[:, :1]).all())


def turned_one_way(pairs: list[Pair], horizontal: bool) -> list[Pair]:
    """So that what changes fills rows, or else columns. A pair that reads both ways, or neither, is left out."""
    both = ((pair, _transposed(pair)) for pair in pairs if pair.input.shape == pair.output.shape)
    across = [one if _fills_rows(one) else other for one, other in both if _fills_rows(one) != _fills_rows(other)]
    return _distinct(across if horizontal else list(map(_transposed, across)))


def wanted_pairs(arm: Arm, scale: Scale) -> int:
    return scale.little if arm.data == "little" else scale.much


def split(pairs: list[Pair], task_id: str, arm: Arm, scale: Scale) -> Split:
    """Where there are too few pairs, the little set shrinks in proportion to the large one."""
    pairs = turned_one_way(pairs, arm.data == "horizontal") if arm.on_lines else pairs
    if len(pairs) < 2 * scale.held_out:
        raise InputError(f"task {task_id} has {len(pairs)} usable pairs; the study needs at least {2 * scale.held_out}")
    training, count = pairs[scale.held_out :], wanted_pairs(arm, scale)
    if arm.data == "little":
        count = max(count * min(len(training), scale.much) // scale.much, 1)
    return Split(training[:count], pairs[: scale.held_out])
