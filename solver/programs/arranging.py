"""Operations that cut all objects out of a grid, and put them together anew."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.tasks import Grid
from solver.programs import object_attributes as attributes
from solver.programs import parses
from solver.programs.algebra import on_scenes
from solver.programs.cutouts import cut_of
from solver.programs.language import End, Named, Term
from solver.programs.objects import Objects
from solver.programs.scene import Scene

MAX_PIECES = 30


def _by_grid(objects: Objects, order: np.ndarray) -> list[list[int]] | None:
    found = [order[objects.grid[order] == grid].tolist() for grid in range(len(objects.scene.grids))]
    return found if all(0 < len(ones) <= MAX_PIECES for ones in found) else None


def _joined(rows: Sequence[Sequence[Grid | None]], back: int) -> Grid | None:
    """Each row is as tall as its tallest piece, and each column as wide as its widest."""
    shapes = np.array([[(0, 0) if piece is None else piece.shape for piece in row] for row in rows])
    tops, lefts = np.append(0, shapes[..., 0].max(1).cumsum()), np.append(0, shapes[..., 1].max(0).cumsum())
    grid = np.full((tops[-1], lefts[-1]), back, np.uint8)
    for top, row in zip(tops, rows, strict=False):
        for left, piece in zip(lefts, row, strict=False):
            if piece is not None:
                grid[top : top + len(piece), left : left + piece.shape[1]] = piece
    return grid


class Form(Named):
    AS_IT_IS, AS_ONE_CELL, AS_A_BAR_OF_ITS_CELLS = range(3)


def _piece(objects: Objects, one: int, form: Form, upright: bool = False) -> Grid:
    if form is Form.AS_IT_IS:
        return np.asarray(cut_of(objects, one).grid)
    length = max(objects.size[one], 1) if form is Form.AS_A_BAR_OF_ITS_CELLS else 1
    return np.full((length, 1) if upright else (1, length), objects.counts[one].argmax())


_PIECES = [parses.wholes(), parses.shapes(), parses.colours()]


class Layout(NamedTuple):
    """In a row or a column in some order, or else as they lay, in rows and columns or in quarters."""

    name: str
    key: Term | None = None
    end: End = End.LEAST

    @property
    def cost(self) -> float:
        return 2 + (self.key.cost - 1 if self.key else 0)

    def __str__(self) -> str:
        return self.name + f", from the {self.end} by {self.key}" * bool(self.key)


_ORDERS = [attributes.size(), attributes.row(), attributes.column(), attributes.marks()]
_LAYOUTS = [Layout("rows and columns"), Layout("quarters")]
_LAYOUTS += [Layout(name, key, end) for key in _ORDERS for name in ("a row", "a column") for end in End]


def _bands(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The number of each span's band. A span opens a new one if it begins past the middle of the one before."""
    order = starts.argsort(kind="stable")
    bands = np.zeros(len(starts), np.int64)
    bands[order[1:]] = (2 * np.diff(starts[order]) >= lengths[order[:-1]]).cumsum()
    return bands


def _quarters(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    centres = 2 * starts + lengths
    return (centres > np.median(centres)) + 0


def _places(objects: Objects, ones: list[int], layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    if layout.key:
        places = (objects[layout.key][ones] * (2 * layout.end - 1)).argsort(kind="stable").argsort()
        return (0 * places, places) if layout.name == "a row" else (places, 0 * places)
    place = _quarters if layout.name == "quarters" else _bands
    return place(objects.top[ones], objects.tall[ones]), place(objects.left[ones], objects.wide[ones])


@on_scenes(0.5, "take each {}, {}, and push them together in {}", _PIECES, Form, _LAYOUTS)
def arrange(scene: Scene, parse: Term, form: Form, layout: Layout) -> Scene | None:
    objects, grids = scene[parse], []
    for ones, back in zip(_by_grid(objects, np.arange(objects.count)) or (), scene.backs, strict=False):
        rows, cols = _places(objects, ones, layout)
        table: list[list[Grid | None]] = [[None] * (cols.max() + 1) for _ in range(rows.max() + 1)]
        for one, row, col in zip(ones, rows, cols, strict=True):
            table[row][col] = _piece(objects, one, form, layout.name == "a row")
        grids.append(_joined(table, back))
    return scene.with_grids(grids) if grids else None


class Anchor(Named):
    CENTRES, TOP_LEFT_CORNERS = range(2)


@on_scenes(3, "lay each {} over the larger ones by their {}", [*_PIECES, parses.panels()], Anchor)
def pile(scene: Scene, parse: Term, anchor: Anchor) -> Scene | None:
    objects, grids = scene[parse], []
    order = (-objects.tall * objects.wide * 1024 - objects.size).argsort(kind="stable")
    for ones, back in zip(_by_grid(objects, order) or (), scene.backs, strict=False):
        grid = np.full((objects.tall[ones].max(), objects.wide[ones].max()), back, np.uint8)
        for piece in (_piece(objects, one, Form.AS_IT_IS) for one in ones):
            top, left = (0, 0) if anchor else np.subtract(grid.shape, piece.shape) // 2
            np.copyto(grid[top : top + len(piece), left : left + piece.shape[1]], piece, "unsafe", piece != back)
        grids.append(grid)
    return scene.with_grids(grids) if grids else None
