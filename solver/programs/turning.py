"""Terms with their directions turned, so that one rule can hold whichever way the grid is looked at."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from solver.programs.language import DOWNS, RIGHTS, Direction, Line, Named, Term, Turn
from solver.programs.prices import Prices
from solver.programs.scene import turned_place


class Turning(Named):
    AS_IT_IS, TURNED_EVERY_WAY, TURNED_AND_MIRRORED_EVERY_WAY = range(3)

    @property
    def turns(self) -> list[Turn]:
        quarters = [Turn.UNTURNED, Turn.TURNED_LEFT, Turn.TURNED_HALF_ROUND, Turn.TURNED_RIGHT]
        return [quarters[:1], quarters, list(Turn)][self]


@lru_cache
def _turned_way(way: int, turn: Turn) -> int:
    row, col = turned_place(int(turn), int(DOWNS[way]) + 1, int(RIGHTS[way]) + 1, 3, 3)
    return list(zip(DOWNS + 1, RIGHTS + 1, strict=True)).index((row, col))


def _turned_argument(argument: Any, turn: Turn) -> Any:
    if isinstance(argument, Term):
        return turned_term(argument, turn)
    if isinstance(argument, Direction):
        return Direction(_turned_way(argument, turn))
    return Line(_turned_way(argument, turn) % 4) if isinstance(argument, Line) else argument


@lru_cache(1 << 12)
def turned_term(term: Term, turn: Turn) -> Term:
    return Term(term.operation, tuple([_turned_argument(one, turn) for one in term.arguments]))


@lru_cache(64)
def _images(part: Prices) -> np.ndarray:
    places = {term: place for place, term in enumerate(part.terms)}
    images = np.tile(np.append(np.arange(len(part.terms)), -1), (len(Turn), 1))
    for step in (Turn.TRANSPOSED, Turn.UPSIDE_DOWN, Turn.MIRRORED):  # in the order in which a turn takes them
        image = np.array([*(places.get(turned_term(term, step), -1) for term in part.terms), -1])
        taking = np.arange(len(Turn)) & step > 0
        images[taking] = image[images[taking]]
    return images[:, :-1]


def images(parts: Sequence[Prices]) -> np.ndarray:
    """(8, terms): the place of each term once it is turned, or -1 if its part lacks that."""
    starts = np.cumsum([0, *(len(part.terms) for part in parts)])
    found = zip(map(_images, parts), starts, strict=False)
    return np.hstack([np.where(each < 0, -1, each + start) for each, start in found])
