"""Attributes of a cell that are composed of others: read at another cell, compared, or looked up in the grid."""

from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from solver.programs import cell_attributes as basic
from solver.programs import object_attributes, parses
from solver.programs.cell_attributes import Ring, cells_seen, colour_of, colour_runs, colours_of, flag, number
from solver.programs.cell_rules import CellTable, listed_table, of_object
from solver.programs.language import NONE, STRAIGHT, Direction, End, Kind, Named, Sort, Term, operation, terms_of
from solver.programs.prices import Prices
from solver.programs.scene import Scene
from solver.programs.tallies import colour_set, commonest, spread

place = partial(operation, Sort.PLACE)


@place(0.5, "the cell one step {}", Direction)
def next_cell(scene: Scene, way: Direction) -> np.ndarray:
    return scene.steps[way]


@place(0.5, "the first coloured cell seen looking {}", Direction)
def seen(scene: Scene, way: Direction) -> np.ndarray:
    return cells_seen(scene)[way]


@place(3, "the next cell of another colour going {}", STRAIGHT)
def past(scene: Scene, way: Direction) -> np.ndarray:
    return colour_runs(scene)[0, way]


@place(3.5, "the nearest one-colour shape")
def closest(scene: Scene) -> np.ndarray:
    shapes = scene[parses.shapes]
    return spread(scene.steps, np.append(shapes.first, -1)[shapes.labels] + NONE + 1, 1)[1] - NONE - 1


def _read(values: np.ndarray, kinds: Any, places: np.ndarray) -> np.ndarray:
    return np.where(places < 0, NONE * (kinds == Kind.COLOUR), values[..., places])


@operation(Sort.CELL, 1.5, lambda place, attribute: f"{attribute} (for {place})", (), (), kind=None)
def read(scene: Scene, place: Term, attribute: Term) -> np.ndarray:
    return _read(scene[attribute], attribute.kind, scene[place])


@number(2.5, "its distance from the first coloured cell {}", Direction)
def gap(scene: Scene, way: Direction) -> np.ndarray:
    """0 if there is none."""
    other = cells_seen(scene)[way]
    return np.maximum(abs(scene.row - scene.row[other]), abs(scene.col - scene.col[other])) * (other >= 0)


@Scene.shared
def _ahead(scene: Scene) -> np.ndarray:
    """(2, 8, N): the colours that lie in each direction, and the number of figures there."""
    steps, ways = np.append(scene.steps, np.full((8, 1), -1), axis=1), np.arange(8)[:, None]
    colours, figures = (1 << scene.padded)[steps], np.append(scene.figure, 0)[steps]
    for _ in range(5):  # each round looks twice as far
        colours, figures, steps = colours | colours[ways, steps], figures + figures[ways, steps], steps[ways, steps]
    return np.array([colours, figures])[..., :-1]


@colours_of(2.5, "the cells going {}", Direction)
def colours_ahead(scene: Scene, way: Direction) -> np.ndarray:
    return colour_set(_ahead(scene)[0, way], scene.back)


@number(4, "the number of coloured cells going {}", STRAIGHT)
def figures_ahead(scene: Scene, way: Direction) -> np.ndarray:
    return _ahead(scene)[1, way]


class Relation(Named):
    THE_SAME_AS, MORE_THAN, AMONG = range(3)


def related(one: np.ndarray, relation: Relation, other: np.ndarray, are_colours: bool) -> np.ndarray:
    if relation is Relation.MORE_THAN:
        return one > other
    holds = one == other if relation is Relation.THE_SAME_AS else other >> one & 1 > 0
    return holds & (one != (NONE if are_colours else 0))


@flag(-2, "{} is [not ]{} {}", (), Relation, ())
def compared(scene: Scene, one: Term, relation: Relation, other: Term) -> np.ndarray:
    return related(scene[one], relation, scene[other], one.kind is Kind.COLOUR)


@colour_of(
    2,
    lambda key: f"the commonest colour of the cells alike in {'whether ' * ('[' in key)}{key.replace('[not ]', '')}",
    (),
)
def typical(scene: Scene, key: Term) -> np.ndarray:
    groups = np.unique(scene.grid << 16 | scene[key], return_inverse=True)[1]
    return commonest(groups, basic.figure_colours(scene))[groups]


