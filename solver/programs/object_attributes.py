"""What a condition may ask about an object, and the colours that a rule may take from it."""

from functools import partial

import numpy as np

from solver.programs import partners
from solver.programs.language import End, Kind, Named, Sort, Term, Turn, operation, terms_of
from solver.programs.literals import Literals
from solver.programs.objects import BOTTOM, HEIGHT, RIGHT, WIDTH, Objects
from solver.programs.partners import PARTNERS, of_partner
from solver.programs.prices import Prices
from solver.programs.tallies import colour_set, extremes, standings

number = partial(operation, Sort.OBJECT)
flag, colour_of = partial(number, kind=Kind.FLAG), partial(number, kind=Kind.COLOUR)
colours_of, key = partial(number, kind=Kind.COLOURS), partial(number, kind=Kind.KEY)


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


@colour_of(3, "the colour that has the {} contact with it", End)
def contact_colour(objects: Objects, end: End) -> np.ndarray:
    return extremes(objects.contacts)[end]


@colour_of(2.5, "the colour of {}", [term for term in PARTNERS if term.operation is not partners.coloured])
def partner_colour(objects: Objects, partner: Term) -> np.ndarray:
    return of_partner(objects.colour, objects[partner])


@colour_of(3.5, "the colour with the {} area", End)
def grid_colour(objects: Objects, end: End) -> np.ndarray:
    return extremes(objects.scene.counts)[end, objects.grid]


@colours_of(3.5, "the colours along its sides")
def bordering(objects: Objects) -> np.ndarray:
    return colour_set(extremes(objects.contacts_by(2))[2], objects.back)


@number(3.3, "its size")
def size(objects: Objects) -> np.ndarray:
    return objects.size


@number(2.5, "its {}", ["height", "width"])
def side(objects: Objects, name: str) -> np.ndarray:
    return objects.tall if name == "height" else objects.wide


@number(2.5, "its number of colours")
def colour_count(objects: Objects) -> np.ndarray:
    return objects.colours[3]


@number(4.5, "the number of its cells in its grid's rarest colour")
def marks(objects: Objects) -> np.ndarray:
    return objects.counts[np.arange(objects.count), objects[grid_colour(End.LEAST)]]


@number(4, "its number of holes")
def holes(objects: Objects) -> np.ndarray:
    """By the Euler number, which takes it to be in one piece."""
    steps, labels = objects.scene.steps, np.append(objects.labels, -2)
    up, left, corner, right = (labels[steps[way]] == objects.labels for way in (0, 6, 7, 1))
    joins = (up | left | corner) + 0 + (right & ~up)
    return np.maximum(1 - objects.size + objects.total(joins), 0)


@number(5.3, "its row")
def row(objects: Objects) -> np.ndarray:
    return objects.top


@number(5.3, "its column")
def column(objects: Objects) -> np.ndarray:
    return objects.left


class Likeness(Named):
    SHAPE, SHAPE_HOWEVER_TURNED, PATTERN = range(3)


@key(3, "its {}", Likeness)
def look(objects: Objects, likeness: Likeness) -> np.ndarray:
    hashes = objects.hashes[int(likeness is Likeness.PATTERN)]
    return (hashes.min(0) if likeness is Likeness.SHAPE_HOWEVER_TURNED else hashes[0]) >> 40 & 0x7FFF


@Objects.shared
def _among_peers(objects: Objects, attribute: Term) -> np.ndarray:
    return standings(2 * objects.grid + objects.is_figure, objects[attribute])


@number(1, "the number that share {}", [colour(), *look.terms, size()])
def sharers(objects: Objects, attribute: Term) -> np.ndarray:
    return _among_peers(objects, attribute)[2]


_RANKED = [size(), *side.terms, colour_count(), marks(), holes(), row(), column()]


@flag(-0.3, "{} is [not ]the {}", [*_RANKED, *sharers.terms], End)
def extreme(objects: Objects, attribute: Term, end: End) -> np.ndarray:
    return _among_peers(objects, attribute)[end] == 0


@number(1.5, "the place of {} from the {}", [size(), side("height"), row(), column()], End)
def place(objects: Objects, attribute: Term, end: End) -> np.ndarray:
    return _among_peers(objects, attribute)[end] + 1


@flag(2, "{} is [not ]odd", [size(), *side.terms, row(), column(), *place.terms[4:]])
def odd(objects: Objects, attribute: Term) -> np.ndarray:
    return objects[attribute] % 2


@flag(4, "it is [not ]a solid rectangle")
def is_solid(objects: Objects) -> np.ndarray:
    return objects.size == objects.tall * objects.wide


@flag(3.5, "it does [not ]touch the edge")
def at_edge(objects: Objects) -> np.ndarray:
    boxes = objects.boxes
    at_end = (boxes[:, BOTTOM] == boxes[:, HEIGHT] - 1) | (boxes[:, RIGHT] == boxes[:, WIDTH] - 1)
    return at_end | (objects.top * objects.left == 0)


@flag(4, "it is [not ]the same {}", [Turn.UPSIDE_DOWN, Turn.MIRRORED, Turn.TURNED_HALF_ROUND, Turn.TRANSPOSED])
def is_symmetric(objects: Objects, turn: Turn) -> np.ndarray:
    return objects.hashes[1, 0] == objects.hashes[1, turn]


OBJECT_ATTRIBUTES = terms_of(Sort.OBJECT)
OBJECT_PRICES = Prices(OBJECT_ATTRIBUTES)


@Objects.shared
def attribute_table(objects: Objects, attributes: Prices = OBJECT_PRICES) -> np.ndarray:
    """(attributes, n)"""
    return np.array([objects[term] for term in attributes.terms], np.int16)


@Objects.shared
def object_tests(objects: Objects, attributes: Prices, demos: int) -> Literals:
    table = attribute_table(objects, attributes)
    return Literals(attributes, table, objects.colour, objects.back, objects.grid, demos)
