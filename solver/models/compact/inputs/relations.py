"""The links that follow from what is in the input: its sites, shapes, diagonals and falling figures."""

import numpy as np

from solver.arc.tasks import COLOURS, Grid
from solver.grids.jit import inner
from solver.grids.objects import BOTTOM, LEFT, OUTSIDE, RIGHT, TOP
from solver.models.compact.inputs.links import COMPASS, NO_LINK, link_to
from solver.models.compact.inputs.sites import Sites, on_template
from solver.models.compact.inputs.table import link_at

TEMPLATE, SITE_TURNED, SITE_TILED, BESIDE = map(link_at, ("template", "site_turned", "site_tiled", "beside"))
SITE_COLOURS, BORDERING, TWIN = map(link_at, ("site_colour", "bordering", "twin"))
DIAGONAL, SETTLED = map(link_at, ("diagonal", "settled"))
# The columns that `_link_in_sites` writes, in its order.
IN_SITES = np.array(
    [*range(SITE_TURNED, SITE_TURNED + 5), *range(SITE_TILED, SITE_TILED + 3), *range(BESIDE, BESIDE + 4)]
)


@inner
def first_cells(frame: Grid) -> np.ndarray:
    """(11,): a link to each colour."""
    firsts = np.full(OUTSIDE + 1, NO_LINK, np.int64)
    for cell, colour in enumerate(frame.flat):
        if firsts[colour] == NO_LINK and colour != OUTSIDE:
            firsts[colour] = cell
    return firsts


@inner
def _link_extremes(tallies: np.ndarray, labels: np.ndarray, firsts: np.ndarray, column: int, links: np.ndarray) -> None:
    """Link each cell to the commonest and the rarest colour of its group's tally. The colour met first wins a tie."""
    for cell, label in enumerate(labels.flat):
        most, least = 0, 2**30
        links[cell, column] = links[cell, column + 1] = NO_LINK
        for colour in range(COLOURS):
            count = tallies[label, colour] * 1024
            if count:
                if count - firsts[colour] > most:
                    most, links[cell, column] = count - firsts[colour], firsts[colour]
                if count + firsts[colour] < least:
                    least, links[cell, column + 1] = count + firsts[colour], firsts[colour]


@inner
def bordering_tallies(frame: Grid, back: int, regions: np.ndarray) -> np.ndarray:
    """(labels, 10): how many cell sides each region shares with each colour but the background."""
    height, width = frame.shape
    tallies = np.zeros((frame.size, COLOURS), np.int64)
    for row in range(height):
        for col in range(width):
            for way in range(0, 8, 2):
                r, c = row + COMPASS[way, 0], col + COMPASS[way, 1]
                if 0 <= r < height and 0 <= c < width and frame[r, c] != OUTSIDE:
                    tallies[regions[row, col], frame[r, c]] += frame[r, c] != frame[row, col] and frame[r, c] != back
    return tallies


@inner
def _reflected(offset: int, side: int) -> int:
    return min(offset % (2 * side), (-1 - offset) % (2 * side))


@inner
def _link_in_sites(grid: Grid, sites: Sites, matches: np.ndarray, links: np.ndarray) -> None:
    height, width = grid.shape
    stride, gap = sites.labels.shape[1], sites.gap
    for cell, label in enumerate(sites.labels.flat):
        row, col = cell // stride, cell % stride
        top, left = sites.measures[label, TOP], sites.measures[label, LEFT]
        rows, cols = top + sites.measures[label, BOTTOM], left + sites.measures[label, RIGHT]  # twice the centre
        tall, wide, down, right = rows - 2 * top + 1, cols - 2 * left + 1, row - top, col - left
        for index, (r, c) in enumerate(
            (
                (rows - row, col),
                (row, cols - col),
                (rows - row, cols - col),
                (col + (rows - cols) // 2, row - (rows - cols) // 2),
                ((rows + cols) // 2 - col, (rows + cols) // 2 - row),
                (top + down % tall, left + right % wide),
                (top + down % (tall + gap), left + right % (wide + gap)),
                (top + _reflected(down, tall), left + _reflected(right, wide)),
                (row - tall - gap, col),
                (row, col + wide + gap),
                (row + tall + gap, col),
                (row, col - wide - gap),
            )
        ):
            links[cell, IN_SITES[index]] = link_to(r, c, height, width, stride)
        r, c = on_template(matches, label, row, col)
        links[cell, TEMPLATE] = link_to(r, c, height, width, stride)


@inner
def _link_twins(frame: Grid, regions: np.ndarray, kin: np.ndarray, links: np.ndarray) -> None:
    colours = frame.ravel()
    other = np.full(frame.size, NO_LINK, np.int64)  # by first region of a shape: the first in another colour
    for cell, label in enumerate(regions.flat):
        if other[kin[label]] == NO_LINK and colours[cell] != colours[kin[label]]:
            other[kin[label]] = label
    for cell, label in enumerate(regions.flat):
        twin = kin[label] if colours[cell] != colours[kin[label]] else other[kin[label]]
        links[cell, TWIN] = NO_LINK if twin == NO_LINK else cell - label + twin


@inner
def _link_diagonal(grid: Grid, back: int, stride: int, way: int, links: np.ndarray) -> None:
    """Way 0 takes (row, col) to (shift + col, row - shift), and way 1 to (shift - col, shift - row)."""
    height, width = grid.shape
    sign, best, best_score = 1 - 2 * way, way * ((height + width) // 2 - 1), 0
    for shift in range(1 - width, height + width):
        score = 0
        for row in range(height):
            c = sign * (row - shift)
            for col in range(width * (0 <= c < width)):
                r = shift + sign * col
                if row < r < height:
                    score += 3 * (grid[row, col] != back) if grid[row, col] == grid[r, c] else -1
        if score > best_score:
            best, best_score = shift, score
    for cell in range(len(links)):
        r, c = best + sign * (cell % stride), sign * (cell // stride - best)
        links[cell, DIAGONAL + way] = link_to(r, c, height, width, stride)


@inner
def _link_settled(grid: Grid, back: int, stride: int, way: int, links: np.ndarray) -> None:
    """Figures fall up, right, down or left, each until it meets the edge or another."""
    height, width = grid.shape
    lines, length, across, along = (height, width, stride, 1) if way % 2 else (width, height, 1, stride)
    start, step = ((length - 1) * along, -along) if way in (1, 2) else (0, along)
    for line in range(lines):
        free = line * across + start
        for index in range(length):
            cell = line * across + start + index * step
            if grid[cell // stride, cell % stride] != back:
                links[free, SETTLED + way] = cell
                free += step


@inner
def find_relations(
    grid: Grid,
    frame: Grid,
    back: int,
    regions: np.ndarray,
    kin: np.ndarray,
    borders: np.ndarray,
    sites: Sites,
    matches: np.ndarray,
    links: np.ndarray,
) -> None:
    """`links` has a row for each cell of the frame, and these links are NO_LINK so far."""
    firsts = first_cells(frame)
    _link_in_sites(grid, sites, matches, links)
    _link_extremes(sites.tallies, sites.labels, firsts, SITE_COLOURS, links)
    _link_extremes(borders, regions, firsts, BORDERING, links)
    _link_twins(frame, regions, kin, links)
    for way in range(4):
        _link_settled(grid, back, frame.shape[1], way, links)
        if way < 2:
            _link_diagonal(grid, back, frame.shape[1], way, links)
