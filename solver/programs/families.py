"""The grid operations, in the groups in which the search tries them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from solver.programs import algebra, arranging, cutouts, gravity, patterns
from solver.programs.extended.actions import MAX_EXTENDED, repertoire
from solver.programs.extended.parses import PARSES as FURTHER_PARSES
from solver.programs.language import Colour, Operation, Term
from solver.programs.parses import PARSES
from solver.programs.scene import Scene

type Terms = Callable[[Scene, Scene], Iterable[Term]]  # of a scene and the demos' outputs


class Family(NamedTuple):
    bits: float  # added to a value's rank, for the place of this job in the queue
    terms: Terms
    keeps_shape: bool
    work: float  # of one term, on a thousand cells
    start_work: float = 0.0


def _listed(*operations: Operation, where: Callable[[Term], bool] = lambda term: True) -> Terms:
    terms = sorted((term for one in operations for term in filter(where, one.terms)), key=lambda term: term.cost)
    return lambda scene, outputs: terms


def _mending(scene: Scene, outputs: Scene) -> Iterator[Term]:
    """A colour that hides something is the background, or is gone from most outputs."""
    for term in filter(_names_colour, patterns.mend.terms):
        colour = term.arguments[0]
        if colour == scene.backs[0] or 2 * sum(colour in grid for grid in outputs.grids) < len(outputs.grids):
            yield term


def _names_colour(term: Term) -> bool:
    return isinstance(term.arguments[0], Colour)


def _crops(parse: Term, scene: Scene, outputs: Scene) -> Iterable[Term]:
    return cutouts.crops(scene, parse)


def _further_crops(parse: Term, scene: Scene, outputs: Scene) -> Iterable[Term]:
    return cutouts.crops(scene, parse, repertoire().attributes) if scene[parse].count <= MAX_EXTENDED else ()


def _erasures(parse: Term, scene: Scene, outputs: Scene) -> Iterable[Term]:
    return cutouts.erasures(scene, parse)


FAMILIES = [
    Family(2.5, _listed(algebra.turn, algebra.rebase), True, 0.05),
    Family(7, _listed(gravity.fall), True, 0.15),
    Family(5, _mending, True, 0.8),
    Family(7, _listed(patterns.complete), True, 1.0),
    Family(9, _listed(patterns.mend, where=lambda term: not _names_colour(term)), True, 3.0),
    Family(2, _listed(algebra.trim, algebra.peel), False, 0.1),
    Family(4, _listed(algebra.drop_lines, algebra.summarise_panels), False, 0.15),
    Family(6, _listed(patterns.uncover), False, 2.0),
    *(Family(4.5 + parse.cost, partial(_crops, parse), False, 0.1, 2.0) for parse in PARSES),
    Family(7, _listed(arranging.pile, arranging.arrange, where=lambda term: term.cost < 7), False, 0.4),
    Family(9.5, _listed(arranging.pile, arranging.arrange, where=lambda term: term.cost >= 7), False, 0.4),
    *(Family(7 + parse.cost, partial(_erasures, parse), True, 0.1, 2.0) for parse in PARSES[:4]),
    *(Family(9 + parse.cost, partial(_further_crops, parse), False, 0.1, 6.0) for parse in (*PARSES, *FURTHER_PARSES)),
]


@cache
def ranked_families(has_size: bool, began_so: bool) -> list[Family]:
    """What changes the size is less promising once the size is right, and what keeps it less so until then."""
    extra = {True: 0 if began_so else 2, False: 7 if began_so else 4 * has_size}
    ranked = (family._replace(bits=family.bits + extra[family.keeps_shape]) for family in FAMILIES)
    return sorted(ranked, key=lambda family: family.bits)
