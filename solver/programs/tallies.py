"""Counts, ranks and distances over the cells or objects of a scene."""

import numpy as np

from solver.grids.jit import kernel
from solver.programs.language import NONE

PALETTE = np.arange(NONE + 1)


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


def commonest(groups: np.ndarray, colours: np.ndarray, count: int | None = None) -> np.ndarray:
    """The colour of each group, or NONE in a tie."""
    return extremes(tally(groups, colours, groups.max() + 1 if count is None else count))[0]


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
