"""A draft is an input with some of its answer painted in. In a batch it is each cell's new colour, or OUTSIDE."""

import numpy as np

from solver.grids.jit import inner, kernel
from solver.grids.objects import OUTSIDE
from solver.grids.views import viewed_shape
from solver.models.compact.inputs.links import COMPASS
from solver.models.compact.inputs.packing import Cells
from solver.models.compact.inputs.table import LINKS, code_at, link_at

DRAFT, DRAFT_RAYS = link_at("draft"), link_at("draft_ray")
LINKS_AT, IS_BACKGROUND_AT = code_at("link"), code_at("cell.is_background")
LENGTH_AT, LINE_AT = code_at("draft_length"), code_at("draft_line")
CHANCES = 8  # random numbers that one draft is drawn from
FROM_FIGURES, WITH_MISTAKES, NEARLY_WHOLE = 0.6, 0.25, 0.15  # shares of the drafts
GAP_COSTS = (1, 3, 12)  # of crossing a cell that the answer leaves alone; one that it paints costs 1
MISTAKE_REACH = 2


def changes(cells: Cells) -> np.ndarray:
    """The draft that has all of the targets."""
    return np.where(cells.target == cells.sources[:, LINKS], np.uint8(OUTSIDE), cells.target)


@kernel
def thin_drafts(
    drafts: np.ndarray, cells: Cells, firsts: np.ndarray, frames: np.ndarray, symmetry: np.ndarray, chances: np.ndarray
) -> None:
    """Cut whole answers back to how they might stand half way: what spreads from one colour's figures, or from a cell.

    `chances` is (B, CHANCES), from 0 to 1. An example whose first is 0 keeps nothing.
    """
    for index, first in enumerate(firsts):
        height, width = viewed_shape(symmetry[index], frames[index, 0], frames[index, 1])
        size, chance = height * width, chances[index]
        draft, own = drafts[first : first + size], cells.sources[first : first + size, LINKS]
        whole, painted, figures = draft.copy(), np.empty(size, np.int64), np.empty(size, np.int64)
        count = figure_count = 0
        for cell in range(size):
            painted[count], figures[figure_count], draft[cell] = cell, cell, OUTSIDE
            count += whole[cell] != OUTSIDE
            figure_count += own[cell] != OUTSIDE and not cells.codes[first + cell, IS_BACKGROUND_AT]
        if not count or not chance[0]:
            continue
        from_figures = figure_count > 0 and chance[1] < FROM_FIGURES
        source = figures[int(chance[2] * figure_count)] if from_figures else painted[int(chance[2] * count)]
        distance = np.full(size, 2**20, np.int64)
        for cell in range(size):
            if cell == source or (from_figures and own[cell] == own[source]):
                distance[cell] = 0
        _spread(distance, whole, GAP_COSTS[int(chance[3] * len(GAP_COSTS))], height, width)
        reach = distance[painted[int(chance[0] * count)]] + (chance[0] > 1 - NEARLY_WHOLE)
        for cell in range(size):
            if distance[cell] < reach:
                draft[cell] = whole[cell]
        if chance[4] < WITH_MISTAKES:
            _add_mistakes(draft, whole, own, painted[int(chance[5] * count)], chance[6], chance[7], height, width)


@inner
def _spread(distance: np.ndarray, whole: np.ndarray, gap_cost: int, height: int, width: int) -> None:
    """Shortest paths from the cells at distance 0, by sweeps in both directions."""
    sweep, changed = 0, True
    while changed:
        sweep, changed = sweep + 1, False
        for step in range(height * width):
            cell = step if sweep % 2 else height * width - 1 - step
            cost = gap_cost if whole[cell] == OUTSIDE else 1
            for row in range(max(cell // width - 1, 0), min(cell // width + 2, height)):
                for col in range(max(cell % width - 1, 0), min(cell % width + 2, width)):
                    if distance[row * width + col] + cost < distance[cell]:
                        distance[cell], changed = distance[row * width + col] + cost, True


@inner
def _add_mistakes(
    draft: np.ndarray, whole: np.ndarray, own: np.ndarray, centre: int, far: float, way: float, height: int, width: int
) -> None:
    """Paint a patch of the answer again, one to three cells off."""
    steps = 1 + int(3 * far)
    down, right = steps * COMPASS[int(8 * way), 0], steps * COMPASS[int(8 * way), 1]
    for cell in range(height * width):
        row, col = cell // width, cell % width
        is_near = max(abs(row - centre // width), abs(col - centre % width)) <= MISTAKE_REACH
        if is_near and whole[cell] != OUTSIDE and 0 <= row + down < height and 0 <= col + right < width:
            moved = cell + down * width + right
            if own[moved] != whole[cell] and own[moved] != OUTSIDE:
                draft[moved] = whole[cell]


@kernel
def describe_drafts(
    drafts: np.ndarray, cells: Cells, firsts: np.ndarray, frames: np.ndarray, symmetry: np.ndarray
) -> None:
    """Write the codes and colours of the inputs that read a draft. `pack` leaves them as for an empty one."""
    for index, first in enumerate(firsts):
        height, width = viewed_shape(symmetry[index], frames[index, 0], frames[index, 1])
        draft, codes, sources = drafts[first:], cells.codes[first:], cells.sources[first:]
        back = OUTSIDE
        for cell in range(height * width):
            back = sources[cell, LINKS] if codes[cell, IS_BACKGROUND_AT] else back
        for cell in range(height * width):
            colour = draft[cell]
            if colour == OUTSIDE:
                continue
            sources[cell, DRAFT], codes[cell, LINKS_AT + DRAFT] = colour, 2 if colour == back else 3
            for way in range(8):  # every cell that looks this way and sees it
                down, right = COMPASS[way, 0], COMPASS[way, 1]
                row, col, goes_on = cell // width + down, cell % width + right, 0
                if 0 <= row < height and 0 <= col < width:
                    beyond = row * width + col
                    shown = sources[beyond, LINKS] if draft[beyond] == OUTSIDE else draft[beyond]
                    goes_on = 2 if shown == colour else int(shown != back and shown != OUTSIDE)
                row, col, length, is_blocked = cell // width - down, cell % width - right, 1, False
                while 0 <= row < height and 0 <= col < width:
                    seer = row * width + col
                    own = sources[seer, LINKS]
                    sources[seer, DRAFT_RAYS + way] = colour
                    codes[seer, LINKS_AT + DRAFT_RAYS + way] = 1 if colour == own else 2 if colour == back else 3
                    codes[seer, LENGTH_AT + way] = min(length, 5)
                    codes[seer, LINE_AT + way] = 1 + goes_on + 3 * is_blocked
                    if draft[seer] != OUTSIDE:
                        break
                    row, col, length, is_blocked = row - down, col - right, length + 1, is_blocked or own != back
