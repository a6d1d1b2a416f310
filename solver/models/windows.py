"""Where in its input an output belongs, if it is cut out of it or fills the box of something in it."""

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.tasks import Grid
from solver.grids.jit import kernel
from solver.grids.objects import BOTTOM, LEFT, RIGHT, TOP, background, label_groupings, measure_groups

SURE_SHARE = 0.9  # of a group's pairs must have a clear window
TIED = -1  # there is no window, or no single best one


@kernel
def find_window(grid: Grid, output: Grid, boxes_only: bool) -> tuple[int, int, int]:
    """The top and left of the window that agrees with `output` in the most cells, and how many, or TIED.

    With `boxes_only`, it must be the box of a region, an object or a colour.
    """
    tall, wide = output.shape
    allowed = np.full((grid.shape[0] - tall + 1, grid.shape[1] - wide + 1), 1 - boxes_only, np.int64)
    if boxes_only and output.size > 1:
        for labels in label_groupings(grid, background(grid)):
            for box in measure_groups(labels):
                if box[BOTTOM] - box[TOP] + 1 == tall and box[RIGHT] - box[LEFT] + 1 == wide:
                    allowed[box[TOP], box[LEFT]] = 1
    best, top, left, alone = -1, 0, 0, False
    for row in range(allowed.shape[0]):
        for col in range(allowed.shape[1]):
            if allowed[row, col]:
                agreeing = 0
                for r in range(tall):
                    for c in range(wide):
                        agreeing += grid[row + r, col + c] == output[r, c]
                if agreeing > best:
                    best, top, left, alone = agreeing, row, col, True
                elif agreeing == best:
                    alone = False
    return top, left, best if alone else TIED


def fit_windows(pairs: PairTable, rows: np.ndarray, has_size_rule: bool) -> np.ndarray | None:
    """(N, 2) corners for one group's pairs, or None if its outputs do not belong in windows.

    They must fill boxes, or else be exact copies. Those whose size has a rule may fit a box by chance, so they must
    be exact copies in any case.
    """
    inputs, outputs = pairs.shapes[rows, :2], pairs.shapes[rows, 2:]
    if (outputs > inputs).any() or (outputs == inputs).all():
        return None
    for boxes_only in (True, False):
        corners, doubts = np.empty((len(rows), 2), np.int64), 0
        for index, pair in enumerate(map(pairs.pair, rows)):
            corners[index, 0], corners[index, 1], agreeing = find_window(*pair, boxes_only)
            doubts += agreeing < (0 if boxes_only and not has_size_rule else pair.output.size)
            if doubts > (1 - SURE_SHARE) * len(rows):
                break
        else:
            return corners if corners.any() else None
    return None
