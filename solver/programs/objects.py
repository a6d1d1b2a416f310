"""A scene's objects under one parse, and their measures."""

from functools import cached_property

import numpy as np

from solver.grids.jit import kernel
from solver.grids.views import SYMMETRIES
from solver.programs.language import NONE, Evaluator
from solver.programs.scene import Scene, turned_place
from solver.programs.tallies import extremes, tally

# The columns of `Objects.boxes`: an inclusive box, then the first cell, height, width and background of its grid.
TOP, LEFT, BOTTOM, RIGHT, START, HEIGHT, WIDTH, BACK = range(8)
MAX_OBJECTS = 1200  # in all grids, for a parse to be acted on or cut from
_CODES = np.random.default_rng(0).integers(2**62, size=1024)  # of a place in a box


class Objects(Evaluator):
    """n objects, in the order of their grids."""

    def __init__(self, scene: Scene, firsts: np.ndarray, body: np.ndarray | None = None) -> None:
        """`firsts` gives each cell the first cell of its object, or -1. Only the `body` of an object has a shape."""
        super().__init__()
        self.scene = scene
        is_first = firsts == np.arange(len(firsts))
        self.first = np.flatnonzero(is_first)
        self.count = len(self.first)
        self.extent = np.where(firsts < 0, -1, is_first.cumsum()[firsts] - 1)  # (N,) each cell's object, or -1
        self.labels = self.extent if body is None else np.where(body, self.extent, -1)
        self.grid = scene.grid[self.first]

    @cached_property
    def boxes(self) -> np.ndarray:
        scene = self.scene
        boxes = np.empty((self.count, 8), np.int64)
        boxes[:, START:BACK], boxes[:, BACK] = scene.layout[self.grid], scene.back[self.first]
        _find_boxes(self.extent, scene.row, scene.col, boxes)
        return boxes

    @cached_property
    def top(self) -> np.ndarray:
        return self.boxes[:, TOP].copy()

    @cached_property
    def left(self) -> np.ndarray:
        return self.boxes[:, LEFT].copy()

    @cached_property
    def tall(self) -> np.ndarray:
        return self.boxes[:, BOTTOM] - self.top + 1

    @cached_property
    def wide(self) -> np.ndarray:
        return self.boxes[:, RIGHT] - self.left + 1

    @cached_property
    def centre(self) -> np.ndarray:
        """(2, n): twice the row and the column."""
        return np.array([2 * self.top + self.tall - 1, 2 * self.left + self.wide - 1])

    @cached_property
    def back(self) -> np.ndarray:
        return self.boxes[:, BACK].copy()

    @cached_property
    def members(self) -> np.ndarray:
        """The cells of each object in turn."""
        return self.labels.argsort(kind="stable")[np.count_nonzero(self.labels < 0) :]

    @cached_property
    def owner(self) -> np.ndarray:
        """Of each of `members`."""
        return self.labels[self.members]

    @cached_property
    def size(self) -> np.ndarray:
        return np.bincount(self.owner, minlength=self.count)

    @cached_property
    def ends(self) -> np.ndarray:
        """(n + 1,): where each object's members begin, and where the last one's end."""
        return self.owner.searchsorted(np.arange(self.count + 1))

    @cached_property
    def peers(self) -> np.ndarray:
        """(2, n): the range of the objects in the same grid."""
        return self.grid.searchsorted(np.array([self.grid, self.grid + 1]))

    @cached_property
    def counts(self) -> np.ndarray:
        """(n, 11) cells of each colour"""
        return tally(self.owner, self.scene.cells[self.members], self.count)

    @cached_property
    def colours(self) -> np.ndarray:
        """As `extremes` gives them."""
        return extremes(self.counts)

    @cached_property
    def colour(self) -> np.ndarray:
        return self.colours[0]

    @cached_property
    def is_figure(self) -> np.ndarray:
        return self.colour != self.back

    @cached_property
    def contacts(self) -> np.ndarray:
        return self.contacts_by(1)

    def contacts_by(self, stride: int) -> np.ndarray:
        """(n, 11): how often each colour but the background lies next to it, in every `stride`-th direction."""
        around = self.scene.steps[::stride, self.members]
        colours = self.scene.padded[around]
        colours[(self.labels[around] == self.owner) | (colours == self.back[self.owner])] = NONE
        return tally(self.owner, colours, self.count)

    @cached_property
    def hashes(self) -> np.ndarray:
        """(2, 8, n): of its shape, and of its shape with its colours, under each symmetry."""
        scene = self.scene
        return _hash_shapes(self.labels, scene.row, scene.col, scene.cells, self.boxes)

    @cached_property
    def claimant(self) -> np.ndarray:
        """(N,): each cell's object, or else the smallest whose box holds it, or else -1."""
        claims = self.extent.copy()
        _claim_boxes(self.boxes, (self.tall * self.wide).argsort(kind="stable"), claims)
        return claims

    def cells_about(self, chosen: np.ndarray, down: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(chosen, offsets): the cells so far from each one's centre, or -1."""
        (row, col), (start, height, width) = (
            self.centre[:, chosen, None] // 2,
            self.boxes[chosen, START:BACK].T[..., None],
        )
        row, col = row + down, col + right
        return np.where((row >= 0) & (row < height) & (col >= 0) & (col < width), start + row * width + col, -1)

    def total(self, values: np.ndarray) -> np.ndarray:
        """(N,) -> (n,) sums"""
        return np.bincount(self.owner, values[self.members], self.count).astype(np.int64)


@kernel
def _find_boxes(labels: np.ndarray, rows: np.ndarray, cols: np.ndarray, boxes: np.ndarray) -> None:
    seen = 0
    for cell in range(len(labels)):
        label = labels[cell]
        if label == seen:
            boxes[label, TOP], boxes[label, LEFT], boxes[label, RIGHT] = rows[cell], cols[cell], cols[cell]
            seen += 1
        if label >= 0:
            boxes[label, BOTTOM] = rows[cell]
            boxes[label, LEFT] = min(boxes[label, LEFT], cols[cell])
            boxes[label, RIGHT] = max(boxes[label, RIGHT], cols[cell])


@kernel
def _hash_shapes(
    labels: np.ndarray, rows: np.ndarray, cols: np.ndarray, cells: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    hashes = np.zeros((2, SYMMETRIES, len(boxes)), np.int64)
    for cell in range(len(labels)):
        label = labels[cell]
        if label >= 0:
            top, left = boxes[label, TOP], boxes[label, LEFT]
            tall, wide = boxes[label, BOTTOM] - top + 1, boxes[label, RIGHT] - left + 1
            for symmetry in range(SYMMETRIES):
                row, col = turned_place(symmetry, rows[cell] - top, cols[cell] - left, tall, wide)
                hashes[0, symmetry, label] += _CODES[32 * row + col]
                hashes[1, symmetry, label] += _CODES[32 * row + col] * _CODES[cells[cell] * 32 + 31]
    return hashes


@kernel
def _claim_boxes(boxes: np.ndarray, order: np.ndarray, claims: np.ndarray) -> None:
    for label in order:
        for row in range(boxes[label, TOP], boxes[label, BOTTOM] + 1):
            for col in range(boxes[label, LEFT], boxes[label, RIGHT] + 1):
                cell = boxes[label, START] + row * boxes[label, WIDTH] + col
                if claims[cell] < 0:
                    claims[cell] = label
