"""Frames: ways to redraw a task, each grid by a look at its input, so that one simple program serves all of them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from solver.arc.tasks import Grid
from solver.programs.algebra import first_lines, fresh_rows
from solver.programs.language import NONE, Sort, Turn, operation, terms_of
from solver.programs.parses import dividers, panel_numbers
from solver.programs.repair import turned
from solver.programs.scene import Scene, undoing

frame = partial(operation, Sort.FRAME)

type Change = Callable[[Grid], Grid | None]


class Frame(NamedTuple):
    inward: Sequence[Change]  # for each grid
    outward: Sequence[Change]
    is_uniform: bool = False  # it changes every grid alike, and so makes nothing simpler

    def enter(self, grids: Sequence[Grid]) -> Scene | None:
        """Of the first so many."""
        return _changed(self.inward, grids)

    def leave(self, grids: Sequence[Grid]) -> Scene | None:
        return _changed(self.outward, grids)


def _changed(changes: Sequence[Change], grids: Sequence[Grid]) -> Scene | None:
    made = [change(grid) for change, grid in zip(changes, grids, strict=False)]
    whole = [np.ascontiguousarray(grid, np.uint8) for grid in made if grid is not None and grid.size]
    return Scene(whole) if len(whole) == len(made) else None


def _turning(turns: Sequence[int]) -> Frame:
    inward, outward = ([partial(turned, symmetry=turn) for turn in each] for each in (turns, map(undoing, turns)))
    return Frame(inward, outward, len(set(turns)) == 1)


def _pairing(changes: Iterable[tuple[Change, Change]]) -> Frame:
    inward, outward = zip(*changes, strict=True)
    return Frame(inward, outward)


@frame(3, "transpose it if it is taller than wide")
def landscape(scene: Scene) -> Frame:
    return _turning([Turn.TRANSPOSED * (tall > wide) for tall, wide in scene.shapes])


def _grain(grid: Grid, back: int) -> tuple[int, int]:
    return int(((grid == grid[:, :1]).all(1) & (grid[:, 0] != back)).sum()), int(
        ((grid[:, 1:] == grid[:, :-1]) & (grid[:, 1:] != back)).sum()
    )


@frame(2.5, "transpose it if its lines run up and down")
def level(scene: Scene) -> Frame:
    grids = zip(scene.grids, scene.backs, strict=True)
    return _turning([Turn.TRANSPOSED * (_grain(grid.T, back) > _grain(grid, back)) for grid, back in grids])


@frame(4.5, "turn it so that its fullest edge is at the bottom")
def grounded(scene: Scene) -> Frame:
    turns = Turn.UNTURNED, Turn.UPSIDE_DOWN, Turn.TRANSPOSED, Turn.TURNED_LEFT
    masks = (grid != back for grid, back in zip(scene.grids, scene.backs, strict=True))
    return _turning([max(turns, key=lambda turn: tuple(turned(mask, turn)[::-1].mean(1))) for mask in masks])


def _zooming(grid: Grid, rows: np.ndarray, cols: np.ndarray) -> tuple[Change, Change]:
    """Lines with one number become one line. Those numbered -1 go, and come back as `grid` has them."""
    small = np.ix_(first_lines(rows), first_lines(cols))

    def outward(other: Grid) -> Grid | None:
        fits = other.shape == (rows.max() + 1, cols.max() + 1)
        return np.where(rows[:, None] | cols < 0, grid, other[rows[:, None], cols]) if fits else None

    return lambda other: other[small] if other.shape == grid.shape else None, outward


@frame(2, "make each panel one cell")
def lattice(scene: Scene) -> Frame | None:
    grids = list(zip(scene.grids, scene.backs, strict=True))
    if not all(lines.any() for each in grids for lines in dividers(*each)):
        return None
    return _pairing(_zooming(grid, *panel_numbers(grid, back)) for grid, back in grids)


@frame(5, "merge equal rows and columns that are adjacent")
def zoomed_out(scene: Scene) -> Frame:
    changes = (_zooming(grid, fresh_rows(grid).cumsum() - 1, fresh_rows(grid.T).cumsum() - 1) for grid in scene.grids)
    return _pairing(changes)


class Kept(NamedTuple):
    """Colours that keep their meaning throughout a task."""

    colours: tuple[int, ...]
    cost: float = 0.0


@frame(5, "rename the colours that vary between the demos in the order of their areas", ())
def roles(scene: Scene, kept: Kept) -> Frame:
    free, maps = [colour for colour in range(NONE) if colour not in kept.colours], []
    for grid in scene.grids:
        areas = np.bincount(grid.ravel(), minlength=NONE)
        firsts = [grid.tobytes().find(colour) for colour in range(NONE)]
        maps.append(originals := np.arange(NONE))
        originals[free] = sorted(free, key=lambda colour: (-areas[colour], firsts[colour]))
    return _pairing((partial(np.take, originals.argsort()), partial(np.take, originals)) for originals in maps)


def kept_colours(inputs: Sequence[Grid], outputs: Sequence[Grid]) -> Kept:
    """Those in every input, and those that an output brings in."""
    kept = set.intersection(*(set(grid.tobytes()) for grid in inputs))
    for before, after in zip(inputs, outputs, strict=False):
        kept |= set(after.tobytes()) - set(before.tobytes())
    return Kept(tuple(sorted(kept)))


FRAMES = terms_of(Sort.FRAME)
