"""The ways in which an object picks another of its grid."""

from functools import partial

import numpy as np

from solver.grids.jit import kernel
from solver.programs.language import COLOURS_BY_NAME, NONE, End, Sort, operation, terms_of
from solver.programs.objects import BOTTOM, LEFT, RIGHT, TOP, Objects
from solver.programs.tallies import standings

partner = partial(operation, Sort.PARTNER)

MAX_PEERS = 120  # in a grid with more objects, none has a partner
ANY, SAME, OTHER, GREATER, AROUND = (1 << bit for bit in range(5))


@kernel
def _find_nearest(boxes: np.ndarray, peers: np.ndarray, keys: np.ndarray, needs: int) -> np.ndarray:
    """`keys` has rows that must be the SAME, OTHER and GREATER in the partner, and one of whether it may be ANY's."""
    found = np.zeros(len(boxes), np.int64)
    for one in range(len(boxes)):
        found[one], least = -1, 2**30
        for other in range(peers[0, one], peers[1, one] * (peers[1, one] - peers[0, one] <= MAX_PEERS)):
            if other == one or not keys[3, other]:
                continue
            above, below = boxes[one, TOP] - boxes[other, TOP], boxes[other, BOTTOM] - boxes[one, BOTTOM]
            before, after = boxes[one, LEFT] - boxes[other, LEFT], boxes[other, RIGHT] - boxes[one, RIGHT]
            down = max(boxes[other, TOP] - boxes[one, BOTTOM], boxes[one, TOP] - boxes[other, BOTTOM], 0)
            right = max(boxes[other, LEFT] - boxes[one, RIGHT], boxes[one, LEFT] - boxes[other, RIGHT], 0)
            has = ANY + SAME * (keys[0, other] == keys[0, one]) + OTHER * (keys[1, other] != keys[1, one])
            has += GREATER * (keys[2, other] > keys[2, one])
            has += AROUND * (min(above, below, before, after) >= 0)
            distance = 128 * (down + right) + abs(above) + abs(below) + abs(before) + abs(after)
            if has & needs == needs and distance < least:
                found[one], least = other, distance
    return found


def nearest_by(
    objects: Objects, needs: int, same: np.ndarray | None = None, among: np.ndarray | None = None
) -> np.ndarray:
    colour = objects.colours[2]
    eligible = objects.is_figure & (objects.size > 0) if among is None else among
    keys = np.array([colour if same is None else same, colour, objects.size, eligible])
    return _find_nearest(objects.boxes, objects.peers, keys, needs)


@partner(1.5, "the nearest other")
def nearest(objects: Objects) -> np.ndarray:
    return nearest_by(objects, ANY)


@partner(2, "the nearest of another colour")
def nearest_unlike(objects: Objects) -> np.ndarray:
    return nearest_by(objects, OTHER)


@partner(2, "the nearest of its colour")
def nearest_alike(objects: Objects) -> np.ndarray:
    return nearest_by(objects, SAME)


@partner(2.5, "the nearest larger one")
def nearest_larger(objects: Objects) -> np.ndarray:
    return nearest_by(objects, GREATER)


@partner(3.5, "the nearest single cell")
def nearest_dot(objects: Objects) -> np.ndarray:
    return nearest_by(objects, ANY, among=objects.is_figure & (objects.size == 1))


@partner(1, "the nearest {} one", COLOURS_BY_NAME)
def coloured(objects: Objects, colour: int) -> np.ndarray:
    """Only for a colour that is drawn in every grid."""
    is_shared = objects.scene.shared_colours[colour]
    return nearest_by(objects, ANY, among=objects.colour == colour) if is_shared else np.full(objects.count, -1)


@partner(2.5, "its twin in another colour")
def twin(objects: Objects) -> np.ndarray:
    return nearest_by(objects, SAME | OTHER, objects.hashes[0, 0], objects.size > 0)


@partner(2.5, "the one around it")
def container(objects: Objects) -> np.ndarray:
    return nearest_by(objects, AROUND)


def _extreme(objects: Objects, values: np.ndarray, end: End) -> np.ndarray:
    """The nearest figure with the greatest or least value in its grid, which may be the object itself."""
    eligible = objects.is_figure & (objects.size > 0)
    chosen = eligible & (standings(2 * objects.grid + eligible, values)[end] == 0)
    return np.where(chosen, np.arange(objects.count), nearest_by(objects, ANY, among=chosen))


@partner(1.5, "the one of {} size", End)
def by_size(objects: Objects, end: End) -> np.ndarray:
    return _extreme(objects, objects.size, end)


@partner(2.5, "the one whose colour the fewest have")
def odd_colour(objects: Objects) -> np.ndarray:
    return _extreme(objects, standings(objects.grid, objects.colour)[2], End.LEAST)


def of_partner(values: np.ndarray, chosen: np.ndarray, missing: int = NONE) -> np.ndarray:
    return np.where(chosen < 0, missing, values[chosen])


PARTNERS = terms_of(Sort.PARTNER)
