"""Codes for where a cell lies: against its site, the nearest figure, its own colour's extent, and its peers."""

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import inner
from solver.grids.objects import BOTTOM, LEFT, OUTSIDE, RIGHT, SIZE, TOP
from solver.models.compact.inputs.groups import place_in_span
from solver.models.compact.inputs.links import NEAREST, NO_LINK, RAYS
from solver.models.compact.inputs.sites import NO_LINE, Sites
from solver.models.compact.inputs.table import code_at

AXES_AT = code_at("vertical"), code_at("horizontal")
NEAREST_AT, SQUARE_AT, PEERS_AT = map(code_at, ("nearest", "square", "peers"))
RAY_PARITY_AT, RAY_BALANCE_AT = map(code_at, ("ray_parity", "ray_balance"))


@inner
def _within(value: int, reach: int) -> int:
    return min(max(value, -reach), reach) + reach


@inner
def _extremity(value: int, least: int, most: int) -> int:
    """0 between the extremes, 1 the most, 2 the least, 3 both."""
    return (value == most) + 2 * (value == least)


@inner
def describe_axis(frame: Grid, sites: Sites, links: np.ndarray, axis: int, codes: np.ndarray) -> None:
    """Write the vertical or the horizontal codes. A *line* is a row for axis 0, and a column for axis 1."""
    width, lines = frame.shape[1], frame.shape[axis]
    step, colours, labels = 1 if axis else width, frame.ravel(), sites.labels.ravel()
    low, high = TOP + 2 * axis, BOTTOM + 2 * axis
    counts, begins = np.zeros(lines, np.int64), np.zeros(lines, np.int64)  # figures on each line; whether a site begins
    for cell in sites.figures:
        counts[cell // step % lines] += 1
    for label in labels:
        begins[max(sites.measures[label, low], 0)] = 1
    occupied, least, most = np.zeros(lines, np.int64), frame.size, 1
    for line in range(lines):
        if line:
            begins[line] += begins[line - 1]
            occupied[line] = occupied[line - 1] + (counts[line - 1] > 0)
        if counts[line]:
            least, most = min(least, counts[line]), max(most, counts[line])
    for cell in range(frame.size):
        line, near = cell // step % lines, links[cell, NEAREST]
        first, last = sites.measures[labels[cell], low], sites.measures[labels[cell], high]
        ordinal, before, after = begins[max(first, 0)] - 1, 0, 0
        while before < line and colours[cell - (before + 1) * step] == colours[cell]:
            before += 1
        while line + after + 1 < lines and colours[cell + (after + 1) * step] == colours[cell]:
            after += 1
        for field, code in enumerate(
            (
                _within(0 if near == NO_LINK else near // step % lines - line, 4),
                _within(line - first, 4),
                _within(last - line, 4),
                5 if line < first else 6 if line > last else place_in_span(line, first, last),
                _within((line - first) // (last - first + 1 + sites.gap), 3),
                min(ordinal, 4),
                ordinal % 2,
                min(begins[-1] - 1 - ordinal, 2),
                min(counts[line], 7),
                _extremity(counts[line], least, most),
                min(occupied[line], 5),
                min(before, 6),
                min(after, 6),
                _within(before - after, 1),
            )
        ):
            codes[cell, AXES_AT[axis] + field] = code


@inner
def link_length(cell: int, link: int, width: int) -> int:
    """In king's moves; 0 for NO_LINK."""
    return 0 if link == NO_LINK else max(abs(link // width - cell // width), abs(link % width - cell % width))


@inner
def _squares(frame: Grid) -> tuple[np.ndarray, np.ndarray]:
    """For each cell: how many one-colour rings surround it, and the side of the largest such square that covers it."""
    height, width = frame.shape
    ending, rings, cover = (
        np.ones((height, width), np.int64),
        np.zeros(frame.size, np.int64),
        np.ones(frame.size, np.int64),
    )
    for row in range(1, height):
        for col in range(1, width):
            if frame[row, col] == frame[row - 1, col] == frame[row, col - 1] == frame[row - 1, col - 1]:
                ending[row, col] = side = 1 + min(ending[row - 1, col], ending[row, col - 1], ending[row - 1, col - 1])
                for ring in range(1, (side + 1) // 2):
                    rings[(row - ring) * width + col - ring] = ring
                side = min(side, 5)
                for r in range(row - side + 1, row + 1):
                    for c in range(col - side + 1, col + 1):
                        cover[r * width + c] = max(cover[r * width + c], side)
    return rings, cover


@inner
def describe_spots(frame: Grid, links: np.ndarray, codes: np.ndarray) -> None:
    """Write the codes of the nearest figure, of squares, and of the rays' parity and balance."""
    width = frame.shape[1]
    rings, cover = _squares(frame)
    for cell in range(frame.size):
        near = links[cell, NEAREST]
        distance = link_length(cell, near, width)
        down, right = abs(near // width - cell // width), abs(near % width - cell % width)
        slant = 0 if near == NO_LINK else 1 if down * right == 0 else 2 if down == right else 3
        for field, code in enumerate((min(distance, 9), distance % 2, distance % 3, slant)):
            codes[cell, NEAREST_AT + field] = code
        for field, code in enumerate((min(rings[cell], 6), rings[cell] % 2, cover[cell] - 1)):
            codes[cell, SQUARE_AT + field] = code
        for way in range(4):
            one = link_length(cell, links[cell, RAYS + way], width)
            other = link_length(cell, links[cell, RAYS + way + 4], width)
            codes[cell, RAY_PARITY_AT + way] = 1 + one % 2 if one else 0
            codes[cell, RAY_PARITY_AT + way + 4] = 1 + other % 2 if other else 0
            codes[cell, RAY_BALANCE_AT + way] = 1 + _within(one - other, 1) if one and other else 0


@inner
def describe_peers(
    frame: Grid,
    back: int,
    regions: np.ndarray,
    measures: np.ndarray,
    borders: np.ndarray,
    sites: Sites,
    matches: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Write how a cell's site compares with the other sites, and its region with the other regions."""
    width, colours, labels = frame.shape[1], frame.ravel(), sites.labels.ravel()
    smallest, largest = np.full(OUTSIDE + 1, frame.size, np.int64), np.zeros(OUTSIDE + 1, np.int64)  # by colour
    ranks = np.zeros(frame.size + 1, np.int64)  # by size: how many sizes of figure regions are at least that
    emptiest, fullest = frame.size, 0
    for cell, region in enumerate(regions.flat):
        size, colour, filling = measures[region, SIZE], colours[cell], sites.measures[labels[cell], SIZE]
        smallest[colour], largest[colour] = min(smallest[colour], size), max(largest[colour], size)
        emptiest, fullest = min(emptiest, filling), max(fullest, filling)
        ranks[size] |= colour != back and colour != OUTSIDE
    for size in range(frame.size - 1, 0, -1):
        ranks[size] += ranks[size + 1]
    for cell, region in enumerate(regions.flat):
        label, size, colour = labels[cell], measures[region, SIZE], colours[cell]
        down = abs(2 * (cell // width) - sites.measures[label, TOP] - sites.measures[label, BOTTOM])
        right = abs(2 * (cell % width) - sites.measures[label, LEFT] - sites.measures[label, RIGHT])
        site_colours, border_colours = 0, 0
        for other in range(COLOURS):
            site_colours += sites.tallies[label, other] > 0
            border_colours += borders[region, other] > 0
        for field, code in enumerate(
            (
                0 if sites.line_colour == NO_LINE else 1 + (colour == sites.line_colour),
                _within(down - right, 1),
                matches[label, 0],
                min(site_colours, 4),
                _extremity(sites.measures[label, SIZE], emptiest, fullest),
                _extremity(size, smallest[colour], largest[colour]),
                min(ranks[size], 6) * (colour != back and colour != OUTSIDE),
                min(border_colours, 3),
            )
        ):
            codes[cell, PEERS_AT + field] = code
