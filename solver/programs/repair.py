"""Find the symmetries and periods of a grid that has unknown or wrong cells, and fill it in by them."""

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.jit import kernel
from solver.grids.views import SYMMETRIES
from solver.programs.conditions import popcount
from solver.programs.language import NONE, Named
from solver.programs.scene import turned_place


class Regularity(Named):
    """A bit for each symmetry that a map may have. Every map has a shift too."""

    SYMMETRIES_AND_PERIODS, PERIODS, SYMMETRIES, MIRROR_IMAGES, QUARTER_TURNS = 0xFF, 0x01, 0xFE, 0x06, 0x60


def turned(grid: np.ndarray, symmetry: int) -> np.ndarray:
    grid = grid.T if symmetry & 4 else grid
    return grid[:: -1 if symmetry & 1 else 1, :: -1 if symmetry & 2 else 1]


def find_maps(grid: Grid, common: int, allowed: int, clash: int, count: int) -> np.ndarray:
    """(maps, 4): the symmetry, row shift, column shift and score of the best maps of a grid onto itself.

    A known cell that lands on its own colour scores 8, or 1 if that is `common`, and on another loses `clash`.
    """
    return _find_maps(grid, common, int(allowed), clash, count)


@kernel
def _find_maps(grid: Grid, common: int, allowed: int, clash: int, count: int) -> np.ndarray:
    height, width = grid.shape
    planes = np.zeros((SYMMETRIES, 32, 6), np.int64)  # for each row: four bits of colour, known, and not common
    maps = np.zeros((count + 1, 4), np.int64)
    for symmetry in range(SYMMETRIES):
        for row in range(height):
            for col in range(width):
                r, c = turned_place(symmetry, row, col, height, width)
                colour = np.int64(grid[row, col])
                code = colour | (colour != NONE) << 4 | (colour != common) << 5
                for plane in range(6):
                    planes[symmetry, r, plane] |= (code >> plane & 1) << c
    for symmetry in range(SYMMETRIES):
        tall, wide = (width, height) if symmetry & 4 else (height, width)
        for down in range(1 - tall, height if allowed >> symmetry & 1 else 1 - tall):
            for right in range(1 - wide, width):
                score, left, own = 0, max(right, 0), max(-right, 0)
                for row in range(max(down, 0), min(height, tall + down)):
                    both = planes[0, row, 4] >> left & planes[symmetry, row - down, 4] >> own
                    differing = 0
                    for plane in range(4):
                        differing |= planes[0, row, plane] >> left ^ planes[symmetry, row - down, plane] >> own
                    alike = both & ~differing
                    score += popcount(alike) + 7 * popcount(alike & planes[0, row, 5] >> left)
                    score -= clash * popcount(both & differing)
                    if score < -400:
                        break
                place = count * (symmetry != 0 or down != 0 or right != 0)
                while place and maps[place - 1, 3] < score:
                    for field in range(4):
                        maps[place, field] = maps[place - 1, field]
                    place -= 1
                    maps[place, 0], maps[place, 1], maps[place, 2], maps[place, 3] = symmetry, down, right, score
    maps[count, 3] = 0
    return maps


@kernel
def _poll(grid: Grid, maps: np.ndarray, least: float, votes: np.ndarray) -> None:
    """Add each map's score to the colour that it brings to each cell. Maps that score too little have no say."""
    height, width = grid.shape
    for index in range(len(maps)):
        for row in range(height * (maps[index, 3] > least)):
            for col in range(width):
                r, c = turned_place(maps[index, 0], row, col, height, width)
                r, c = r + maps[index, 1], c + maps[index, 2]
                if 0 <= r < height and 0 <= c < width:
                    votes[r, c, grid[row, col]] += maps[index, 3]
                    votes[row, col, grid[r, c]] += maps[index, 3]


def _votes(grid: Grid, maps: np.ndarray, share: float) -> np.ndarray:
    votes = np.zeros((*grid.shape, NONE + 1), np.int64)
    _poll(grid, maps, share * maps[0, 3], votes)
    return votes[..., :NONE]


def inpaint(grid: Grid, common: int, allowed: int, count: int = 24, shares: tuple[float, ...] = (0.6, 0.2, 0)) -> Grid:
    """Fill the cells that are NONE, as far as maps with no clash reach, trusting the best ones first."""
    maps = find_maps(grid, common, allowed, 1 << 20, count)
    for share in shares:
        while (unknown := grid == NONE).any():
            votes = _votes(grid, maps, share)
            if not (found := unknown & votes.any(2)).any():
                break
            grid = np.where(found, votes.argmax(2), grid).astype(np.uint8)
    return grid


def majority(grid: Grid, common: int, allowed: int, count: int) -> Grid:
    """Each cell takes the colour that most of its images have, under maps that may clash."""
    maps = find_maps(grid, common, allowed, 8, count)
    for _ in range(2):
        votes = _votes(grid, maps, 0.4) + (grid[..., None] == np.arange(NONE)) * (maps[0, 3] + 1)
        grid = votes.argmax(2).astype(np.uint8)
    return grid
