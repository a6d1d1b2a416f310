"""Inputs that are drawn from nothing. A *style* makes any number of grids that look like one task's."""

from collections.abc import Callable
from enum import Enum, auto
from random import Random
from typing import NamedTuple

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.views import SYMMETRIES
from solver.programs.repair import turned
from solver.programs.sampling import pieces
from solver.programs.sampling.chance import weighted

type Style = Callable[[], Grid | None]  # None if its pieces did not fit

PLACING_TRIES = 12


class Place(Enum):
    ANYWHERE, IN_LINE, ON_A_DIAGONAL, IN_PAIRS, AT_THE_TOP, AT_AN_EDGE, INSIDE, WALL, FLOOR = (auto() for _ in range(9))


class Kinship(Enum):
    """How a role's shapes are related to each other, or to those of the role before."""

    NONE, COPIES, TWINS, FRAGMENTS = (auto() for _ in range(4))


class Colouring(Enum):
    FIXED, BY_GRID, BY_PIECE, ONE_OF_TWO = (auto() for _ in range(4))


_ACROSS = (Place.WALL, Place.FLOOR)
_COLOURINGS = {Colouring.FIXED: 4.0, Colouring.BY_GRID: 2, Colouring.BY_PIECE: 3, Colouring.ONE_OF_TWO: 1}
_COUNTS = [(1, 1), (1, 2), (1, 3), (2, 3), (2, 3), (2, 4), (3, 5)]
_SIDES = [(2, 2), (2, 3), (2, 3), (3, 3), (3, 3), (2, 4), (3, 4)]


class Role(NamedTuple):
    """Some pieces of a kind that each grid has."""

    shape: pieces.Shape
    detail: pieces.Detail
    sides: tuple[int, int]
    counts: tuple[int, int]
    place: Place
    kinship: Kinship
    colourings: tuple[Colouring, Colouring]  # of the body and of the detail
    turns: int  # how many of the symmetries its pieces take
    has_room: bool  # for something to be drawn around each piece


class Placed(NamedTuple):
    top: int
    left: int
    shape: np.ndarray
    colours: list[int]


def _role(rng: Random, before: Role | None) -> Role:
    """A lone shape is most often a template, so that what follows it is markers with room around them, or fragments."""
    follows_shape = before is not None and before.shape is not pieces.dot and before.place not in _ACROSS
    follows_template = follows_shape and before is not None and before.counts == (1, 1)
    shape = weighted(rng, pieces.SHAPES | {pieces.dot: 20 if follows_template else 9 if before else 4})
    places = {
        Place.ANYWHERE: 16 if follows_template else 8,
        Place.IN_PAIRS: 1,
        Place.AT_THE_TOP: 0.4,
        Place.AT_AN_EDGE: 0.4,
    }
    kinships = {Kinship.NONE: 5.0, Kinship.COPIES: 1.0}
    if before is None:
        places |= dict.fromkeys(_ACROSS, 0.9)
    elif before.place not in _ACROSS:
        places |= {Place.IN_LINE: 8, Place.ON_A_DIAGONAL: 1.5}
        if before.shape in (pieces.ring, pieces.block) and shape is pieces.dot:
            places[Place.INSIDE] = 6
        if follows_shape:
            kinships |= {Kinship.TWINS: 0.7, Kinship.FRAGMENTS: 0.7 if before.detail is pieces.plain else 6}
    place = weighted(rng, places)
    counts = rng.choice(_COUNTS[: 2 if place in _ACROSS else 4 if place is Place.IN_PAIRS else None])
    sides, details = rng.choice(_SIDES), pieces.DETAILS
    if before is None and shape is not pieces.dot and rng.random() < 0.25:
        counts, sides, details = (1, 1), (3, 3), details | {pieces.plain: 3}
    is_marker = shape is pieces.dot and place is Place.ANYWHERE
    return Role(
        shape,
        pieces.plain if shape is pieces.dot else weighted(rng, details),
        sides,
        counts,
        place,
        weighted(rng, kinships),
        (weighted(rng, _COLOURINGS), weighted(rng, _COLOURINGS)),
        rng.choice([1, SYMMETRIES]),
        is_marker and (follows_template or rng.random() < 0.4),
    )


