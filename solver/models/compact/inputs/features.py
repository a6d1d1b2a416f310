"""Codes for a cell's colour, its row and column, and what its links lead to; and its rank as a landmark."""

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.jit import inner
from solver.grids.objects import BOTTOM, LEFT, OUTSIDE, RIGHT, SIZE, TOP
from solver.grids.sizes import UNKNOWN
from solver.models.compact.inputs.geometry import link_length
from solver.models.compact.inputs.groups import place_in_span
from solver.models.compact.inputs.links import NO_LINK, RAYS, content_box, stretched
from solver.models.compact.inputs.table import LINKS, POSITIONS, code_at, code_columns

CELL_AT, ROW_AT, COLUMN_AT = map(code_at, ("cell", "row", "column"))
LINKS_AT, RAY_LENGTH_AT, RAYS_AGREE_AT = map(code_at, ("link", "ray_length", "rays_agree"))
LINE_CODES = len(code_columns("row"))


@inner
def _against_end(index: int, length: int) -> int:
    """0 before the last line of a span that starts at 0, 1 on it, 2 past it."""
    return min(max(index - length + 2, 0), 2)


@inner
def describe_rows(grid: Grid, back: int, rows: int, hint: int, place: float) -> np.ndarray:
    """(rows, LINE_CODES): what all cells in a row of the frame have in common."""
    height = grid.shape[0]
    offset = int(place * (POSITIONS - rows + 1))
    content_height = content_box(grid, back)[2]
    codes = np.zeros((rows, LINE_CODES), np.uint8)
    for row in range(rows):
        within = row % height
        source = stretched(row, height, hint)
        uniform = True
        for colour in grid[within]:
            uniform &= colour == grid[within, 0]
        codes[row, 0] = offset + row
        codes[row, 1] = row % 2
        codes[row, 2] = row % 3
        codes[row, 3] = min(within, 5)
        codes[row, 4] = min(height - 1 - within, 5)
        codes[row, 5] = place_in_span(within, 0, height - 1)
        codes[row, 6] = min(row // height, 3)
        codes[row, 7] = 3 if hint == UNKNOWN else _against_end(row, hint)
        codes[row, 8] = (stretched(row - 1, height, hint) == source) + 2 * (stretched(row + 1, height, hint) == source)
        codes[row, 9] = _against_end(row, content_height)
        codes[row, 10] = 0 if not uniform else 1 if grid[within, 0] == back else 2
    return codes


@inner
def describe_cells(
    grid: Grid,
    frame: Grid,
    back: int,
    hint: tuple[int, int],
    place: np.ndarray,
    links: np.ndarray,
    codes: np.ndarray,
    sources: np.ndarray,
) -> None:
    """Write those codes, and into `sources` the colour at each link and then its own."""
    height, width = frame.shape
    colours = frame.ravel()
    row_codes = describe_rows(grid, back, height, hint[0], place[0])
    col_codes = describe_rows(grid.T.copy(), back, width, hint[1], place[1])
    for row in range(height):
        for col in range(width):
            cell, own = row * width + col, frame[row, col]
            codes[cell, CELL_AT] = own
            codes[cell, CELL_AT + 1] = own == back
            codes[cell, CELL_AT + 2] = 0 if row == col else 1 if row + col == grid.shape[1] - 1 else 2
            for field in range(LINE_CODES):
                codes[cell, ROW_AT + field] = row_codes[row, field]
                codes[cell, COLUMN_AT + field] = col_codes[col, field]
            sources[cell, LINKS] = own
            for index in range(LINKS):
                link = links[cell, index]
                seen = OUTSIDE if link == NO_LINK else colours[link]
                sources[cell, index] = seen
                codes[cell, LINKS_AT + index] = 0 if seen == OUTSIDE else 1 if seen == own else 2 if seen == back else 3
            for way in range(8):
                codes[cell, RAY_LENGTH_AT + way] = min(link_length(cell, links[cell, RAYS + way], width), 5)
            for way in range(4):
                seen = sources[cell, RAYS + way]
                codes[cell, RAYS_AGREE_AT + way] = seen != OUTSIDE and seen == sources[cell, RAYS + way + 4]


@inner
def rank_landmarks(frame: Grid, back: int, regions: np.ndarray, measures: np.ndarray, ranks: np.ndarray) -> None:
    """Write how little each cell is worth attending to, below 2**14.

    First comes the most central cell of each region, then the other cells. Within each of the two, small
    regions come before large ones, and the background after both.
    """
    width = frame.shape[1]
    centre = np.zeros(frame.size, np.int64)
    nearest = np.full(frame.size, 4 * POSITIONS, np.int64)
    for cell, label in enumerate(regions.flat):
        distance = abs(2 * (cell // width) - measures[label, TOP] - measures[label, BOTTOM])
        distance += abs(2 * (cell % width) - measures[label, LEFT] - measures[label, RIGHT])
        if distance < nearest[label]:
            centre[label], nearest[label] = cell, distance
    for cell, label in enumerate(regions.flat):
        colour = frame[cell // width, cell % width]
        ranks[cell] = 4096 * (colour == OUTSIDE) + 2048 * (centre[label] != cell) + 1024 * (colour == back)
        ranks[cell] += measures[label, SIZE]
