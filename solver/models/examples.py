"""Pairs to learn from and inputs to answer, each with the output size that its task's demos suggest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.tasks import Grid
from solver.grids.sizes import SizeRule, fit_size_rule
from solver.models.windows import fit_windows

NO_WINDOW = -1


@dataclass(frozen=True, eq=False)
class Examples:
    pairs: PairTable
    task: np.ndarray  # (N,) row of the model's task table
    hints: np.ndarray  # (N, 2) expected output shape; a side may be UNKNOWN
    frames: np.ndarray  # (N, 2) the rectangle that holds the input and any answer; never set by the pair's own output
    corners: np.ndarray  # (N, 2) where in the input the output belongs, or NO_WINDOW; only a pair's target needs it


class Dataset:
    """Training pairs, and the size rule that each group of them obeys."""

    def __init__(self, pairs: PairTable, task_ids: Sequence[str]) -> None:
        """`task_ids` names the rows of the model's task table."""
        row_of = {task_id: row for row, task_id in enumerate(task_ids)}
        self._rules: dict[int, SizeRule] = {}
        self._has_windows = np.zeros(len(pairs.group_ids), bool)
        corners = np.full((len(pairs), 2), NO_WINDOW)
        for group, rows in _by_group(pairs):
            self._rules[group] = rule = fit_size_rule(pairs.shapes[rows])
            if (found := fit_windows(pairs, rows, all(rule.lines))) is not None:
                corners[rows], self._has_windows[group] = found, True
        self._task_row = {group: row_of[pairs.group_ids[group]] for group in self._rules}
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
        task = np.empty(len(pairs), np.int64)
        hints, frames = np.empty((2, len(pairs), 2), np.int64)
        for group, rows in _by_group(pairs):
            inputs, rule = pairs.shapes[rows, :2], self._rules[group]
            task[rows] = self._task_row[group]
            hints[rows] = inputs if self._has_windows[group] else rule.hints(inputs, choice)
            frames[rows] = rule.frames(inputs, hints[rows])
        return Examples(pairs, task, hints, frames, corners)


def _by_group(pairs: PairTable) -> list[tuple[int, np.ndarray]]:
    order = np.argsort(pairs.group, kind="stable")
    groups, firsts = np.unique(pairs.group[order], return_index=True)
    return list(zip(groups.tolist(), np.split(order, firsts[1:]), strict=True))
