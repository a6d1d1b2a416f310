"""Many input-output pairs in a few flat arrays, as kernels want them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from solver.arc.tasks import Grid, Pair


@dataclass(frozen=True, eq=False)
class PairTable:
    """N pairs in groups. A group is one task as one source draws it, so two groups may share a task id."""

    group_ids: tuple[str, ...]  # the task id of each group
    group: np.ndarray  # (N,) index into group_ids
    shapes: np.ndarray  # (N, 4) input height and width, output height and width
    starts: np.ndarray  # (N,) where each input begins in `cells`; its output follows it
    cells: np.ndarray  # uint8, grids row by row

    @classmethod
    def from_packed(cls, group_ids: Iterable[str], group: np.ndarray, shapes: np.ndarray, cells: np.ndarray) -> Self:
        """From grids that lie end to end in `cells`."""
        shapes = shapes.astype(np.int64).reshape(-1, 4)
        lengths = shapes[:, 0] * shapes[:, 1] + shapes[:, 2] * shapes[:, 3]
        return cls(tuple(group_ids), group.astype(np.int64), shapes, np.cumsum(lengths) - lengths, cells)

    @classmethod
    def from_groups(cls, groups: Sequence[tuple[str, Sequence[Pair]]]) -> Self:
        grids = [grid for _, pairs in groups for pair in pairs for grid in pair]
        return cls.from_packed(
            [task_id for task_id, _ in groups],
            np.repeat(np.arange(len(groups)), [len(pairs) for _, pairs in groups]),
            np.array([grid.shape for grid in grids]),
            np.concatenate([np.empty(0, np.uint8), *(grid.ravel() for grid in grids)]),
        )

    @classmethod
    def concatenate(cls, tables: Sequence["PairTable"]) -> Self:
        first_group = np.cumsum([0, *(len(table.group_ids) for table in tables)])
        first_cell = np.cumsum([0, *(len(table.cells) for table in tables)])
        return cls(
            tuple(task_id for table in tables for task_id in table.group_ids),
            np.concatenate([table.group + first_group[index] for index, table in enumerate(tables)]),
            np.concatenate([table.shapes for table in tables]),
            np.concatenate([table.starts + first_cell[index] for index, table in enumerate(tables)]),
            np.concatenate([table.cells for table in tables]),
        )

    def __len__(self) -> int:
        return len(self.group)

    def select(self, rows: np.ndarray) -> Self:
        """The pairs at `rows` (indices or a mask), sharing this table's cells and groups."""
        return replace(self, group=self.group[rows], shapes=self.shapes[rows], starts=self.starts[rows])

    def rows_of(self, task_id: str) -> np.ndarray:
        return np.flatnonzero(np.array([one == task_id for one in self.group_ids], bool)[self.group])

    def pair(self, row: int) -> Pair:
        start = self.starts[row]
        source = self._grid(start, *self.shapes[row, :2])
        return Pair(source, self._grid(start + source.size, *self.shapes[row, 2:]))

    def first(self, tasks: int | None, pairs: int | None) -> Self:
        """The first so many tasks by id, and of each of their groups the first so many pairs. None means all."""
        wanted = set(self.task_ids()[:tasks])
        kept = np.array([task_id in wanted for task_id in self.group_ids], bool)[self.group]
        if pairs is not None:
            order = np.argsort(self.group, kind="stable")
            kept[order[pairs:]] &= self.group[order[pairs:]] != self.group[order[:-pairs]]
        return self.select(kept)

    def task_ids(self) -> list[str]:
        """The ids of the tasks that have a pair here, sorted."""
        return sorted({self.group_ids[group] for group in np.unique(self.group)})

    def _grid(self, start: int, height: int, width: int) -> Grid:
        return self.cells[start : start + height * width].reshape(height, width)