class Sheet:
    """A grid that is being filled with pieces, which keep a gap between them."""

    def __init__(self, rng: Random, height: int, width: int, back: int, margin: int) -> None:
        self._rng, self._margin = rng, margin
        self.grid = np.full((height, width), back, np.uint8)
        self._boxes: list[tuple[int, int, int, int]] = []

    def _corner(self, tall: int, wide: int, place: Place, anchor: Placed | None) -> tuple[int, int]:
        rng, (height, width) = self._rng, self.grid.shape
        top = self._margin + int(rng.random() * (height - tall + 1 - 2 * self._margin))
        left = self._margin + int(rng.random() * (width - wide + 1 - 2 * self._margin))
        if place is Place.AT_THE_TOP:
            return 0, left
        if place is Place.AT_AN_EDGE:
            return rng.choice([(0, left), (height - tall, left), (top, 0), (top, width - wide)])
        if place is Place.FLOOR:
            return 0 if self._boxes else height - 1, 0
        if place is Place.WALL:
            return top, 0
        if anchor is None or place is Place.ANYWHERE:
            return top, left
        rows, cols = anchor.shape.shape
        if place is Place.INSIDE:
            return anchor.top + rng.randint(1, max(rows - 2, 1)), anchor.left + rng.randint(1, max(cols - 2, 1))
        row, col = anchor.top + (rows - tall) // 2, anchor.left + (cols - wide) // 2
        if place is Place.ON_A_DIAGONAL:
            return top, col + rng.choice([-1, 1]) * (top - row)
        return rng.choice([(row, left), (top, col)])

    def put(self, shape: np.ndarray, colours: list[int], place: Place, anchor: Placed | None) -> Placed | None:
        (tall, wide), (height, width) = shape.shape, self.grid.shape
        for _ in range(PLACING_TRIES):
            top, left = self._corner(tall, wide, place, anchor)
            bottom, right = top + tall, left + wide
            if min(top, left, height - bottom, width - right) >= 0 and (
                place is Place.INSIDE
                or not any(top <= b and t <= bottom and left <= r and a <= right for t, a, b, r in self._boxes)
            ):
                self._boxes.append((top, left, bottom, right))
                np.copyto(self.grid[top:bottom, left:right], np.array([0, *colours], np.uint8)[shape], where=shape > 0)
                return Placed(top, left, shape, colours)
        return None


def _fragment(rng: Random, shape: np.ndarray) -> np.ndarray:
    """In its whole box, so that there is room to complete it."""
    if shape.max() > 1:
        return shape * (shape > 1)
    return shape * (np.arange(len(shape)) < rng.randint(1, max(len(shape) - 1, 1)))[:, None]


def _cast(rng: Random, sheet: Sheet, roles: list[Role], fixed: list[int], free: list[int]) -> bool:
    """Whether every role found room. `fixed` has two colours for each, and `free` those that they may vary among."""
    earlier: list[Placed] = []
    own, few = rng.sample(free, len(free)), rng.sample(free, len(free))[:4]
    for number, role in enumerate(roles):
        placed: list[Placed] = []
        for index in range(rng.randint(*role.counts)):
            colours = [
                {
                    Colouring.FIXED: fixed[2 * number + part],
                    Colouring.BY_GRID: own[(number + 3 * part) % len(own)],
                    Colouring.BY_PIECE: rng.choice(few) if number % 2 else own[-1 - (index + 2 * part) % len(own)],
                    Colouring.ONE_OF_TWO: fixed[2 * number + (index + part) % 2],
                }[colouring]
                for part, colouring in enumerate(role.colourings)
            ]
            anchor = earlier[index % len(earlier)] if earlier else None
            if role.place in _ACROSS:
                shape = pieces.block(rng, 1, sheet.grid.shape[1])
            elif anchor and role.kinship is Kinship.TWINS:
                shape = anchor.shape
            elif anchor and role.kinship is Kinship.FRAGMENTS:
                shape, colours = _fragment(rng, anchor.shape), anchor.colours
            elif placed and role.kinship is Kinship.COPIES:
                shape = placed[0].shape
            else:
                shape = role.detail(rng, role.shape(rng, rng.randint(*role.sides), rng.randint(*role.sides)))
                shape = turned(shape, rng.randrange(role.turns))
                shape = pieces.spaced(shape) if role.has_room else shape
            if one := sheet.put(shape, colours, role.place, None if role.place is Place.IN_PAIRS else anchor):
                placed.append(one)
                if role.place is Place.IN_PAIRS:
                    sheet.put(shape, colours, role.place, one)
        if len(placed) < role.counts[0]:
            return False
        earlier = placed
    return True


def _palette(rng: Random) -> tuple[int, list[int]]:
    """A background, and the colours for figures in a random order."""
    colours = rng.sample(range(1, COLOURS), COLOURS - 1)
    return 0 if rng.random() < 0.8 else colours.pop(), colours


