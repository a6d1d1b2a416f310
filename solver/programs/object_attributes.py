"""What a condition may ask about an object, and the colours that a rule may take from it."""

from functools import partial

import numpy as np

from solver.programs import parses, partners
from solver.programs.conditions import Prices
from solver.programs.language import AXES, NONE, End, Kind, Line, Sort, Term, Turn, operation, terms_of
from solver.programs.objects import BOTTOM, HEIGHT, RIGHT, WIDTH, Objects
from solver.programs.partners import PARTNERS, of_partner
from solver.programs.scene import colour_set, extremes, standings

number = partial(operation, Sort.OBJECT)
flag, colour_of = partial(number, kind=Kind.FLAG), partial(number, kind=Kind.COLOUR)
colours_of, key = partial(number, kind=Kind.COLOURS), partial(number, kind=Kind.KEY)


def _short(hashes: np.ndarray) -> np.ndarray:
    return hashes >> 40 & 0x7FFF


@colour_of(1, "its colour")
def colour(objects: Objects) -> np.ndarray:
    return objects.colour


@colour_of(1.5, "the background colour")
def background(objects: Objects) -> np.ndarray:
    return objects.back


@colour_of(3, "its rarest colour")
def minor_colour(objects: Objects) -> np.ndarray:
    return objects.colours[1]


@colour_of(5, "the colour at its centre")
def centre_colour(objects: Objects) -> np.ndarray:
    rows, cols = objects.centre // 2
    return objects.scene.cells[objects.scene.start[objects.first] + rows * objects.boxes[:, WIDTH] + cols]


@colour_of(5, "the colour of its first cell")
def first_colour(objects: Objects) -> np.ndarray:
    return objects.scene.cells[objects.first]


@colour_of(3, "the colour that has the {} contact with it", End)
def contact_colour(objects: Objects, end: End) -> np.ndarray:
    return extremes(objects.contacts)[end]


@colour_of(2.5, "the colour of {}", [term for term in PARTNERS if term.operation is not partners.coloured])
def partner_colour(objects: Objects, partner: Term) -> np.ndarray:
    return of_partner(objects.colour, objects[partner])


@colour_of(5, "the rarest colour of its whole object")
def whole_minor_colour(objects: Objects) -> np.ndarray:
    wholes = objects.scene[parses.wholes]
    return np.append(wholes.colours[1], NONE)[wholes.claimant[objects.first]]


@colour_of(3.5, "the colour with the {} area", End)
def grid_colour(objects: Objects, end: End) -> np.ndarray:
    return extremes(objects.scene.counts)[end, objects.grid]


@colours_of(3.5, "its colours")
def palette(objects: Objects) -> np.ndarray:
    return colour_set(objects.colours[2], objects.back)


@colours_of(3.5, "the colours that it touches")
def touched(objects: Objects) -> np.ndarray:
    return colour_set(extremes(objects.contacts)[2], objects.back)


@colours_of(4.5, "the colours along its sides")
def bordering(objects: Objects) -> np.ndarray:
    return colour_set(extremes(objects.contacts_by(2))[2], objects.back)


@number(2.5, "its size")
def size(objects: Objects) -> np.ndarray:
    return objects.size


@number(4, "its height")
def height(objects: Objects) -> np.ndarray:
    return objects.tall


@number(4, "its width")
def width(objects: Objects) -> np.ndarray:
    return objects.wide


@number(4, "the {} of its sides", End)
def side(objects: Objects, end: End) -> np.ndarray:
    return (np.minimum if end else np.maximum)(objects.tall, objects.wide)


@number(4, "the area of its box")
def area(objects: Objects) -> np.ndarray:
    return objects.tall * objects.wide


@number(3.5, "its number of colours")
def colour_count(objects: Objects) -> np.ndarray:
    return objects.colours[3]


@number(4, "the number of its cells in other colours than its commonest")
def specks(objects: Objects) -> np.ndarray:
    return objects.size - objects.counts.max(1)


@number(4.5, "the number of its cells in its grid's rarest colour")
def marks(objects: Objects) -> np.ndarray:
    return objects.counts[np.arange(objects.count), objects[grid_colour(End.LEAST)]]


@number(5, "its number of corners")
def corners(objects: Objects) -> np.ndarray:
    inside = np.append(objects.labels, -2)[objects.scene.steps[::2]] == objects.labels
    return objects.total((~inside & ~inside[[1, 2, 3, 0]]).sum(0))


@number(4, "its number of holes")
def holes(objects: Objects) -> np.ndarray:
    """By the Euler number, which takes it to be in one piece."""
    steps, labels = objects.scene.steps, np.append(objects.labels, -2)
    up, left, corner, right = (labels[steps[way]] == objects.labels for way in (0, 6, 7, 1))
    joins = (up | left | corner) + 0 + (right & ~up)
    return np.maximum(1 - objects.size + objects.total(joins), 0)


