"""Batches for the compact model: examples of any shapes, packed into a fixed number of cells."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from solver.arc.tasks import COLOURS
from solver.grids.views import Views, composition_table, draw_views
from solver.models.compact.chunks import CHUNK, chunks_needed
from solver.models.compact.config import CompactRecipe
from solver.models.compact.inputs.packing import PADDING_RANK, Cells, pack
from solver.models.compact.inputs.stock import VERSIONS, Stock, fits_a_stock
from solver.models.compact.inputs.table import links_of
from solver.models.examples import NO_COLOUR, Examples
from solver.models.interface import Batch, Draw, Stream

SMALL_GRID_BIAS = 0.75  # a pair is drawn in proportion to its cost to the power of minus this
FULL_GROUP = 100  # groups with fewer pairs are drawn less often, so that they are not memorised
STOCKED_CELLS = 8192  # batches of this size, if they have few examples to draw from, are copied from a stock
ROUNDED_PLACES = 256  # a batch of a fixed shape has places for a power of 2 of examples, or a multiple of this
PART_COLOUR = 1  # the role in which a part keeps what it says of its colour
_COMPOSITIONS = composition_table()
_NEAR, _FAR = len(links_of("near")), len(links_of("far"))


@dataclass(frozen=True)
class CellBatch(Batch):
    """B examples in C chunks of N cells in all, with K landmarks each. See `Cells` for the per-cell fields."""

    parts: Tensor  # (B, P) the rows of the task tables that an example's embedding is made of
    shares: Tensor  # (B, P) their weights; zero on padding
    part_roles: Tensor  # (B, P, 10) which of a part's roles goes to each colour
    orientations: Tensor  # (B, 8) which part of the task embedding each part becomes under the view's symmetry
    originals: Tensor  # (B, 10) what each colour was before the view's recolouring
    landmarks: Tensor  # (B, K) the cells that can be attended to
    is_landmark: Tensor  # (B, K) false where an example has fewer than K cells
    owner: Tensor  # (C,) each chunk's example
    codes: Tensor
    near: Tensor  # the links to neighbours
    far: Tensor  # the other links that carry messages
    sources: Tensor
    pools: Tensor
    position: Tensor
    target: Tensor
    weight: Tensor  # (N,) each cell's share of the loss; zero on padding


def make_batch(
    examples: Examples, rows: np.ndarray, views: Views, landmarks: int, chunks: int = 0, spare: int = 0
) -> CellBatch:
    """Padded to at least `chunks`, and with `spare` further examples that own no cell."""
    return batch_of(*pack(examples, rows, views, chunks), examples, rows, views, landmarks, spare)


def _embeddings(examples: Examples, rows: np.ndarray, views: Views) -> dict[str, np.ndarray]:
    parts, colours, counts = (array[examples.pairs.group[rows]] for array in examples.parts)
    named, each = np.where(colours == NO_COLOUR, PART_COLOUR, colours)[..., None], np.arange(COLOURS)
    return {
        "task": examples.task[rows],
        "parts": parts,
        "shares": ((np.arange(parts.shape[1]) < counts[:, None]) / np.sqrt(counts[:, None])).astype(np.float32),
        "part_roles": np.where(each == named, PART_COLOUR, np.where(each == PART_COLOUR, named, each)),
        "orientations": _COMPOSITIONS[views.symmetry],
        "originals": np.argsort(views.colours, axis=1),
    }


def batch_of(
    cells: Cells, firsts: np.ndarray, examples: Examples, rows: np.ndarray, views: Views, landmarks: int, spare: int
) -> CellBatch:
    owner = np.searchsorted(firsts, np.arange(0, len(cells.ranks), CHUNK), side="right") - 1
    cell_owner = owner.repeat(CHUNK)
    by_rank = np.argsort(cell_owner * 2 * PADDING_RANK + cells.ranks, kind="stable")
    is_landmark = np.arange(landmarks) < examples.frames[rows].prod(axis=1, keepdims=True)
    # Between weighing cells alike, which neglects small outputs, and weighing examples alike.
    output_cells = np.maximum(examples.pairs.shapes[rows, 2:].prod(axis=1), 9)
    weight = (output_cells**-0.5)[cell_owner] * (cells.ranks != PADDING_RANK)
    per_example = _embeddings(examples, rows, views) | {
        "landmarks": by_rank[firsts[:, None] + np.arange(landmarks) * is_landmark],
        "is_landmark": is_landmark,
    }
    if spare:
        per_example = {
            name: np.resize(array, (len(rows) + spare, *array.shape[1:])) for name, array in per_example.items()
        }
    per_cell = {
        "codes": cells.codes,
        "near": cells.links[:, :_NEAR].copy(),
        "far": cells.links[:, _NEAR : _NEAR + _FAR].copy(),
        "sources": cells.sources,
        "pools": cells.pools,
        "position": cells.position,
        "target": cells.target,
        "weight": (weight / weight.sum()).astype(np.float32),
    }
    return CellBatch.from_arrays(owner=owner, **per_example, **per_cell)


class CellSampler:
    """Fills every batch with as many examples as fit its cells. Where shapes must recur, padding takes the rest."""

    def __init__(self, examples: Examples, recipe: CompactRecipe, stream: Stream, landmarks: int) -> None:
        self._examples, self._stream, self._landmarks = examples, stream, landmarks
        self._passes = range(stream.rank * recipe.passes, (stream.rank + 1) * recipe.passes)
        self._fade = recipe.fade
        self._costs = chunks_needed(examples.frames)
        self._chunks = max(recipe.batch_cells // CHUNK, int(self._costs.max()))
        group_sizes = np.bincount(examples.pairs.group)[examples.pairs.group]
        odds = np.sqrt(np.minimum(group_sizes / FULL_GROUP, 1)) / group_sizes * (self._costs + 1) ** -SMALL_GRID_BIAS
        if stream.group_weights is not None:
            odds *= stream.group_weights[examples.pairs.group]
        self._thresholds = np.cumsum(odds)[:-1] / odds.sum()
        self._draws = 8 + int(1.2 * self._chunks / np.average(self._costs, weights=odds))
        self._places = min(2 ** (self._draws - 1).bit_length(), -(-self._draws // ROUNDED_PLACES) * ROUNDED_PLACES)
        stocked = recipe.batch_cells >= STOCKED_CELLS and fits_a_stock(examples)
        self.stock = Stock(examples, np.random.default_rng(stream.seed)) if stocked else None

    def __call__(self, step: int) -> Draw:
        passes, examples = [], 0
        for index in self._passes:
            rng = np.random.default_rng([self._stream.seed, step, index])
            rows = self._choose(rng)
            chunks, spare = (self._chunks, self._places - len(rows)) if self._stream.few_shapes else (0, 0)
            views = draw_views(rng, len(rows))
            if self.stock:
                packed = self.stock.pack(rows, views, rng.integers(VERSIONS, size=len(rows)), chunks)
            else:
                packed = pack(self._examples, rows, views, chunks)
            batch = batch_of(*packed, self._examples, rows, views, self._landmarks, spare)
            passes.append(self._faded(batch, rng) if self._fade else batch)
            examples += len(rows)
        return Draw(passes, examples)

    def _faded(self, batch: CellBatch, rng: np.random.Generator) -> CellBatch:
        """A new task starts at the mean embedding, so the way from there is trained too."""
        factors = np.minimum(rng.random((len(batch), 1), np.float32) / np.float32(self._fade), 1)
        return replace(batch, shares=batch.shares * torch.from_numpy(factors))

    def _choose(self, rng: np.random.Generator) -> np.ndarray:
        drawn = np.searchsorted(self._thresholds, rng.random(self._draws))
        rows, room = [], self._chunks
        for row, cost in zip(drawn.tolist(), self._costs[drawn].tolist(), strict=True):
            if cost <= room:
                rows.append(row)
                room -= cost
        return np.array(rows)
