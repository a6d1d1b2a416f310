"""The directions in which each object acts, as a bit for each."""

from functools import partial

import numpy as np

from solver.programs import parses, partners
from solver.programs.language import DOWNS, RIGHTS, STRAIGHT, Direction, Named, Sort, Term, operation, terms_of
from solver.programs.objects import Objects
from solver.programs.strokes import FAR, clearance

directions = partial(operation, Sort.DIRECTIONS)

_BITS = 1 << np.arange(8)
_BY_SIGNS = np.zeros((3, 3), np.int64)
_BY_SIGNS[DOWNS, RIGHTS] = _BITS


class Spread(Named):
    UP_AND_DOWN, LEFT_AND_RIGHT, ALL_FOUR_WAYS, DIAGONALLY, ALL_EIGHT_WAYS = 0x11, 0x44, 0x55, 0xAA, 0xFF


class Sense(Named):
    TOWARDS, AWAY_FROM = 1, -1


def along(sense: Sense, down: np.ndarray, right: np.ndarray) -> np.ndarray:
    return _BY_SIGNS[sense * np.sign(down), sense * np.sign(right)]


@directions(0, "{}", STRAIGHT)
def straight(objects: Objects, way: Direction) -> np.ndarray:
    return np.full(objects.count, 1 << way)


@directions(1.5, "{}", tuple(Direction)[1::2])
def slanted(objects: Objects, way: Direction) -> np.ndarray:
    return np.full(objects.count, 1 << way)


@directions(-0.7, "{}", Spread)
def several(objects: Objects, spread: Spread) -> np.ndarray:
    return np.full(objects.count, spread)


_AIMS = [partners.nearest(), partners.nearest_unlike(), partners.nearest_alike(), partners.nearest_larger()]
_AIMS += [partners.by_size.terms[0], partners.nearest_dot()]
_AIMS += partners.coloured.terms


@directions(0.7, "{} {}", Sense, _AIMS)
def by_partner(objects: Objects, sense: Sense, partner: Term) -> np.ndarray:
    """Straight where their boxes share a row or a column."""
    if (other := objects[partner]).max() < 0:
        return other + 1
    sides = np.array([objects.tall, objects.wide])
    offset = objects.centre[:, other] - objects.centre
    apart = abs(offset) >= sides + sides[:, other]
    return along(sense, *offset * (apart | ~apart.any(0))) * (other >= 0)


@directions(3, "{} its heavier side", Sense)
def by_mass(objects: Objects, sense: Sense) -> np.ndarray:
    scene = objects.scene
    return along(
        sense, *(2 * np.array([objects.total(scene.row), objects.total(scene.col)]) - objects.centre * objects.size)
    )


@directions(3, "{} the centre of its whole object", Sense)
def by_whole(objects: Objects, sense: Sense) -> np.ndarray:
    wholes = objects.scene[parses.wholes]
    centres = np.append(wholes.centre, [[0], [0]], axis=1)[:, wholes.claimant[objects.first]]
    return along(sense, *(centres - objects.centre))


@directions(3, "{} what it touches", Sense)
def by_contact(objects: Objects, sense: Sense) -> np.ndarray:
    touching = clearance(objects)[0] == 0
    return along(sense, DOWNS @ touching, RIGHTS @ touching)


@directions(3.5, "along its {} side", ["longer", "shorter"])
def by_length(objects: Objects, side: str) -> np.ndarray:
    excess = np.sign(objects.tall - objects.wide) * (1 if side == "longer" else -1)
    return np.array([0, Spread.UP_AND_DOWN, Spread.LEFT_AND_RIGHT])[excess]


@directions(3.5, "straight {} whatever lies in line with it", Sense)
def by_sight(objects: Objects, sense: Sense) -> np.ndarray:
    return (_BITS if sense is Sense.TOWARDS else np.roll(_BITS, 4)) @ (
        clearance(objects)[0] < FAR
    ) & Spread.ALL_FOUR_WAYS


DIRECTIONS = terms_of(Sort.DIRECTIONS)
