"""A scene: one grid for each demo and test input, laid end to end so that an operation works on all at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import MAX_SIDE, Grid
from solver.grids.jit import kernel
from solver.grids.objects import background
from solver.programs.language import DOWNS, NONE, RIGHTS, Evaluator

PALETTE = np.arange(NONE + 1)


@kernel
def background_of(grid: Grid) -> int:
    return background(grid)


@kernel
def turned_place(symmetry: int, row: int, col: int, height: int, width: int) -> tuple[int, int]:
    """Where a cell lies once its grid is turned."""
    if symmetry & 4:
        row, col, height, width = col, row, width, height
    return height - 1 - row if symmetry & 1 else row, width - 1 - col if symmetry & 2 else col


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


def tally(groups: np.ndarray, colours: np.ndarray, count: int) -> np.ndarray:
    """(count, 11): how often each group has each colour. NONE is not counted."""
    counts = np.bincount((groups * (NONE + 1) + colours).ravel(), minlength=count * (NONE + 1)).reshape(count, NONE + 1)
    counts[:, NONE] = 0
    return counts


@kernel
def extremes(counts: np.ndarray) -> np.ndarray:
    """(n, 11) tallies -> (4, n): the commonest and the rarest colour that is there, their set, and their number.

    A colour is NONE if there is none, or if several tie.
    """
    found = np.zeros((4, len(counts)), np.int64)
    for group in range(len(counts)):
        most, least = 0, 2**30
        found[0, group] = found[1, group] = NONE
        for colour in range(NONE):
            count = counts[group, colour]
            if count:
                found[2, group] |= 1 << colour
                found[3, group] += 1
                if count >= most:
                    found[0, group], most = colour if count > most else NONE, count
                if count <= least:
                    found[1, group], least = colour if count < least else NONE, count
    return found


def colour_set(bits: np.ndarray, back: np.ndarray) -> np.ndarray:
    """As `Kind.COLOURS` has it."""
    return bits & ~(1 << NONE) | (bits & ~(1 << back | 1 << NONE) != 0) << NONE


def standings(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(3, n): within its group, how many different values are greater and less than each, and how many equal it."""
    keys = (groups << 32) + values
    return _standings(keys, keys.argsort())


@kernel
def _standings(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    found, count = np.zeros((3, len(keys)), np.int64), len(keys)
    for side in range(2):
        rank, run, last = 0, 0, -1 << 40
        for place in range(count):
            item = order[place if side else count - 1 - place]
            if keys[item] != last:
                rank, run = rank + 1 if abs(keys[item] - last) < 1 << 31 else 0, 0
            found[side, item], last = rank, keys[item]
            found[2, item] += run + side
            run += 1
    return found


@kernel
def runs(steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(2, 8, N): in each direction, the first cell with another value or else -1, and how many cells lie between."""
    count = len(values)
    found = np.zeros((2, 8, count), np.int64)
    for way in range(8):
        for place in range(count):
            cell = count - 1 - place if 2 <= way <= 5 else place
            following = steps[way, cell]
            if following >= 0 and values[following] == values[cell]:
                found[0, way, cell], found[1, way, cell] = found[0, way, following], found[1, way, following] + 1
            else:
                found[0, way, cell] = following
    return found


@kernel
def spread(steps: np.ndarray, seeds: np.ndarray, stride: int) -> np.ndarray:
    """(3, N): each cell's distance from those whose seed is not NONE; the nearest seed, or NONE in a tie; and a queue.

    It takes every `stride`-th direction. With no seed, the distance is 0.
    """
    found, size = np.zeros((3, len(seeds)), np.int64), 0
    for cell in range(len(seeds)):
        found[1, cell] = seeds[cell]
        if seeds[cell] != NONE:
            found[2, size] = cell
            size += 1
    head = 0
    while head < size:
        cell = found[2, head]
        head += 1
        for way in range(0, 8, stride):
            other = steps[way, cell]
            if other >= 0 and seeds[other] == NONE:
                if not found[0, other]:
                    found[0, other], found[1, other], found[2, size] = found[0, cell] + 1, found[1, cell], other
                    size += 1
                elif found[0, other] > found[0, cell] and found[1, other] != found[1, cell]:
                    found[1, other] = NONE
    return found
