"""Views, windows, decoding and fingerprints."""

import numpy as np

from solver.arc.tasks import Pair
from tools.plain.groups import background, box, groupings


def plain_view(grid: np.ndarray, symmetry: int) -> np.ndarray:
    grid = grid.T if symmetry & 4 else grid
    return grid[:: -1 if symmetry & 1 else 1, :: -1 if symmetry & 2 else 1]


def likeliest_grid(log_probs: np.ndarray, anywhere: bool) -> tuple[np.ndarray, float]:
    gains, found = log_probs[..., :10].max(axis=2) - log_probs[..., 10], []
    for top, left in np.ndindex(gains.shape if anywhere else (1, 1)):
        totals = gains[top:, left:].cumsum(axis=0).cumsum(axis=1)
        row, col = np.unravel_index(totals.argmax(), totals.shape)
        found.append((totals.max(), np.s_[top : top + row + 1, left : left + col + 1, :10]))
    gain, window = max(found, key=lambda item: item[0])
    return log_probs[window].argmax(axis=2), log_probs[..., 10].sum() + gain


def find_window(grid: np.ndarray, output: np.ndarray, boxes_only: bool) -> tuple[int, int, int]:
    agreeing = (np.lib.stride_tricks.sliding_window_view(grid, output.shape) == output).sum(axis=(2, 3))
    places = list(np.ndindex(agreeing.shape))
    if boxes_only:
        boxes = {box(labels == label) for labels in groupings(grid, background(grid)) for label in np.unique(labels)}
        tall, wide = output.shape
        places = [(r, c) for r, c in places if (r, r + tall - 1, c, c + wide - 1) in boxes and output.size > 1]
    most = max((agreeing[place] for place in places), default=-1)
    best = [place for place in places if agreeing[place] == most]
    top, left = best[0] if best else (0, 0)
    return top, left, most if len(best) == 1 else -1


def canonical(pair: Pair) -> tuple[int, ...]:
    """The same for two pairs exactly if they are equal up to symmetry and colour."""
    forms = []
    for symmetry in range(8):
        grids = [plain_view(grid, symmetry) for grid in pair]
        cells = np.concatenate([grid.ravel() for grid in grids])
        _, first_seen, colour = np.unique(cells, return_index=True, return_inverse=True)
        forms.append((*grids[0].shape, *grids[1].shape, *first_seen[colour].tolist()))
    return min(forms)
