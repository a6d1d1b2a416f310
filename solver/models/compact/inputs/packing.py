"""Lay viewed examples end to end as one list of cells, with each cell's codes, links, pools and target."""

from typing import NamedTuple

import numpy as np

from solver.arc.tasks import MAX_SIDE
from solver.grids.jit import inner, kernel
from solver.grids.objects import (
    LEFT,
    OUTSIDE,
    TOP,
    background,
    kindred,
    label_groupings,
    measure_groups,
)
from solver.grids.views import FLIP_COLUMNS, FLIP_ROWS, Views, apply_view, viewed_shape
from solver.models.compact.chunks import CHUNK, chunks_needed
from solver.models.compact.inputs.features import describe_cells, rank_landmarks
from solver.models.compact.inputs.geometry import describe_axis, describe_peers, describe_spots
from solver.models.compact.inputs.groups import GROUPS_AT, describe_groups
from solver.models.compact.inputs.links import NEAREST, NO_LINK, find_links
from solver.models.compact.inputs.relations import bordering_tallies, find_relations
from solver.models.compact.inputs.sites import Sites, find_sites, match_sites, nearest_figures
from solver.models.compact.inputs.table import CODES, LINKS, POOLS, pool_at
from solver.models.examples import NO_WINDOW, Examples

GROUP_POOLS = pool_at("region"), pool_at("object"), pool_at("colour")  # in the order of `label_groupings`
ROW_POOL, COLUMN_POOL, SITE_POOL, PLACE_POOL, SHAPE_POOL = map(pool_at, ("row", "column", "site", "place", "shape"))
PADDING_RANK = 2**14


class Cells(NamedTuple):
    """N cells. Links and pools are indices among them, and never cross from one example to another."""

    codes: np.ndarray  # (N, CODES)
    links: np.ndarray  # (N, LINKS)
    sources: np.ndarray  # (N, LINKS + 1) the colour at each link, then the cell's own
    pools: np.ndarray  # (N, POOLS) the first cell of each pool that this cell is in
    position: np.ndarray  # (N, 2) row and column in the frame
    ranks: np.ndarray  # (N,) see `rank_landmarks`; PADDING_RANK on padding
    target: np.ndarray  # (N,) the output's colour, or OUTSIDE


def blank_cells(frames: np.ndarray, chunks: int) -> tuple[Cells, np.ndarray]:
    """Padding in the place of examples with these frames, of at least `chunks`, and where each example begins."""
    needed = chunks_needed(frames)
    firsts = (np.cumsum(needed) - needed) * CHUNK
    count = max(chunks, needed.sum()) * CHUNK
    cells = Cells(
        codes=np.zeros((count, CODES), np.uint8),
        links=np.full((count, LINKS), NO_LINK, np.int32),
        sources=np.full((count, LINKS + 1), OUTSIDE, np.uint8),
        pools=np.arange(count, dtype=np.int32).repeat(POOLS).reshape(count, POOLS),
        position=np.zeros((count, 2), np.uint8),
        ranks=np.full(count, PADDING_RANK, np.int32),
        target=np.full(count, OUTSIDE, np.uint8),
    )
    return cells, firsts


def pack(examples: Examples, rows: np.ndarray, views: Views, chunks: int = 0) -> tuple[Cells, np.ndarray]:
    """The cells of `examples[rows]` under `views`, padded to at least `chunks`, and where each example begins."""
    pairs, frames = examples.pairs, examples.frames[rows]
    cells, firsts = blank_cells(frames, chunks)
    inputs, shapes = np.full_like(cells.target, OUTSIDE), pairs.shapes[rows]
    _draw(pairs.cells, pairs.starts[rows], shapes, frames, examples.corners[rows], views, firsts, inputs, cells.target)
    _describe(inputs, shapes, examples.hints[rows], frames, views, firsts, cells)
    return cells, firsts


