"""What a rule may do with each object."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solver.programs import partners
from solver.programs.directions import DIRECTIONS
from solver.programs.language import (
    DOWNS,
    RIGHTS,
    TURNS,
    Named,
    Operation,
    Sort,
    Term,
    Turn,
    Wording,
    operation,
    terms_of,
)
from solver.programs.objects import Objects
from solver.programs.strokes import FAR, Origin, Path, Strokes, blocks, clearance, copies, paths, rays
from solver.programs.templates import MAX_SCALE, match_templates

_DOWN, _RIGHT = DOWNS[:, None], RIGHTS[:, None]
TARGETS = tuple(partners.PARTNERS)

type Amount = int | Term  # a number, or an attribute of the object

# The aims of each action, of which a rule takes one. Directions share eight slots, and partners have one each.
AIMS: dict[Operation, Sequence[Term | None]] = {}


def action(
    cost: float, wording: Wording, *choices: Any, aims: Sequence[Term | None] = (None,)
) -> Callable[[Callable[..., Strokes]], Operation]:
    """A @ in the wording stands for the aim."""

    def declare(kernel: Callable[..., Strokes]) -> Operation:
        declared = operation(Sort.ACTION, cost, wording, *choices)(kernel)
        AIMS[declared] = aims
        return declared

    return declare


class Limit(Named):
    UNTIL_IT_IS_BLOCKED, UNTIL_IT_TOUCHES_SOMETHING, TO_THE_EDGE, ONE_STEP_INTO_WHAT_IT_MEETS = range(4)


class Route(Named):
    ALONG_ITS_ROW, ALONG_ITS_COLUMN, DIAGONALLY = range(3)


class Likeness(Named):
    AS_IT_IS, TURNED_AS_NEEDED, TURNED_AND_SCALED_AS_NEEDED, WHATEVER_ITS_COLOURS = range(4)


# In place


@action(0.5, "paint it")
def paint(objects: Objects) -> Strokes:
    return copies(objects, objects.top, objects.left)


def amount(objects: Objects, number: Amount) -> Any:
    return objects[number] if isinstance(number, Term) else number


def _grown_box(objects: Objects, number: Amount, hollow: bool) -> Strokes:
    (top, left, bottom, right), by = objects.boxes[:, :4].T, amount(objects, number)
    return blocks(objects, top - by, left - by, bottom + by, right + by, hollow)


@action(1.5, "fill its box, grown by {}", [0, -1, 1, 2])
def fill_box(objects: Objects, by: Amount) -> Strokes:
    return _grown_box(objects, by, False)


@action(2, "draw the edge of its box, grown by {}", [0, -1, 1, 2])
def frame(objects: Objects, by: Amount) -> Strokes:
    return _grown_box(objects, by, True)


def centred(objects: Objects, centre: np.ndarray, source: Any, turn: Any = 0) -> Strokes:
    tall, wide = objects.tall[source], objects.wide[source]
    tall, wide = (wide, tall) if turn & 4 else (tall, wide)
    return copies(objects, (centre[0] - tall + 1) // 2, (centre[1] - wide + 1) // 2, source, turn)


@action(2, "draw it {}", TURNS)
def turn_over(objects: Objects, turn: Turn) -> Strokes:
    return centred(objects, objects.centre, np.arange(objects.count), turn)


@action(3, "complete it from a fuller one, {}", Likeness)
def complete(objects: Objects, likeness: Likeness) -> Strokes:
    turns = 8 if likeness in (Likeness.TURNED_AS_NEEDED, Likeness.TURNED_AND_SCALED_AS_NEEDED) else 1
    scales = MAX_SCALE if likeness is Likeness.TURNED_AND_SCALED_AS_NEEDED else 1
    source, turn, scale, top, left = match_templates(objects, turns, scales, likeness != Likeness.WHATEVER_ITS_COLOURS)
    return copies(objects, top, left, source, turn, scale)


# In directions


def moved(objects: Objects, down: Any, right: Any, turn: Any = 0, times: Any = 1) -> Strokes:
    down, right = _DOWN * down, _RIGHT * right
    times = times * objects.is_figure
    return copies(objects, objects.top + down, objects.left + right, turn=turn, times=times, down=down, right=right)


@action(2.5, "draw it one step @", aims=DIRECTIONS)
def step(objects: Objects) -> Strokes:
    return moved(objects, 1, 1)


@action(
    3,
    lambda steps: f"draw it {steps} steps @" if steps.isdigit() else f"draw it @ by {steps}",
    [2, 3, 4],
    aims=DIRECTIONS,
)
def jump(objects: Objects, steps: Amount) -> Strokes:
    return moved(objects, amount(objects, steps), amount(objects, steps))


@action(3.5, "draw it beside itself @, with a gap of {}", [0, 1], aims=DIRECTIONS)
def beside(objects: Objects, gap: int) -> Strokes:
    return moved(objects, objects.tall + gap, objects.wide + gap)


@action(3, "repeat it @, with gaps of {}", [0, 1], aims=DIRECTIONS)
def repeat(objects: Objects, gap: int) -> Strokes:
    return moved(objects, objects.tall + gap, objects.wide + gap, times=30)


@action(3, "mirror it @, with a gap of {}", [0, 1, -1], aims=DIRECTIONS)
def mirror(objects: Objects, gap: int) -> Strokes:
    return moved(objects, objects.tall + gap, objects.wide + gap, abs(_DOWN) + 2 * abs(_RIGHT))


@action(1, "slide it @ {}", Limit, aims=DIRECTIONS)
def slide(objects: Objects, limit: Limit) -> Strokes:
    figure, edge = clearance(objects)
    met = figure < FAR
    steps = (np.minimum(figure, edge), figure * met, edge, (figure + 1) * met)[limit]
    return moved(objects, steps, steps, times=met if limit % 2 else 1)


@action(
    -0.7,
    "cast rays from its {} @, {}",
    list(Origin)[:2],
    [*list(Path)[:4], Path.ACROSS_WHAT_IT_LIES_ON],
    aims=DIRECTIONS,
)
def ray(objects: Objects, origin: Origin, path: Path) -> Strokes:
    return rays(objects, origin, path)


@action(3.5, "cast rays from its edge @, {}", list(Path)[4:6], aims=DIRECTIONS)
def project(objects: Objects, path: Path) -> Strokes:
    return rays(objects, Origin.EDGE, path)


@action(3, "cast rays from its tip @, {}", list(Path)[6:11], aims=DIRECTIONS)
def bent_ray(objects: Objects, path: Path) -> Strokes:
    return rays(objects, Origin.TIP, path)


# With a partner


@Objects.shared
def targets(objects: Objects) -> np.ndarray:
    """(slots, n)"""
    return np.array([objects[term] for term in TARGETS])


@action(2.5, "draw @ over it, centre on centre", aims=TARGETS)
def stamp(objects: Objects) -> Strokes:
    return centred(objects, objects.centre, targets(objects))


@action(4.5, "draw @ over it, corner on corner", aims=TARGETS)
def stamp_corner(objects: Objects) -> Strokes:
    return copies(objects, objects.top, objects.left, targets(objects))


def _itself(objects: Objects) -> np.ndarray:
    """(slots, n): each object, where it has that partner."""
    return np.where(targets(objects) < 0, -1, np.arange(objects.count))


@action(3.5, "draw it over @, centre on centre", aims=TARGETS)
def move_onto(objects: Objects) -> Strokes:
    return centred(objects, objects.centre[:, targets(objects)], _itself(objects))


@action(3, "draw it {} about the centre of @", TURNS[:3], aims=TARGETS)
def reflect(objects: Objects, turn: Turn) -> Strokes:
    pivot = objects.centre[:, targets(objects)]
    offset = (objects.centre[:, None] - pivot)[:: -1 if turn & 4 else 1]
    signs = np.array([-1 if turn & 1 else 1, -1 if turn & 2 else 1])[:, None, None]
    return centred(objects, pivot + signs * offset, _itself(objects), turn)


@action(3, "connect it to @, first {}", Route, aims=TARGETS)
def connect(objects: Objects, route: Route) -> Strokes:
    return paths(objects, targets(objects), route)


ACTIONS = terms_of(Sort.ACTION)
MOVES = {turn_over, step, jump, beside, mirror, slide, project, move_onto, reflect, stamp, stamp_corner}