def scattered(rng: Random) -> Style:
    """Pieces in up to three roles, such as a template and markers in line with it."""
    roles = [_role(rng, None)]
    for _ in range(weighted(rng, {0: 3, 1: 6, 2: 1})):
        roles.append(_role(rng, roles[-1]))
    back, colours = _palette(rng)
    used = {Colouring.FIXED: (0,), Colouring.ONE_OF_TWO: (0, 1)}
    taken = {2 * number + part for number, role in enumerate(roles) for part in used.get(role.colourings[0], ())}
    taken |= {2 * number + 1 for number, role in enumerate(roles) if role.detail is not pieces.plain}
    free = [colour for index, colour in enumerate(colours) if index not in taken]
    area = sum(
        sum(role.counts)
        / 2
        * (1 + (role.place is Place.IN_PAIRS))
        * (2 + 1.5 * role.has_room if role.shape is pieces.dot else role.sides[1] + 1) ** 2
        for role in roles
    )
    side, margin = min(round((35 + area * rng.uniform(1.3, 2.4)) ** 0.5), 13), rng.randrange(2)
    turn, is_turning = rng.randrange(SYMMETRIES), rng.random() < 0.25

    def draw() -> Grid | None:
        sheet = Sheet(rng, side + rng.randint(-1, 2), side + rng.randint(-1, 2), back, margin)
        fits = _cast(rng, sheet, roles, colours, free)
        return turned(sheet.grid, rng.randrange(SYMMETRIES) if is_turning else turn) if fits else None

    return draw


def _speckles(rng: Random, height: int, width: int, colours: list[int]) -> Grid:
    return np.array(rng.choices(colours, k=height * width), np.uint8).reshape(height, width)


def panelled(rng: Random) -> Style:
    """Equal panels between lines, of which one or all hold a shape."""
    back, (line, *colours) = _palette(rng)
    rows, cols = rng.choice([(1, 2), (2, 1), (1, 3), (3, 1), (2, 2), (2, 3), (3, 3)])
    detail, is_single, is_fixed = weighted(rng, pieces.DETAILS), rng.random() < 0.3, rng.random() < 0.5

    def draw() -> Grid:
        side = rng.randint(3, 3 + (rows * cols < 9) + (rows * cols < 4))
        grid = np.full((rows * (side + 1) - 1, cols * (side + 1) - 1), back, np.uint8)
        grid[side :: side + 1] = grid[:, side :: side + 1] = line
        inks = colours if is_fixed else rng.sample(colours, len(colours))
        for panel in [rng.randrange(rows * cols)] if is_single else range(rows * cols):
            shape = detail(rng, pieces.blob(rng, rng.randint(2, side), rng.randint(2, side)))[:side]
            top = panel // cols * (side + 1) + rng.randint(0, side - len(shape))
            left = panel % cols * (side + 1) + rng.randint(0, side - shape.shape[1])
            ink = np.array([back, inks[panel % (len(inks) - 1)], inks[-1]])
            grid[top : top + len(shape), left : left + shape.shape[1]] = ink[shape]
        return grid

    return draw


def tiny(rng: Random) -> Style:
    """A few cells, to be tiled, stretched or turned."""
    (back, colours), count, blanks = _palette(rng), rng.randint(1, 3), rng.randint(1, 3)
    return lambda: _speckles(rng, rng.randint(3, 5), rng.randint(3, 5), rng.sample(colours, count) + [back] * blanks)


def patterned(rng: Random) -> Style:
    """A periodic or symmetric pattern: whole, with patches over it, or stopping short."""
    patch, colours = _palette(rng)
    is_periodic, flaw = rng.random() < 0.65, rng.choice(["none", "patches", "patches", "end", "end"])
    is_band, turn = is_periodic and rng.random() < 0.5, rng.randrange(SYMMETRIES)

    def draw() -> Grid:
        inks = rng.sample(colours, rng.randint(2, 4)) + [patch] * 2 * (flaw != "patches")
        if is_periodic:
            tile = _speckles(rng, rng.randint(1, 3), rng.randint(2, 4), inks)
            height = len(tile) if is_band else rng.randint(7, 10)
            grid = np.tile(tile, (12, 12))[:height, : rng.randint(7, 9) if flaw == "none" else rng.randint(12, 15)]
        else:
            side = rng.randint(3, 6)
            grid = np.pad(_speckles(rng, side, side, inks), (0, side), "symmetric")
        height, width = grid.shape
        if flaw == "end":
            grid[0 if is_periodic else height // 2 :, -rng.randint(3, 5 if is_periodic else width // 2) :] = patch
        for _ in range(rng.randint(1, 2) * (flaw == "patches")):
            top, left = rng.randrange(max(height - 1, 1)), rng.randrange(width - 1)
            grid[top : top + rng.randint(2, 3), left : left + rng.randint(2, 3)] = patch
        if flaw != "patches" and (is_band or not is_periodic):
            grid = np.pad(grid, [(rng.randint(0, 3), rng.randint(1, 3)), (0, 0)], constant_values=patch)
        return turned(grid, turn)

    return draw


STYLES: dict[Callable[[Random], Style], float] = {scattered: 16, panelled: 1.3, tiny: 0.7, patterned: 2.5}
