"""Draw what a rule acts on: a parse, and a test that tells cells or objects apart within most grids."""

from random import Random
from typing import NamedTuple

import numpy as np

from solver.programs import object_attributes, parses
from solver.programs.cell_attributes import constant
from solver.programs.language import NONE, Kind, Sort, Term
from solver.programs.literals import EQUALS, Literal, Literals
from solver.programs.object_attributes import OBJECT_PRICES, attribute_table
from solver.programs.objects import Objects
from solver.programs.prices import Prices
from solver.programs.sampling.catalogue import listed_terms
from solver.programs.sampling.chance import Misfit, cheap, weighted
from solver.programs.sampling.drafts import Draft
from solver.programs.scene import Scene

MAX_OBJECTS, MAX_DENSITY = 12, 0.42  # of a grid that a person takes in at a glance
MAX_BITS, FAIR_BITS = 8.0, 6.5  # of a test; if only dearer ones split the items, it is likely that none is drawn
PLACE_BITS = 2.5  # more for a test of where an object lies, since those split the objects of any grid
MAX_VALUE = 4  # that a number is compared with
CELL_ATTRIBUTES_TRIED = 5

_PLACES = {object_attributes.row, object_attributes.column, object_attributes.at_edge}
CELL_ATTRIBUTES = [term for term in listed_terms(Sort.CELL) if term.operation is not constant]
_CELL_ODDS = [2**-term.cost for term in CELL_ATTRIBUTES]


class Tests(NamedTuple):
    literals: list[Literal]
    costs: np.ndarray
    passes: np.ndarray  # (literals, items) bool
    grid: np.ndarray  # of each item


def _census(scene: Scene, parse: Term) -> np.ndarray:
    return np.bincount(scene[parse].grid, minlength=len(scene.grids))


@Scene.shared
def _has_panels(scene: Scene) -> bool:
    """Equal ones, between lines that are drawn, in each of the first grids."""
    first = Scene(scene.grids[:3], scene.backs[:3])
    panels = first[parses.panels]
    areas, is_ruled = panels.tall * panels.wide, first.figure[panels.extent < 0].any()
    return bool(is_ruled and (_census(first, parses.panels()) > 1).all() and (areas == areas[panels.peers[0]]).all())


def legible(draft: Draft) -> Draft:
    """With the grids that are not noisy, nor crowded unless they are in panels or cut out."""
    scene = draft.scene
    is_roomy = (draft.share(scene.figure) <= MAX_DENSITY) | bool(draft.program.steps or _has_panels(scene))
    return draft.keeping(is_roomy & (_census(scene, parses.shapes()) <= MAX_OBJECTS))


def draw_parse(rng: Random, draft: Draft, least: int, may_be_split: bool, may_be_holes: bool) -> tuple[Term, Draft]:
    """One with at `least` so many objects in most grids. They may be allowed to be in pieces, or of the background."""
    draft, left = legible(draft), [parse for parse in parses.PARSES if may_be_holes or parse != parses.regions()]
    if not _has_panels(draft.scene):
        left.remove(parses.panels())
    elif rng.random() < 0.6:
        return parses.panels(), draft
    if not may_be_split:
        least = np.maximum(_census(draft.scene, parses.wholes()), least)
    for _ in range(2):
        left.remove(parse := cheap(rng, left, 1.8))
        counts = _census(draft.scene, parse)
        if draft.mostly(suits := (counts >= least) & (counts <= MAX_OBJECTS)):
            return parse, draft.keeping(suits)
    raise Misfit


def _is_plain(literal: Literal) -> bool:
    """No part could name a hash, and a person would not think of a large number or of a colour that is missing."""
    kind = literal.attribute.kind
    is_missing = kind is Kind.COLOUR and literal.test == EQUALS and literal.value == NONE
    return kind is not Kind.KEY and not is_missing and (kind is not Kind.NUMBER or literal.value <= MAX_VALUE)


def _tests(attributes: Prices, values: np.ndarray, own: np.ndarray, items: Scene | Objects) -> Tests:
    literals = Literals(attributes, values, own, items.back, items.grid, items.grid[-1] + 1)
    costs = literals.costs(attributes.costs)
    kept = [one for one in np.flatnonzero(costs <= MAX_BITS).tolist() if _is_plain(literals[one])]
    passes = np.unpackbits(literals.bits.T[kept].copy().view(np.uint8), axis=1, count=len(own), bitorder="little")
    chosen = [literals[one] for one in kept]
    by_place = np.array([not _PLACES.isdisjoint(literal.attribute.operations()) for literal in chosen], bool)
    return Tests(chosen, costs[kept] + PLACE_BITS * by_place, passes.view(bool), items.grid)


@Objects.shared
def object_tests(objects: Objects) -> Tests:
    return _tests(OBJECT_PRICES, attribute_table(objects), objects.colour, objects)


def some_cell_tests(rng: Random, scene: Scene) -> Tests:
    terms = list(dict.fromkeys(rng.choices(CELL_ATTRIBUTES, _CELL_ODDS, k=CELL_ATTRIBUTES_TRIED)))
    return _tests(Prices(terms), np.array([scene[term] for term in terms], np.int16), scene.cells, scene)


def draw_test(
    rng: Random, draft: Draft, tests: Tests, among: np.ndarray, suits: np.ndarray | bool = True
) -> tuple[Literal, np.ndarray, Draft]:
    """A test, the items `among` that pass it, and the draft with the grids that it splits and `suits`, (tests, G)."""
    counts = draft.per_grid(tests.passes & among, tests.grid)
    splits = suits & (counts > 0) & (counts < draft.per_grid(among, tests.grid))
    usable = np.flatnonzero(draft.mostly(splits) & ((splits & draft.good).sum(1) >= draft.least))
    row = weighted(
        rng, dict(zip([-1, *usable.tolist()], 0.5 ** np.append(FAIR_BITS, tests.costs[usable]), strict=True))
    )
    if row < 0:
        raise Misfit
    row = draft.plainest(tests.passes, tests.costs, row, among, tests.grid)
    return tests.literals[row], tests.passes[row] & among, draft.keeping(splits[row])
