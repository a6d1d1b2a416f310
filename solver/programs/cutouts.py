"""Operations that cut objects out of a grid: one of them, or all, to be arranged anew."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.tasks import Grid
from solver.programs import object_attributes as attributes
from solver.programs import parses
from solver.programs.algebra import on_scenes
from solver.programs.conditions import Literal, Literals
from solver.programs.language import End, Named, Operation, Term
from solver.programs.object_attributes import OBJECT_PRICES, attribute_table
from solver.programs.objects import Objects
from solver.programs.scene import Cut, Scene

TIE_BITS = 3.0  # more for a test that several objects of a grid pass
MAX_PICKS, MAX_PIECES = 24, 30


class Pick(NamedTuple):
    """The first object of each grid that passes a test."""

    literal: Literal | None
    cost: float

    def operations(self) -> Iterator[Operation]:
        return self.literal.attribute.operations() if self.literal else iter(())

    def __str__(self) -> str:
        return f" where {self.literal}" if self.literal else ""


def _cut(objects: Objects, one: int, alone: bool = True) -> Cut:
    top, left, bottom, right, start, height, width, back = objects.boxes[one].tolist()
    box = np.s_[top : bottom + 1, left : right + 1]
    grid = objects.scene.grids[objects.grid[one]][box]
    if alone:
        grid = np.where(objects.extent[start : start + height * width].reshape(height, width)[box] == one, grid, back)
    return Cut(*box, grid)


def _cropped(scene: Scene, parse: Term, pick: Pick, alone: bool) -> Scene | None:
    objects = scene[parse]
    passing = np.arange(objects.count)
    if pick.literal and objects.count:
        passing = passing[pick.literal.holds(objects, objects.colour, objects.back)]
    grids, firsts = np.unique(objects.grid[passing], return_index=True)
    return (
        scene.with_grids([_cut(objects, one, alone) for one in passing[firsts]])
        if len(grids) == len(scene.grids)
        else None
    )


@on_scenes(0.5, "crop it to the {}{}", (), ())
def crop(scene: Scene, parse: Term, pick: Pick) -> Scene | None:
    return _cropped(scene, parse, pick, False)


@on_scenes(2.5, "cut out, with nothing else, the {}{}", (), ())
def cut_out(scene: Scene, parse: Term, pick: Pick) -> Scene | None:
    return _cropped(scene, parse, pick, True)


def crops(scene: Scene, parse: Term) -> Iterator[Term]:
    """With the cheapest test for each different choice of objects."""
    objects = scene[parse]
    starts = objects.grid.searchsorted(np.arange(len(scene.grids) + 1))
    if not np.diff(starts).all():
        return
    picks = [Pick(None, TIE_BITS * 3 * (objects.count > len(scene.grids)))]
    literals = Literals(
        OBJECT_PRICES, attribute_table(objects), objects.colour, objects.back, objects.grid, len(scene.grids)
    )
    passes = np.unpackbits(literals.bits.T.copy().view(np.uint8), axis=1, count=objects.count, bitorder="little")
    counts = np.add.reduceat(passes, starts[:-1], axis=1, dtype=np.int64)
    costs = literals.costs(OBJECT_PRICES.costs) - 2.5 + TIE_BITS * np.log2(np.maximum(counts.max(1), 1))
    firsts = np.minimum.reduceat(np.where(passes, np.arange(objects.count), objects.count), starts[:-1], axis=1)
    seen: set[bytes] = set()
    for index in np.flatnonzero(counts.all(1))[costs[counts.all(1)].argsort(kind="stable")].tolist():
        if len(seen) < MAX_PICKS and (key := firsts[index].tobytes()) not in seen:
            seen.add(key)
            picks.append(Pick(literals[index], float(costs[index])))
    for pick in picks:
        yield from (crop(parse, pick), cut_out(parse, pick))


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
        return np.asarray(_cut(objects, one).grid)
    length = max(objects.size[one], 1) if form is Form.AS_A_BAR_OF_ITS_CELLS else 1
    return np.full((length, 1) if upright else (1, length), objects.counts[one].argmax())


_PIECES = [parses.wholes(), parses.shapes(), parses.colours()]
_ORDERS = [attributes.size(), attributes.row(), attributes.column(), attributes.specks(), attributes.area()]


@on_scenes(0, "line up each {}, {}, in a {}, from the {} by {}", _PIECES, Form, ["row", "column"], End, _ORDERS)
def line_up(scene: Scene, parse: Term, form: Form, line: str, end: End, key: Term) -> Scene | None:
    objects = scene[parse]
    if not objects.count or not (found := _by_grid(objects, (objects[key] * (2 * end - 1)).argsort(kind="stable"))):
        return None
    pieces = [[_piece(objects, one, form, line == "row") for one in ones] for ones in found]
    tables = [[row] if line == "row" else [[piece] for piece in row] for row in pieces]
    return scene.with_grids([_joined(*each) for each in zip(tables, scene.backs, strict=True)])


def _bands(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The number of each span's band. A span opens a new one if it begins past the middle of the one before."""
    order = starts.argsort(kind="stable")
    bands = np.zeros(len(starts), np.int64)
    bands[order[1:]] = (2 * np.diff(starts[order]) >= lengths[order[:-1]]).cumsum()
    return bands


def _quarters(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    centres = 2 * starts + lengths
    return (centres > np.median(centres)) + 0


@on_scenes(3, "push each {}, {}, together in {}", _PIECES, list(Form)[:2], ["rows and columns", "quarters"])
def gather(scene: Scene, parse: Term, form: Form, layout: str) -> Scene | None:
    objects, grids, place = scene[parse], [], _quarters if layout == "quarters" else _bands
    for ones, back in zip(_by_grid(objects, np.arange(objects.count)) or (), scene.backs, strict=False):
        rows, cols = place(objects.top[ones], objects.tall[ones]), place(objects.left[ones], objects.wide[ones])
        table: list[list[Grid | None]] = [[None] * (cols.max() + 1) for _ in range(rows.max() + 1)]
        for one, row, col in zip(ones, rows, cols, strict=True):
            table[row][col] = _piece(objects, one, form)
        grids.append(_joined(table, back))
    return scene.with_grids(grids) if grids else None


class Anchor(Named):
    CENTRES, TOP_LEFT_CORNERS = range(2)


@on_scenes(3, "lay each {} over the larger ones by their {}", [*_PIECES, parses.panels(), parses.clusters()], Anchor)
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
