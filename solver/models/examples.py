"""Pairs to learn from and inputs to answer, each with the output size that its task's demos suggest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.parts import Part, parts_of
from solver.arc.tasks import Grid
from solver.grids.sizes import SizeRule, fit_size_rule
from solver.models.windows import fit_windows

NO_WINDOW = -1
NO_COLOUR = -1


class Parts(NamedTuple):
    """The embeddings that each of G groups is made of. Most tasks have one, and the rest of the P is padding."""

    rows: np.ndarray  # (G, P) of the model's task table
    colours: np.ndarray  # (G, P) that each is about, or NO_COLOUR
    counts: np.ndarray  # (G,)


@dataclass(frozen=True, eq=False)
class Examples:
    pairs: PairTable
    task: np.ndarray  # (N,) row of the model's task table
    hints: np.ndarray  # (N, 2) expected output shape; a side may be UNKNOWN
    frames: np.ndarray  # (N, 2) the rectangle that holds the input and any answer; never set by the pair's own output
    corners: np.ndarray  # (N, 2) where in the input the output belongs, or NO_WINDOW; only a pair's target needs it
    parts: Parts  # by group; `task` is the first


class Dataset:
    """Training pairs, and the size rule that each group of them obeys."""

    def __init__(self, pairs: PairTable, task_ids: Sequence[str]) -> None:
        """`task_ids` names the rows of the model's task table. A task that has no row is made of its parts."""
        self._rules: dict[int, SizeRule] = {}
        self._has_windows = np.zeros(len(pairs.group_ids), bool)
        corners = np.full((len(pairs), 2), NO_WINDOW)
        for group, rows in _by_group(pairs):
            self._rules[group] = rule = fit_size_rule(pairs.shapes[rows])
            if (found := fit_windows(pairs, rows, all(rule.lines))) is not None:
                corners[rows], self._has_windows[group] = found, True
        self._parts = _find_parts(pairs, list(self._rules), task_ids)
        self.examples = self._describe(pairs, corners, choice=0)

    def questions(self, inputs: Sequence[Grid], groups: Sequence[int], choice: int = 0) -> Examples:
        """Inputs to answer, as examples with empty outputs. `choice` picks among size rules that fit equally."""
        table = PairTable.from_packed(
            self.examples.pairs.group_ids,
            np.array(groups),
            np.array([(*grid.shape, 0, 0) for grid in inputs]),
            np.concatenate([grid.ravel() for grid in inputs]),
        )
        return self._describe(table, np.where(self._has_windows[table.group, None], [0, 0], NO_WINDOW), choice)

    def _describe(self, pairs: PairTable, corners: np.ndarray, choice: int) -> Examples:
        hints, frames = np.empty((2, len(pairs), 2), np.int64)
        for group, rows in _by_group(pairs):
            inputs, rule = pairs.shapes[rows, :2], self._rules[group]
            hints[rows] = inputs if self._has_windows[group] else rule.hints(inputs, choice)
            frames[rows] = rule.frames(inputs, hints[rows])
        return Examples(pairs, self._parts.rows[pairs.group, 0], hints, frames, corners, self._parts)


def _find_parts(pairs: PairTable, groups: Sequence[int], task_ids: Sequence[str]) -> Parts:
    row_of = {task_id: row for row, task_id in enumerate(task_ids)}
    named = {group: pairs.group_ids[group] for group in groups}
    found = {group: [Part(name)] if name in row_of else parts_of(name) for group, name in named.items()}
    shape = len(pairs.group_ids), max(map(len, found.values()), default=1)
    parts = Parts(np.zeros(shape, np.int64), np.full(shape, NO_COLOUR), np.ones(shape[0], np.int64))
    for group, own in found.items():
        parts.rows[group, : len(own)] = [row_of[part.id] for part in own]
        parts.colours[group, : len(own)] = [NO_COLOUR if part.colour is None else part.colour for part in own]
        parts.counts[group] = len(own)
    return parts


def _by_group(pairs: PairTable) -> list[tuple[int, np.ndarray]]:
    order = np.argsort(pairs.group, kind="stable")
    groups, firsts = np.unique(pairs.group[order], return_index=True)
    return list(zip(groups.tolist(), np.split(order, firsts[1:]), strict=True))
