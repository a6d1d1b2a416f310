"""A few examples, described once under each symmetry, from which large batches are copied and recoloured."""

import numpy as np

from solver.arc.tasks import COLOURS
from solver.grids.jit import kernel
from solver.grids.objects import OUTSIDE
from solver.grids.views import SYMMETRIES, Views, draw_views, viewed_shape
from solver.models.compact.chunks import CHUNK, chunks_needed
from solver.models.compact.inputs.links import NO_LINK
from solver.models.compact.inputs.packing import Cells, blank_cells, pack
from solver.models.compact.inputs.table import CODES, LINKS, POOLS, POSITIONS, code_at
from solver.models.examples import Examples

VERSIONS = 4  # of each example under each symmetry
MOST_CELLS = 2**19  # in a stock; each takes about 600 bytes
COLOUR_AT, ROW_AT, COLUMN_AT = map(code_at, ("cell.colour", "row.on_canvas", "column.on_canvas"))


def fits_a_stock(examples: Examples) -> bool:
    return int(chunks_needed(examples.frames).sum()) * CHUNK * SYMMETRIES * VERSIONS <= MOST_CELLS


class Stock:
    """A recolouring changes nothing but the colours, and which of two equally good colours a link prefers.

    Such a tie falls as it did in one of the VERSIONS, each of which has a random recolouring of its own.
    """

    def __init__(self, examples: Examples, rng: np.random.Generator) -> None:
        self._frames = examples.frames
        rows, _, symmetry = np.indices((len(examples.frames), VERSIONS, SYMMETRIES)).reshape(3, -1)
        self.colours = draw_views(rng, len(rows)).colours
        self._cells, self._firsts = pack(examples, rows, Views(symmetry, self.colours, np.zeros((len(rows), 2))))

    def entries(self, rows: np.ndarray, versions: np.ndarray, symmetry: np.ndarray) -> np.ndarray:
        return (rows * VERSIONS + versions) * SYMMETRIES + symmetry

    def pack(self, rows: np.ndarray, views: Views, versions: np.ndarray, chunks: int = 0) -> tuple[Cells, np.ndarray]:
        """As `packing.pack`."""
        cells, firsts = blank_cells(self._frames[rows], chunks)
        entries = self.entries(rows, versions, views.symmetry)
        recolourings = np.full((len(rows), COLOURS + 1), OUTSIDE, np.uint8)
        np.put_along_axis(recolourings, self.colours[entries], views.colours, axis=1)
        _copy(self._cells, self._firsts[entries], self._frames[rows], views, recolourings, firsts, cells)
        return cells, firsts


@kernel
def _copy(
    stock: Cells,
    starts: np.ndarray,
    frames: np.ndarray,
    views: Views,
    recolourings: np.ndarray,
    firsts: np.ndarray,
    cells: Cells,
) -> None:
    for index, first in enumerate(firsts):
        height, width = viewed_shape(views.symmetry[index], frames[index, 0], frames[index, 1])
        down = int(views.place[index, 0] * (POSITIONS - height + 1))
        right = int(views.place[index, 1] * (POSITIONS - width + 1))
        shift, colours = first - starts[index], recolourings[index]
        for cell in range(first, first + height * width):
            old = cell - shift
            codes, old_codes, links, old_links = (
                cells.codes[cell],
                stock.codes[old],
                cells.links[cell],
                stock.links[old],
            )
            for field in range(CODES):
                codes[field] = old_codes[field]
            codes[COLOUR_AT] = colours[codes[COLOUR_AT]]
            codes[ROW_AT] += down
            codes[COLUMN_AT] += right
            for link in range(LINKS):
                links[link] = old_links[link] + shift * (old_links[link] != NO_LINK)
            for link in range(LINKS + 1):
                cells.sources[cell, link] = colours[stock.sources[old, link]]
            for pool in range(POOLS):
                cells.pools[cell, pool] = stock.pools[old, pool] + shift
            cells.position[cell, 0], cells.position[cell, 1] = stock.position[old, 0], stock.position[old, 1]
            cells.ranks[cell], cells.target[cell] = stock.ranks[old], colours[stock.target[old]]
