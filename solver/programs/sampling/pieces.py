"""Small shapes to scatter. Each is an array with 0 where it is empty, 1 for its body and 2 for a second colour."""

from collections.abc import Callable
from random import Random

import numpy as np

from solver.programs.language import DOWNS, RIGHTS

type Shape = Callable[[Random, int, int], np.ndarray]  # of its greatest height and width
type Detail = Callable[[Random, np.ndarray], np.ndarray]

_STEPS = list(zip(DOWNS.tolist(), RIGHTS.tolist(), strict=True))


def dot(rng: Random, tall: int, wide: int) -> np.ndarray:
    return block(rng, 1, 1)


def block(rng: Random, tall: int, wide: int) -> np.ndarray:
    return np.ones((tall, wide), np.uint8)


def bar(rng: Random, tall: int, wide: int) -> np.ndarray:
    return block(rng, 1, wide + rng.randrange(2))


def ring(rng: Random, tall: int, wide: int) -> np.ndarray:
    piece = block(rng, tall + 1 + (tall < 2), wide + 1 + (wide < 2))
    piece[1:-1, 1:-1] = 0
    return piece


def cup(rng: Random, tall: int, wide: int) -> np.ndarray:
    piece = ring(rng, tall, wide)
    piece[0, piece.shape[1] // 2] = 0
    return piece


def corner(rng: Random, tall: int, wide: int) -> np.ndarray:
    piece = block(rng, tall, tall)
    piece[1:, 1:] = 0
    return piece


def arrow(rng: Random, tall: int, wide: int) -> np.ndarray:
    rows, cols = np.indices((min(tall, 3), 2 * min(tall, 3) - 1))
    return (abs(cols - len(rows) + 1) <= rows).astype(np.uint8)


def blob(rng: Random, tall: int, wide: int) -> np.ndarray:
    """A random walk that ends once it has been in every row and column."""
    piece = np.zeros((tall, wide), np.uint8)
    row, col = rng.randrange(tall), rng.randrange(wide)
    rows, cols = set[int](), set[int]()
    while len(rows) < tall or len(cols) < wide:
        piece[row, col] = 1
        rows.add(row)
        cols.add(col)
        down, right = rng.choice(_STEPS if rng.random() < 0.15 else _STEPS[::2])
        row, col = min(max(row + down, 0), tall - 1), min(max(col + right, 0), wide - 1)
    return piece


def emblem(rng: Random, tall: int, wide: int) -> np.ndarray:
    """Symmetric about a centre cell."""
    quarter = blob(rng, tall // 2 + 1, wide // 2 + 1)
    half = np.hstack([quarter[:, :0:-1], quarter])
    return np.vstack([half[:0:-1], half])


def plain(rng: Random, piece: np.ndarray) -> np.ndarray:
    return piece


def marked(rng: Random, piece: np.ndarray) -> np.ndarray:
    piece = piece.copy()
    piece.flat[rng.choice(np.flatnonzero(piece).tolist())] = 2
    return piece


def cored(rng: Random, piece: np.ndarray) -> np.ndarray:
    piece = piece.copy()
    piece[(len(piece) - 1) // 2 : len(piece) // 2 + 1, (piece.shape[1] - 1) // 2 : piece.shape[1] // 2 + 1] = 2
    return piece


def tipped(rng: Random, piece: np.ndarray) -> np.ndarray:
    piece = piece.copy()
    piece[0] *= 2
    return piece


def tagged(rng: Random, piece: np.ndarray) -> np.ndarray:
    """With a cell stuck on its side."""
    tag, tops = 0 * piece[:1], np.flatnonzero(piece[0])
    tag[0, tops[len(tops) // 2]] = 2
    return np.vstack([tag, piece])


def spaced(piece: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(piece) + 2, piece.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = piece
    return padded


SHAPES: dict[Shape, float] = {
    dot: 4,
    block: 3,
    bar: 1.5,
    ring: 1.2,
    cup: 0.4,
    corner: 0.6,
    arrow: 0.5,
    blob: 4,
    emblem: 1.5,
}
DETAILS: dict[Detail, float] = {plain: 10, marked: 1, cored: 1, tipped: 0.4, tagged: 1}
