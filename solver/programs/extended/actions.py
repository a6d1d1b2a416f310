"""Further actions, and the basic ones with further arguments."""

from functools import cache

import numpy as np

from solver.programs import actions
from solver.programs import object_attributes as attributes
from solver.programs.actions import ACTIONS, TARGETS, Amount, action, amount, moved, targets
from solver.programs.directions import DIRECTIONS
from solver.programs.extended import objects as further
from solver.programs.language import TURNS, Named
from solver.programs.object_rules import Repertoire
from solver.programs.objects import Objects
from solver.programs.prices import Prices
from solver.programs.strokes import Origin, Path, Strokes, blocks

MAX_EXTENDED = 300  # objects of a parse in all grids, for these to be tried on them
AMOUNTS = [attributes.size(), *attributes.side.terms, attributes.colour_count(), attributes.marks()]


@action(1.5, "drag it @, leaving a trail as long as {}", [1, 2, 3, *AMOUNTS], aims=DIRECTIONS)
def drag(objects: Objects, steps: Amount) -> Strokes:
    return moved(objects, 1, 1, times=amount(objects, steps))


class Span(Named):
    BOX_AROUND, EDGE_OF_THE_BOX_AROUND, BOX_BETWEEN, NARROW_BOX_BETWEEN = range(4)


@action(2.5, "fill the {} it and @", Span, aims=TARGETS)
def span(objects: Objects, part: Span) -> Strokes:
    other, boxes = targets(objects), objects.boxes[:, :4].T
    (starts, ends), (its_starts, its_ends) = np.split(boxes[:, None], 2), np.split(boxes[:, other], 2)
    if part <= Span.EDGE_OF_THE_BOX_AROUND:
        starts, ends = np.minimum(starts, its_starts), np.maximum(ends, its_ends)
    else:
        later, sooner, inset = np.maximum(starts, its_starts), np.minimum(ends, its_ends), part - Span.BOX_BETWEEN
        starts, ends = np.where(later > sooner, [sooner + 1, later - 1], [later + inset, sooner - inset])
    (top, left), (bottom, right) = starts, np.where(other < 0, -1, ends)
    return blocks(objects, top, left, bottom, right, part is Span.EDGE_OF_THE_BOX_AROUND)


@cache
def repertoire() -> Repertoire:
    terms = [*ACTIONS, *drag.terms, *map(actions.reflect, TURNS[3:]), *span.terms]
    terms += [actions.ray(origin, path) for origin in list(Origin)[2:] for path in list(Path)[:3]]
    terms += [one(by) for one in (actions.fill_box, actions.frame, actions.jump) for by in AMOUNTS]
    return Repertoire(Prices(further.ATTRIBUTES), terms, further.WAYS)