def _terms(*operations: Any) -> list[Term]:
    return [term for one in operations for term in one.terms]


def _of_objects(parse: Term, *attributes: Term) -> list[Term]:
    return [of_object(parse, attribute) for attribute in attributes]


class Catalogue(NamedTuple):
    listed: Prices  # those that are computed one by one
    places: list[Term]
    readable: Prices
    comparisons: list[tuple[list[Term], Relation, list[Term]]]
    composed: Prices  # each readable one at each place, and then the comparisons


@cache
def _catalogue() -> Catalogue:
    of, regions, wholes = object_attributes, parses.regions(), parses.wholes()
    sizes = [of.size(), *(of.extreme(of.size(), end) for end in End)]
    straight = [one(way) for one in (basic.neighbour, basic.sight, basic.beyond, basic.edge_colour) for way in STRAIGHT]
    slanted = [one(way) for one in (basic.neighbour, basic.sight) for way in tuple(Direction)[1::2]]
    standing = [*_terms(basic.input_colour, basic.picked_colour), basic.nearest_colour(Ring.EIGHT)]
    standing += [of_object(wholes, of.colour()), of_object(wholes, of.minor_colour())]
    lengths = [*gap.terms[::2], *_terms(basic.run_ahead, basic.margin)]
    measures = [*lengths, *_terms(basic.run, basic.distance), *_of_objects(regions, of.size())]
    colours = [*straight, *slanted, *basic.second_neighbour.terms, *standing]
    comparisons = [
        ([*straight, *slanted], Relation.THE_SAME_AS, colours),
        ([basic.own(), *straight[:8], *standing], Relation.AMONG, _terms(basic.around, basic.along, colours_ahead)),
        (lengths[:8], Relation.THE_SAME_AS, measures),
        (lengths, Relation.MORE_THAN, measures),
    ]
    readable = [basic.own(), *straight[:12], *slanted[:4], basic.adjacent_colour(), basic.least_margin()]
    readable += [*_terms(basic.alike_around, basic.figures_around, basic.run), basic.around(Ring.SIDE)]
    readable += _of_objects(regions, *sizes, of.at_edge(), of.contact_colour(End.GREATEST))
    readable += _of_objects(wholes, *sizes, of.colour(), of.minor_colour(), of.colour_count())

    listed = _terms(gap, colours_ahead, figures_ahead)
    listed += [one(term) for one in (basic.odd, basic.third) for term in (*gap.terms, *figures_ahead.terms)]
    keys = [basic.least_margin(), *basic.box_depth.terms, basic.chequer(), *basic.odd.terms[:4], *basic.third.terms]
    keys += [*basic.box_place.terms, *_of_objects(regions, of.size(), of.look(of.Likeness.SHAPE))]
    listed += map(typical, keys)

    places = terms_of(Sort.PLACE)
    composed = [read(place, attribute) for attribute, place in product(readable, places)]
    composed += [compared(one, how, other) for ones, how, others in comparisons for one, other in product(ones, others)]
    return Catalogue(Prices(listed), places, Prices(readable), comparisons, Prices(composed))


def composed_table(scene: Scene, cells: np.ndarray) -> CellTable:
    """Thousands of attributes, for a few cells."""
    listed, places, readable, comparisons, composed = _catalogue()

    def values(terms: list[Term]) -> np.ndarray:
        return np.array([scene[term][cells] for term in terms], np.int16)

    pointers = np.array([scene[term][cells] for term in places])
    parts = [_read(listed_table(scene, readable).values, readable.kinds[:, None, None].astype(np.int16), pointers)]
    for ones, relation, others in comparisons:
        parts.append(related(values(ones)[:, None], relation, values(others), ones[0].kind is Kind.COLOUR))
    table = np.concatenate([part.reshape(-1, len(cells)) for part in parts], dtype=np.int16, casting="unsafe")
    return listed_table(scene, listed, cells).beside(CellTable([composed], table))
