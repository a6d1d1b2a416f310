"""A scene: one grid for each demo and test input, laid end to end so that an operation works on all at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import MAX_SIDE, Grid
from solver.grids.jit import inner, kernel
from solver.grids.objects import background
from solver.grids.views import source_cell
from solver.programs.language import DOWNS, NONE, RIGHTS, Evaluator
from solver.programs.tallies import tally


@kernel
def background_of(grid: Grid) -> int:
    return background(grid)


@inner
def undoing(symmetry: int) -> int:
    """Only the two quarter turns do not undo themselves."""
    return symmetry ^ 3 if 5 <= symmetry <= 6 else symmetry


@kernel
def turned_place(symmetry: int, row: int, col: int, height: int, width: int) -> tuple[int, int]:
    """Where a cell lies once its grid is turned."""
    return source_cell(undoing(symmetry), row, col, height, width)


class Cut(NamedTuple):
    """A grid made of some rows and columns of another, each given as a slice, a mask or indices."""

    rows: Any
    cols: Any
    grid: Grid | None = None  # if it has other colours than those cells


class Scene(Evaluator):
    """G grids of N cells in all. A *figure* is a cell that has not its grid's background colour."""

    def __init__(
        self,
        grids: Sequence[Grid],
        backs: Sequence[int] | None = None,
        inputs: "Scene | None" = None,
        cuts: tuple[Sequence[Cut], ...] | None = (),
    ) -> None:
        """`cuts` lead from the cells of `inputs` to these. They are None if no cuts do."""
        super().__init__()
        self.grids, self._inputs, self.cuts = grids, inputs, cuts
        self.backs = tuple(map(background_of, grids) if backs is None else backs)

    @property
    def inputs(self) -> "Scene":
        """The scene that the program began with."""
        return self._inputs or self

    def with_grids(self, made: Sequence[Any]) -> "Scene | None":
        """Of a grid or a `Cut` for each grid. None if any is None, empty or too large."""
        cuts, grids = None, []
        for old, new in zip(self.grids, made, strict=True):
            grid = (old[new.rows][:, new.cols] if new.grid is None else new.grid) if isinstance(new, Cut) else new
            if grid is None or not grid.size or max(grid.shape) > MAX_SIDE:
                return None
            grids.append(np.ascontiguousarray(grid, np.uint8))
        if self.cuts is not None and all(isinstance(new, Cut) for new in made):
            cuts = (*self.cuts, made)
        return Scene(grids, self.backs, self.inputs, cuts)

    def with_cells(self, cells: np.ndarray) -> "Scene":
        return Scene(self.split(cells.astype(np.uint8)), self.backs, self.inputs, self.cuts)

    def with_backs(self, backs: Sequence[int]) -> "Scene":
        """It has nothing yet of all that has been computed on this one."""
        return Scene(self.grids, backs, self.inputs, self.cuts)

    @cached_property
    def origins(self) -> np.ndarray:
        """(N,): the cell of `inputs` that each stands for, or -1."""
        if self.cuts is None:
            return np.full(len(self.cells), -1)
        places = self.inputs.split(np.arange(len(self.inputs.cells)))
        for cuts in self.cuts:
            places = [grid[cut.rows][:, cut.cols] for grid, cut in zip(places, cuts, strict=True)]
        return np.concatenate([grid.ravel() for grid in places])

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """(N,) -> G grids"""
        return [values[start : start + tall * wide].reshape(tall, wide) for start, tall, wide in self.layout.tolist()]

    @cached_property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        return tuple([grid.shape for grid in self.grids])

    @cached_property
    def content(self) -> bytes:
        return b"".join([grid.tobytes() for grid in self.grids])

    @cached_property
    def layout(self) -> np.ndarray:
        """(G, 3): each grid's first cell, height and width."""
        shapes = np.array(self.shapes)
        sizes = shapes[:, 0] * shapes[:, 1]
        return np.column_stack([sizes.cumsum() - sizes, shapes])

    @cached_property
    def padded(self) -> np.ndarray:
        """(N + 1,): the colours, and then NONE, which the index -1 of a missing cell reads."""
        return np.frombuffer(self.content + bytes([NONE]), np.uint8).astype(np.int64)

    @cached_property
    def cells(self) -> np.ndarray:
        return self.padded[:-1]

    @cached_property
    def grid(self) -> np.ndarray:
        """(N,), like all down to `figure`: each cell's grid."""
        return np.arange(len(self.grids)).repeat(self.layout[:, 1] * self.layout[:, 2])

    @cached_property
    def start(self) -> np.ndarray:
        return self.layout[self.grid, 0]

    @cached_property
    def height(self) -> np.ndarray:
        return self.layout[self.grid, 1]

    @cached_property
    def width(self) -> np.ndarray:
        return self.layout[self.grid, 2]

    @cached_property
    def row(self) -> np.ndarray:
        return (np.arange(len(self.grid)) - self.start) // self.width

    @cached_property
    def col(self) -> np.ndarray:
        return np.arange(len(self.grid)) - self.start - self.row * self.width

    @cached_property
    def back(self) -> np.ndarray:
        return np.array(self.backs)[self.grid]

    @cached_property
    def figure(self) -> np.ndarray:
        return self.cells != self.back

    def index(self, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        """(..., N) places, each in its cell's own grid -> the cells there, or -1."""
        inside = (row >= 0) & (row < self.height) & (col >= 0) & (col < self.width)
        return np.where(inside, self.start + row * self.width + col, -1)

    def at(self, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        return self.padded[self.index(row, col)]

    @cached_property
    def steps(self) -> np.ndarray:
        """(8, N): the next cell in each direction."""
        return self.index(self.row + DOWNS[:, None], self.col + RIGHTS[:, None])

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(8, N) colours"""
        return self.padded[self.steps]

    @cached_property
    def counts(self) -> np.ndarray:
        """(G, 11): the figures of each colour."""
        return tally(self.grid, np.where(self.figure, self.cells, NONE), len(self.grids))

    @cached_property
    def shared_colours(self) -> list[bool]:
        """Whether every grid has figures of each colour."""
        return self.counts.all(0).tolist()