@kernel
def _draw(
    flat: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
    frames: np.ndarray,
    corners: np.ndarray,
    views: Views,
    firsts: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Each pair's two grids, viewed, on their frames."""
    for index in range(len(starts)):
        start, symmetry = starts[index], views.symmetry[index]
        height, width = viewed_shape(symmetry, frames[index, 0], frames[index, 1])
        for which, drawn in enumerate((inputs, targets)):
            tall, wide = shapes[index, 2 * which], shapes[index, 2 * which + 1]
            grid = apply_view(flat[start : start + tall * wide].reshape(tall, wide), symmetry, views.colours[index])
            start, top, left = start + grid.size, 0, 0
            if which and corners[index, 0] != NO_WINDOW:
                top, left = viewed_shape(symmetry, corners[index, 0], corners[index, 1])
                top = height - grid.shape[0] - top if symmetry & FLIP_ROWS else top
                left = width - grid.shape[1] - left if symmetry & FLIP_COLUMNS else left
            for row in range(grid.shape[0]):
                for col in range(grid.shape[1]):
                    drawn[firsts[index] + (top + row) * width + left + col] = grid[row, col]


@kernel
def _describe(
    inputs: np.ndarray,
    shapes: np.ndarray,
    hints: np.ndarray,
    frames: np.ndarray,
    views: Views,
    firsts: np.ndarray,
    cells: Cells,
) -> None:
    """Write all but the targets. The loop's body is not a function, which would take seconds longer to compile."""
    for index, first in enumerate(firsts):
        symmetry = views.symmetry[index]
        height, width = viewed_shape(symmetry, shapes[index, 0], shapes[index, 1])
        rows, cols = viewed_shape(symmetry, frames[index, 0], frames[index, 1])
        hint = viewed_shape(symmetry, hints[index, 0], hints[index, 1])
        frame = inputs[first : first + rows * cols].reshape(rows, cols)
        grid = frame[:height, :width].copy()
        codes, links = cells.codes[first:], cells.links[first : first + frame.size]

        back = background(grid)
        labels = label_groupings(frame, back)
        regions, objects = labels[0], labels[1]
        measures = measure_groups(regions), measure_groups(objects), measure_groups(labels[2])
        for grouping in range(3):
            group_codes = codes[:, GROUPS_AT[grouping] :]
            describe_groups(frame, height, width, back, labels[grouping], measures[grouping], group_codes)
        rank_landmarks(frame, back, regions, measures[0], cells.ranks[first:])

        find_links(grid, frame, back, hint, objects, measures[1], links)
        nearest = nearest_figures(frame, back)
        for cell in range(frame.size):
            links[cell, NEAREST] = nearest[cell]
        sites = find_sites(grid, frame, back, objects, measures[1], nearest)
        matches, kin = match_sites(frame, sites), kindred(frame, back, regions, measures[0])
        borders = bordering_tallies(frame, back, regions)
        find_relations(grid, frame, back, regions, kin, borders, sites, matches, links)

        describe_cells(grid, frame, back, hint, views.place[index], links, codes, cells.sources[first:])
        for axis in range(2):
            describe_axis(frame, sites, links, axis, codes)
        describe_spots(frame, links, codes)
        describe_peers(frame, back, regions, measures[0], borders, sites, matches, codes)
        _find_pools(labels, sites, kin, cells.pools[first:])
        _place(rows, cols, first, cells)


@inner
def _find_pools(labels: np.ndarray, sites: Sites, kin: np.ndarray, pools: np.ndarray) -> None:
    height, width = sites.labels.shape
    of_site, of_place = np.full(height * width, -1, np.int64), np.full((2 * MAX_SIDE, 2 * MAX_SIDE), -1, np.int64)
    for row in range(height):
        for col in range(width):
            cell, site = row * width + col, sites.labels[row, col]
            place = row - sites.measures[site, TOP], col - sites.measures[site, LEFT]  # may count from the end
            if of_site[site] < 0:
                of_site[site] = cell
            if of_place[place] < 0:
                of_place[place] = cell
            for grouping in range(3):
                pools[cell, GROUP_POOLS[grouping]] = labels[grouping, row, col]
            pools[cell, ROW_POOL], pools[cell, COLUMN_POOL] = row * width, col
            pools[cell, SITE_POOL], pools[cell, PLACE_POOL] = of_site[site], of_place[place]
            pools[cell, SHAPE_POOL] = kin[labels[0, row, col]]


@inner
def _place(height: int, width: int, first: int, cells: Cells) -> None:
    """Write an example's positions, and turn its links and pools into indices among all cells."""
    links, pools, position = cells.links, cells.pools, cells.position
    for row in range(height):
        for col in range(width):
            cell = first + row * width + col
            for index in range(LINKS):
                links[cell, index] += first * (links[cell, index] != NO_LINK)
            for index in range(POOLS):
                pools[cell, index] += first
            position[cell, 0], position[cell, 1] = row, col