@number(5, "the number of colours that it touches")
def touched_count(objects: Objects) -> np.ndarray:
    return extremes(objects.contacts)[3]


@number(4.5, "the number of others inside it")
def contents(objects: Objects) -> np.ndarray:
    around = objects[partners.container]
    return np.bincount(around[(around >= 0) & objects.is_figure], minlength=objects.count)


@number(5, "its distance from the nearest other")
def isolation(objects: Objects) -> np.ndarray:
    other = objects[partners.nearest]
    sides = np.array([objects.tall, objects.wide])
    gaps = (abs(objects.centre - objects.centre[:, other]) - sides - sides[:, other]) // 2 + 1
    return np.where(other < 0, 60, np.maximum(gaps.max(0), 0))


@number(4.5, "its row")
def row(objects: Objects) -> np.ndarray:
    return objects.top


@number(4.5, "its column")
def column(objects: Objects) -> np.ndarray:
    return objects.left


@key(4, "its shape")
def shape(objects: Objects) -> np.ndarray:
    return _short(objects.hashes[0, 0])


@key(4.5, "its shape, however turned,")
def free_shape(objects: Objects) -> np.ndarray:
    return _short(objects.hashes[0].min(0))


@key(5, "its pattern")
def pattern(objects: Objects) -> np.ndarray:
    return _short(objects.hashes[1, 0])


@Objects.shared
def _among_peers(objects: Objects, attribute: Term) -> np.ndarray:
    return standings(2 * objects.grid + objects.is_figure, objects[attribute])


@number(1, "the number that share {}", [colour(), shape(), pattern(), free_shape(), size()])
def sharers(objects: Objects, attribute: Term) -> np.ndarray:
    return _among_peers(objects, attribute)[2]


_RANKED = [size(), area(), height(), width(), colour_count(), specks(), marks(), contents(), holes(), row(), column()]


@flag(0.5, "{} is [not ]the {}", [*_RANKED, isolation(), *sharers.terms], End)
def extreme(objects: Objects, attribute: Term, end: End) -> np.ndarray:
    return _among_peers(objects, attribute)[end] == 0


@number(1.5, "the place of {} from the {}", [size(), height(), row(), column()], End)
def place(objects: Objects, attribute: Term, end: End) -> np.ndarray:
    return _among_peers(objects, attribute)[end] + 1


@flag(3, "{} is [not ]the {} in its colour", [size()], End)
def extreme_in_colour(objects: Objects, attribute: Term, end: End) -> np.ndarray:
    return standings(objects.grid * 16 + objects.colour, objects[attribute])[end] == 0


@flag(2, "{} is [not ]odd", [size(), height(), width(), row(), column(), *place.terms[4:]])
def odd(objects: Objects, attribute: Term) -> np.ndarray:
    return objects[attribute] % 2


@flag(4, "it is [not ]a solid rectangle")
def is_solid(objects: Objects) -> np.ndarray:
    return objects.size == objects[area]


@flag(5, "it is [not ]a solid square")
def is_square(objects: Objects) -> np.ndarray:
    return objects[is_solid] & (objects.tall == objects.wide)


@flag(4, "it is [not ]longest along its {}", AXES)
def is_long(objects: Objects, line: Line) -> np.ndarray:
    return objects.tall > objects.wide if line is Line.COLUMN else objects.wide > objects.tall


@flag(3.5, "it does [not ]touch the edge")
def at_edge(objects: Objects) -> np.ndarray:
    boxes = objects.boxes
    at_end = (boxes[:, BOTTOM] == boxes[:, HEIGHT] - 1) | (boxes[:, RIGHT] == boxes[:, WIDTH] - 1)
    return at_end | (objects.top * objects.left == 0)


@flag(5.5, "it does [not ]span the grid")
def spans(objects: Objects) -> np.ndarray:
    return (objects.tall == objects.boxes[:, HEIGHT]) | (objects.wide == objects.boxes[:, WIDTH])


@flag(4, "it is [not ]the same {}", [Turn.UPSIDE_DOWN, Turn.MIRRORED, Turn.TURNED_HALF_ROUND, Turn.TRANSPOSED])
def is_symmetric(objects: Objects, turn: Turn) -> np.ndarray:
    return objects.hashes[1, 0] == objects.hashes[1, turn]


@flag(4, "it does [not ]have the shape of {}", [*partners.by_size.terms, partners.odd_colour(), partners.nearest()])
def shaped_like(objects: Objects, partner: Term) -> np.ndarray:
    return of_partner(objects[shape], objects[partner], -1) == objects[shape]


OBJECT_ATTRIBUTES = terms_of(Sort.OBJECT)
OBJECT_PRICES = Prices(OBJECT_ATTRIBUTES)


@Objects.shared
def attribute_table(objects: Objects) -> np.ndarray:
    """(attributes, n)"""
    return np.array([objects[term] for term in OBJECT_ATTRIBUTES], np.int16)
