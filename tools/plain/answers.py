"""Views, decoding, voting and fingerprints."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from solver.arc.tasks import Pair


def plain_view(grid: np.ndarray, symmetry: int) -> np.ndarray:
    grid = grid.T if symmetry & 4 else grid
    return grid[:: -1 if symmetry & 1 else 1, :: -1 if symmetry & 2 else 1]


def likeliest_grid(log_probs: np.ndarray) -> tuple[np.ndarray, float]:
    gains = (log_probs[..., :10].max(axis=2) - log_probs[..., 10]).cumsum(axis=0).cumsum(axis=1)
    row, col = np.unravel_index(gains.argmax(), gains.shape)
    return log_probs[: row + 1, : col + 1, :10].argmax(axis=2), log_probs[..., 10].sum() + gains.max()


def vote(grids: Sequence[np.ndarray], weights: Sequence[float]) -> list[tuple[np.ndarray, float]]:
    totals: dict[tuple[tuple[int, ...], bytes], float] = defaultdict(float)
    for grid, weight in zip(grids, weights, strict=True):
        totals[grid.shape, grid.tobytes()] += weight
    ranked, whole = sorted(totals.items(), key=lambda item: -item[1]), sum(weights)
    return [(np.frombuffer(cells, np.uint8).reshape(shape), total / whole) for (shape, cells), total in ranked]


def canonical(pair: Pair) -> tuple[int, ...]:
    """The same for two pairs exactly if they are equal up to symmetry and colour."""
    forms = []
    for symmetry in range(8):
        grids = [plain_view(grid, symmetry) for grid in pair]
        cells = np.concatenate([grid.ravel() for grid in grids])
        _, first_seen, colour = np.unique(cells, return_index=True, return_inverse=True)
        forms.append((*grids[0].shape, *grids[1].shape, *first_seen[colour].tolist()))
    return min(forms)
