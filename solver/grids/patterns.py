"""Regularities among a grid's rows: panels, a mirror axis and a period. For columns, pass the transposed grid."""

import numpy as np

from solver.arc.tasks import Grid
from solver.grids.jit import inner


@inner
def panel_rows(grid: Grid, colour: int) -> tuple[int, int, int]:
    """Where full rows of `colour` recur at an even pitch: the first whole panel's top, its height, and the gap.

    The gap is 0 if there are no such rows between panels, and -1 if they are uneven. Outer panels may be cut short.
    """
    height, width = grid.shape
    tops, ends, count, was_line = np.zeros(height, np.int64), np.zeros(height, np.int64), 0, True
    for row in range(height):
        is_line = True
        for col in range(width):
            is_line &= grid[row, col] == colour
        if not is_line:
            if was_line:
                tops[count] = row
                count += 1
            ends[count - 1] = row + 1
        was_line = is_line
    if count < 2:
        return tops[0], ends[0] - tops[0], count - 1
    tall, gap = ends[1] - tops[1], tops[1] - ends[0]
    for index in range(count):
        side, may_be_short = ends[index] - tops[index], count > 2 and index % (count - 1) == 0
        if side > tall or (side < tall and not may_be_short) or (index and tops[index] - ends[index - 1] != gap):
            return 0, 0, -1
    return ends[0] - tall, tall, gap if tall > 1 else -1


@inner
def row_regularity(grid: Grid, back: int) -> tuple[int, int]:
    """The mirror axis (as the sum of two rows that it swaps) and the period under which rows agree best."""
    height, width = grid.shape
    mirror_score = np.zeros(2 * height, np.int64)
    agreeing = np.zeros(height, np.int64)
    compared = np.zeros(height, np.int64)
    for upper in range(height):
        for lower in range(upper + 1, height):
            agree, clash = 0, 0
            for col in range(width):
                agree += (grid[upper, col] == grid[lower, col]) & (grid[upper, col] != back)
                clash += grid[upper, col] != grid[lower, col]
            mirror_score[upper + lower] += 3 * agree - clash
            agreeing[lower - upper] += agree
            compared[lower - upper] += agree + clash
    axis, period = height - 1, 2
    for candidate in range(2 * height):
        if mirror_score[candidate] > max(mirror_score[axis], 0):
            axis = candidate
    for candidate in range(3, 2 * height // 3 + 1):
        # The share that agrees, with 8 imaginary clashes so that a small overlap cannot win by luck.
        if agreeing[candidate] * (compared[period] + 8) > agreeing[period] * (compared[candidate] + 8):
            period = candidate
    return axis, period
