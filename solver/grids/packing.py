"""Lay viewed examples end to end as one list of cells, with each cell's codes, links, pools and target."""

from typing import NamedTuple

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.examples import Examples
from solver.grids.features import FIELDS, GROUP_CODES, GROUPS_AT, describe_cells, rank_landmarks
from solver.grids.jit import kernel
from solver.grids.links import LINKS, NO_LINK, find_links
from solver.grids.objects import OUTSIDE, background, describe_groups, label_groupings, measure_groups
from solver.grids.views import Views, apply_view, viewed_shape

CHUNK = 32  # each example is padded to whole chunks, so a chunk has one owner
POOLS = 5  # a cell's region, object, colour, row and column
PADDING_RANK = 2**14


class Cells(NamedTuple):
    """N cells. Links and pools are indices among them, and never cross from one example to another."""

    codes: np.ndarray  # (N, len(FIELDS))
    links: np.ndarray  # (N, LINKS)
    sources: np.ndarray  # (N, LINKS + 1) the colour at each link, then the cell's own
    pools: np.ndarray  # (N, POOLS) the first cell of each pool that this cell is in
    position: np.ndarray  # (N, 2) row and column in the frame
    ranks: np.ndarray  # (N,) see `rank_landmarks`; PADDING_RANK on padding
    target: np.ndarray  # (N,) the output's colour, or OUTSIDE


def chunks_needed(frames: np.ndarray) -> np.ndarray:
    """(N, 2) frame shapes -> (N,) chunks."""
    return -(-frames.prod(axis=1) // CHUNK)


def pack(examples: Examples, rows: np.ndarray, views: Views, chunks: int = 0) -> tuple[Cells, np.ndarray]:
    """The cells of `examples[rows]` under `views`, padded to at least `chunks`, and where each example begins."""
    needed = chunks_needed(examples.frames[rows])
    firsts = (np.cumsum(needed) - needed) * CHUNK
    count = max(chunks, needed.sum()) * CHUNK
    cells = Cells(
        codes=np.zeros((count, len(FIELDS)), np.uint8),
        links=np.full((count, LINKS), NO_LINK, np.int32),
        sources=np.full((count, LINKS + 1), OUTSIDE, np.uint8),
        pools=np.arange(count, dtype=np.int32).repeat(POOLS).reshape(count, POOLS),
        position=np.zeros((count, 2), np.uint8),
        ranks=np.full(count, PADDING_RANK, np.int32),
        target=np.full(count, OUTSIDE, np.uint8),
    )
    pairs = examples.pairs
    sizes = pairs.shapes[rows], examples.hints[rows], examples.frames[rows]
    _pack(pairs.cells, pairs.starts[rows], *sizes, views, firsts, cells)
    return cells, firsts


@kernel
def _on_frame(grid: Grid, height: int, width: int) -> Grid:
    frame = np.full((height, width), OUTSIDE, np.uint8)
    for row in range(grid.shape[0]):
        for col in range(grid.shape[1]):
            frame[row, col] = grid[row, col]
    return frame


@kernel
def _pack(
    flat: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
    hints: np.ndarray,
    frames: np.ndarray,
    views: Views,
    firsts: np.ndarray,
    cells: Cells,
) -> None:
    for index in range(len(starts)):
        symmetry, colours = views.symmetry[index], views.colours[index]
        middle = starts[index] + shapes[index, 0] * shapes[index, 1]
        end = middle + shapes[index, 2] * shapes[index, 3]
        grid = apply_view(flat[starts[index] : middle].reshape(shapes[index, 0], shapes[index, 1]), symmetry, colours)
        output = apply_view(flat[middle:end].reshape(shapes[index, 2], shapes[index, 3]), symmetry, colours)
        hint = viewed_shape(symmetry, hints[index, 0], hints[index, 1])
        height, width = viewed_shape(symmetry, frames[index, 0], frames[index, 1])
        frame, target = _on_frame(grid, height, width), _on_frame(output, height, width)

        first = firsts[index]
        codes, links = cells.codes[first:], cells.links[first:]
        back = background(grid)
        labels = label_groupings(frame, back)
        for grouping in range(3):
            measures = measure_groups(labels[grouping])
            group_codes = codes[:, GROUPS_AT + grouping * GROUP_CODES :]
            describe_groups(frame, grid.shape[0], grid.shape[1], back, labels[grouping], measures, group_codes)
            if grouping == 0:
                rank_landmarks(frame, back, labels[grouping], measures, cells.ranks[first:])
            if grouping == 1:
                find_links(grid, frame, back, hint, labels[grouping], measures, links)
        describe_cells(grid, frame, back, hint, views.place[index], links, codes, cells.sources[first:])
        _place(labels, target, first, cells)


@kernel
def _place(labels: np.ndarray, target: Grid, first: int, cells: Cells) -> None:
    """Write an example's pools, positions and target, and turn its links into indices among all cells."""
    height, width = target.shape
    links, pools, position, targets = cells.links, cells.pools, cells.position, cells.target
    for row in range(height):
        for col in range(width):
            cell = first + row * width + col
            for index in range(LINKS):
                links[cell, index] += first * (links[cell, index] != NO_LINK)
            for grouping in range(3):
                pools[cell, grouping] = first + labels[grouping, row, col]
            pools[cell, 3], pools[cell, 4] = first + row * width, first + col
            position[cell, 0], position[cell, 1] = row, col
            targets[cell] = target[row, col]
