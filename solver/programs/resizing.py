"""Operations that give a grid a new size, by a rule that is read off the demos."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from solver.arc.tasks import MAX_SIDE, Grid
from solver.programs import repair
from solver.programs.algebra import Counting, summary
from solver.programs.language import NONE, Named, Operation, Sort, Turn, operation
from solver.programs.repair import Regularity, turned
from solver.programs.scene import Cut, Scene


def resize(cost: float, wording: str, *choices: Any) -> Callable[[Callable[..., Grid | Cut | None]], Operation]:
    """Of a function of a grid, its background and its new height and width. The size is the last argument."""

    def declare(function: Callable[..., Grid | Cut | None]) -> Operation:
        @wraps(function)
        def on_scene(scene: Scene, *arguments: Any) -> Scene | None:
            *others, size = arguments
            grids = []
            for grid, back, shape in zip(scene.grids, scene.backs, size.of(scene), strict=True):
                if (
                    not 0 < min(shape) <= max(shape) <= MAX_SIDE
                    or (made := function(grid, back, *shape, *others)) is None
                ):
                    return None
                grids.append(made)
            return scene.with_grids(grids)

        return operation(Sort.RESIZE, cost, wording, *choices, ())(on_scene)

    return declare


def _grows(grid: Grid, tall: int, wide: int) -> bool:
    return tall >= len(grid) and wide >= grid.shape[1]


def _shrinks(grid: Grid, tall: int, wide: int) -> bool:
    return tall <= len(grid) and wide <= grid.shape[1]


@resize(2, "start from an empty grid with {}")
def blank(grid: Grid, back: int, tall: int, wide: int) -> Grid:
    return np.full((tall, wide), back)


@resize(1.7, "stretch it to {}")
def stretch(grid: Grid, back: int, tall: int, wide: int) -> Cut:
    rows, cols = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip((tall, wide), grid.shape, strict=True)
    )
    return Cut(rows, cols)


@resize(2, "give each part its commonest colour, {}, to get {}", Counting)
def shrink(grid: Grid, back: int, tall: int, wide: int, counting: Counting) -> Cut | None:
    if not _shrinks(grid, tall, wide):
        return None
    rows, cols = (np.arange(old) * new // old for new, old in zip((tall, wide), grid.shape, strict=True))
    return summary(grid, rows, cols, NONE if counting else back, back)


@resize(1, "tile it to {}")
def tile(grid: Grid, back: int, tall: int, wide: int) -> Cut | None:
    grows = tall > len(grid) or wide > grid.shape[1]
    return (
        Cut(np.arange(tall) % len(grid), np.arange(wide) % grid.shape[1])
        if grows or (tall, wide) == grid.shape
        else None
    )


class Tiles(NamedTuple):
    turns: tuple[tuple[int, ...], ...]  # -1 for an empty tile

    @property
    def cost(self) -> float:
        flat = [turn for row in self.turns for turn in row]
        return 1.5 * len(set(flat)) + 0.3 * len(flat)

    def __str__(self) -> str:
        return "; ".join(", ".join("empty" if turn < 0 else str(Turn(turn)) for turn in row) for row in self.turns)


@resize(0, "tile it, with the tiles {}, to {}", ())
def mosaic(grid: Grid, back: int, tall: int, wide: int, tiles: Tiles) -> Grid | None:
    pieces = [[np.full_like(grid, back) if turn < 0 else turned(grid, turn) for turn in row] for row in tiles.turns]
    return np.block(pieces) if all(piece.shape == grid.shape for row in pieces for piece in row) else None


def read_tiles(scene: Scene, outputs: Sequence[Grid]) -> Tiles | None:
    """The turn that agrees best with the outputs in each tile."""
    counts = {np.divide(output.shape, grid.shape).tobytes() for grid, output in zip(scene.grids, outputs, strict=False)}
    (down, rest), (across, more) = map(divmod, outputs[0].shape, scene.shapes[0])
    if len(counts) > 1 or rest or more or not 1 < down * across <= 36:
        return None
    turns = range(8 if all(tall == wide for tall, wide in scene.shapes) else 4)
    agreeing = 0
    for grid, back, output in zip(scene.grids, scene.backs, outputs, strict=False):
        images = np.array([*(turned(grid, turn) for turn in turns), np.full_like(grid, back)])
        agreeing += (output.reshape(down, len(grid), across, -1) == images[:, None, :, None]).sum((2, 4))
    best = np.argmax(agreeing, axis=0)
    return Tiles(tuple(map(tuple, np.where(best == len(turns), -1, best).tolist())))


class Place(Named):
    TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, BOTTOM_RIGHT, MIDDLE = range(5)


def _margins(grid: Grid, tall: int, wide: int, place: Place) -> list[tuple[int, int]]:
    halves = (1, 1) if place is Place.MIDDLE else (place & 2, 2 * (place & 1))
    spare = tall - len(grid), wide - grid.shape[1]
    return [(room * half // 2, room - room * half // 2) for room, half in zip(spare, halves, strict=True)]


class Padding(NamedTuple):
    words: str
    mode: Any  # as numpy names it
    place: Place  # of the grid
    cost: float

    def __str__(self) -> str:
        return self.words


_PADDINGS = [
    Padding("mirror it to and fro", "symmetric", Place.TOP_LEFT, math.log2(3) + 2),
    Padding("mirror it to and fro about its last row and column", "reflect", Place.TOP_LEFT, math.log2(3) + 2),
    Padding("repeat its edges outwards", "edge", Place.MIDDLE, math.log2(3) + 2),
    *(
        Padding(f"add background, keeping it in the {place}", "constant", place, math.log2(len(Place)))
        for place in Place
    ),
]


@resize(0.5, "{}, to {}", _PADDINGS)
def pad(grid: Grid, back: int, tall: int, wide: int, padding: Padding) -> Grid | None:
    filling = {"constant_values": back} if padding.mode == "constant" else {}
    margins = _margins(grid, tall, wide, padding.place)
    return np.pad(grid, margins, padding.mode, **filling) if _grows(grid, tall, wide) else None


@resize(4, "continue its periods, to {}")
def extend(grid: Grid, back: int, tall: int, wide: int) -> Grid | None:
    if not _grows(grid, tall, wide):
        return None
    padded = np.full((tall, wide), NONE, np.uint8)
    padded[: len(grid), : grid.shape[1]] = grid
    filled = repair.inpaint(padded, back, Regularity.PERIODS)
    return np.where(filled == NONE, np.pad(grid, _margins(grid, tall, wide, Place.TOP_LEFT), "wrap"), filled)


def _window(top: int, left: int, tall: int, wide: int) -> Cut:
    return Cut(slice(top, top + tall), slice(left, left + wide))


@resize(0, "take the {} part with {}", Place)
def corner(grid: Grid, back: int, tall: int, wide: int, place: Place) -> Cut | None:
    (top, _), (left, _) = _margins(grid, tall, wide, place)
    return _window(-top, -left, tall, wide) if _shrinks(grid, tall, wide) else None


@resize(5, "take the fullest window with {}")
def window(grid: Grid, back: int, tall: int, wide: int) -> Cut | None:
    if not _shrinks(grid, tall, wide):
        return None
    sums = np.zeros((len(grid) + 1, grid.shape[1] + 1), np.int64)
    sums[1:, 1:] = (grid != back).cumsum(0).cumsum(1)
    figures = sums[tall:, wide:] - sums[:-tall, wide:] - sums[tall:, :-wide] + sums[:-tall, :-wide]
    top, left = divmod(int(figures.argmax()), figures.shape[1])
    return _window(top, left, tall, wide)
