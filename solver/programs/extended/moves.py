"""Read moves off the demos: find where each object turns up in the output, and which offsets take it there."""

from functools import cache, partial

import numpy as np

from solver.arc.tasks import MAX_SIDE
from solver.programs import partners
from solver.programs.actions import MOVES, action
from solver.programs.extended import objects as further
from solver.programs.extended.actions import AMOUNTS
from solver.programs.language import NONE, Named, Sort, Term, operation
from solver.programs.objects import HEIGHT, WIDTH, Objects
from solver.programs.proposals import unique_rows
from solver.programs.strokes import FAR, Strokes, copies

offset = partial(operation, Sort.OFFSET)

REACH = MAX_SIDE - 1
MAX_MOVED, KEPT_MOVES = 150, 16  # objects in the demos; moves
RULE_BITS = 10.0  # about what a rule costs beside its offsets


@offset(0.5, "not at all")
def stay(objects: Objects) -> np.ndarray:
    return np.zeros((2, objects.count), np.int64)


@offset(0.5, "by {}", [steps for steps in range(-12, 13) if steps])
def by(objects: Objects, steps: int) -> np.ndarray:
    return objects[stay] + steps


@offset(0.5, "{} by {}", ["back", "on"], AMOUNTS)
def by_amount(objects: Objects, sense: str, attribute: Term) -> np.ndarray:
    return objects[stay] + objects[attribute] * (1 if sense == "on" else -1)


def _spans(objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last row and column."""
    return objects.boxes[:, :2].T, objects.boxes[:, 2:4].T


class Berth(Named):
    START, END, MIDDLE, NEARER_END, FURTHER_END, OPPOSITE_PLACE = range(6)


@offset(1.5, "to the grid's {}", Berth)
def in_grid(objects: Objects, berth: Berth) -> np.ndarray:
    starts, ends = _spans(objects)
    back, on = -starts, objects.boxes[:, [HEIGHT, WIDTH]].T - 1 - ends
    return (back, on, (back + on) // 2, *np.where(-back < on, [back, on], [on, back]), back + on)[berth]


class Fit(Named):
    TO_START_WITH, TO_END_WITH, TO_THE_MIDDLE_OF, TO_JUST_BEFORE, TO_JUST_AFTER = range(5)
    UP_TO, INTO, TO_JUST_BEYOND, TO_MATCH_THE_COLOURS_OF = range(5, 9)


@Objects.shared
def _fits(objects: Objects, partner: Term) -> np.ndarray:
    """(fits, 2, n)"""
    (starts, ends), other, scene = _spans(objects), objects[partner], objects.scene
    first, last = starts[:, other] - starts, ends[:, other] - ends
    before, after = starts[:, other] - ends - 1, ends[:, other] - starts + 1
    towards = np.clip(0, before, after), np.clip(0, np.minimum(first, last), np.maximum(first, last))
    beyond = np.where(before >= 0, after, before * (after <= 0))
    anchors = np.zeros((2, objects.count, NONE + 1), np.int64)  # the last cell of each colour
    anchors[:, objects.owner, scene.cells[objects.members]] = scene.row[objects.members], scene.col[objects.members]
    shared = np.where(objects.counts * objects.counts[other], objects.counts, 9999)
    colour = shared.argmin(1)
    matching = anchors[:, other, colour] - anchors[:, np.arange(objects.count), colour] + FAR * (shared.min(1) == 9999)
    return np.where(other < 0, FAR, [first, last, (first + last) // 2, before, after, *towards, beyond, matching])


@offset(-0.5, "{} {}", Fit, [*partners.PARTNERS, *further.PARTNERS])
def aligned(objects: Objects, fit: Fit, partner: Term) -> np.ndarray:
    return _fits(objects, partner)[fit]


@action(2, "move it down the grid {}, and across it {}", (), ())
def move(objects: Objects, down: Term, right: Term) -> Strokes:
    return copies(objects, objects.top + objects[down][0], objects.left + objects[right][1])


@action(2, "move it on both axes {}", ())
def move_alike(objects: Objects, both: Term) -> Strokes:
    return move.kernel(objects, both, both)


MOVES.update((move, move_alike))
_PLAIN = [stay(), *by.terms, *by_amount.terms, *in_grid.terms]
_cost = cache(lambda term: term.cost)


def landings(objects: Objects, known: int, target: np.ndarray) -> np.ndarray:
    """(known, 2 * REACH + 2): for each step down, a bit for each step right, at which the object puts cells right.

    It is there in its own colours or, if it is more than a cell, in one other. Steps count from -REACH.
    """
    scene, count = objects.scene, len(target)
    grid, row, col = scene.grid[:count], scene.row[:count] + REACH, scene.col[:count] + REACH
    rows = np.zeros((NONE + 1, grid[-1] + 1, 3 * MAX_SIDE), np.int64)  # the cells of each colour, and the wrong ones
    np.add.at(rows, (target, grid, row), 1 << col)
    np.add.at(rows[NONE], (grid, row), (target != scene.cells[:count]) << col)
    rows[:NONE] ^= rows[:NONE].sum(0)  # now those of any other colour

    cells, starts = objects.members[: objects.ends[known]], objects.ends[:known]
    places = scene.grid[cells, None], scene.row[cells, None] + np.arange(2 * REACH + 2)

    def meets(colours: np.ndarray | int) -> np.ndarray:
        each = rows[colours, *places] >> scene.col[cells, None]
        return np.bitwise_or.reduceat(np.vstack([each, 0 * each[:1]]), starts)

    clashes = meets(scene.cells[cells, None])
    for colour in np.unique(target[(target != scene.cells[:count]) & (target != scene.back[:count])]).tolist():
        clashes &= meets(colour) | -1 * (objects.size[:known, None] < 2)
    return meets(NONE) & ~clashes * (objects.is_figure & (objects.size > 0))[:known, None]


def read_moves(objects: Objects, known: int, target: np.ndarray) -> list[Term]:
    """Those that put the most cells right for a bit."""
    if known > MAX_MOVED or not objects.ends[known] or not (landed := landings(objects, known, target)).any():
        return []
    others = sorted(aligned.choices[1], key=_cost)
    others = [others[one] for one in unique_rows(np.array([objects[term] for term in others]))]
    terms = sorted([*_PLAIN, *(aligned(fit, other) for other in others for fit in Fit)], key=_cost)
    moving = np.flatnonzero(landed.any(1))
    steps, costs = np.array([objects[term] for term in terms])[..., moving], np.array(list(map(_cost, terms)))
    steps = np.where(abs(steps) > REACH, 2 * REACH + 1, steps + REACH)
    downs, rights = (unique_rows(steps[:, axis]) for axis in range(2))
    down = np.append(downs.repeat(len(rights)), np.arange(len(terms)))
    right = np.append(np.tile(rights, len(downs)), np.arange(len(terms)))
    hits = landed[moving, steps[:, 0]][down] >> steps[right, 1] & 1
    merits = hits @ np.sqrt(objects.size[moving]) / (RULE_BITS + costs[down] + costs[right] * (down != right))
    best = (-merits).argsort(kind="stable")[: 20 * KEPT_MOVES]
    best = best[merits[best] > 0]
    best = best[unique_rows(hits[best] * (64 * steps[down[best], 0] + steps[right[best], 1]))][:KEPT_MOVES]
    pairs = [(terms[down[one]], terms[right[one]]) for one in best]
    return [move_alike(one) if one == other else move(one, other) for one, other in pairs]
