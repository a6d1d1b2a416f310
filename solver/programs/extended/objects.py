"""Further partners, attributes and directions of objects."""

import numpy as np

from solver.programs import cell_attributes, partners
from solver.programs import directions as aiming
from solver.programs import object_attributes as basic
from solver.programs.directions import DIRECTIONS, Sense, along, directions
from solver.programs.language import NONE, STRAIGHT, Direction, End, Named, Term
from solver.programs.object_attributes import colour_of, number
from solver.programs.objects import BOTTOM, HEIGHT, RIGHT, WIDTH, Objects
from solver.programs.partners import SAME, nearest_by, partner
from solver.programs.tallies import commonest, standings

# Measures


@number(4, "the area of its box")
def area(objects: Objects) -> np.ndarray:
    return objects.tall * objects.wide


@colour_of(1, "for most of its cells, {}", ())
def of_cells(objects: Objects, attribute: Term) -> np.ndarray:
    return commonest(objects.owner, objects.scene[attribute][objects.members], objects.count)


@colour_of(3, "the colour that it sees looking {}", STRAIGHT)
def view(objects: Objects, way: Direction) -> np.ndarray:
    seen = cell_attributes.cells_seen(objects.scene)[way, objects.members]
    colours = np.where(objects.labels[seen] == objects.owner, NONE, objects.scene.padded[seen])
    return commonest(objects.owner, colours, objects.count)


# Partners


@partner(3, "the largest of its colour")
def largest_alike(objects: Objects) -> np.ndarray:
    is_largest = standings(objects.grid * 16 + objects.colour, objects.size)[0] == 0
    return nearest_by(objects, SAME, objects.colour, is_largest)


class Order(Named):
    NEXT, PREVIOUS, OPPOSITE = range(3)


@partner(-2, "the {} one in the order of {}", Order, [area(), basic.row(), basic.column()])
def counterpart(objects: Objects, order: Order, attribute: Term) -> np.ndarray:
    """The last is followed by the first."""
    ranked, (first, end) = np.lexsort((objects[attribute], objects.grid)), objects.peers
    place = ranked.argsort() - first
    return ranked[first + (place + 1, place - 1, -1 - place)[order] % (end - first)]


PARTNERS = (largest_alike(), *counterpart.terms)


ATTRIBUTES = [
    *basic.OBJECT_ATTRIBUTES,
    *view.terms,
    area(),
    *(basic.extreme(area(), end) for end in End),
    *(of_cells(term) for term in (*cell_attributes.edge_colour.terms, *cell_attributes.corner_colour.terms)),
    *map(basic.partner_colour, PARTNERS),
]


# Directions


@directions(3, "{} its rarest colour", Sense)
def by_mark(objects: Objects, sense: Sense) -> np.ndarray:
    """Along the axis on which that lies further out, or diagonally."""
    scene = objects.scene
    marked = scene.cells == np.append(objects.colours[1], NONE)[objects.labels]
    centres = 2 * np.array([objects.total(marked * scene.row), objects.total(marked * scene.col)])
    offset = centres - objects.centre * objects.total(marked)
    reach = abs(offset) * np.maximum([objects.wide - 1, objects.tall - 1], 1)
    return along(sense, *offset * (reach == reach.max(0)))


@directions(3, "{} the nearest edge", Sense)
def by_edge(objects: Objects, sense: Sense) -> np.ndarray:
    boxes = objects.boxes
    before, after = boxes[:, :2].T, (boxes[:, [HEIGHT, WIDTH]] - 1 - boxes[:, [BOTTOM, RIGHT]]).T
    margins = np.where(before == after, 99, np.minimum(before, after))
    return along(sense, *(before - after) * (margins == margins.min(0)))


class Veer(Named):
    TO_THE_RIGHT_OF, TO_THE_LEFT_OF, TO_BOTH_SIDES_OF, BOTH_ALONG_AND_AGAINST, FANNING_OUT_FROM = 4, 64, 68, 17, 130


@directions(0, "{} the way {}", Veer, ())
def veered(objects: Objects, veer: Veer, ways: Term) -> np.ndarray:
    doubled = objects[ways] * 257
    return np.bitwise_or.reduce([doubled >> 8 - by & 255 for by in range(8) if veer >> by & 1])


_TO_PARTNERS = [aiming.by_partner(sense, largest_alike()) for sense in Sense]
_SOUGHT = partners.nearest(), partners.nearest_unlike(), partners.by_size(End.GREATEST)
_VEERING = [aiming.by_partner(Sense.TOWARDS, one) for one in _SOUGHT]
_VEERING += [one(Sense.AWAY_FROM) for one in (aiming.by_mass, aiming.by_whole, by_mark, by_edge)]
WAYS = [
    *DIRECTIONS,
    *_TO_PARTNERS,
    *by_mark.terms,
    *by_edge.terms,
    *(veered(veer, ways) for veer in Veer for ways in _VEERING),
]
