"""Pick, from thousands of attributes, the few that are worth computing for every cell: learn rules on a sample."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from solver.programs import cell_attributes as basic
from solver.programs import parses
from solver.programs.cell_rules import CellRules, CellTable, basic_table, lifted_values, of_object
from solver.programs.extended.actions import MAX_EXTENDED
from solver.programs.extended.cells import composed_table
from solver.programs.extended.objects import ATTRIBUTES
from solver.programs.language import NONE, Term, Turn
from solver.programs.object_attributes import OBJECT_ATTRIBUTES
from solver.programs.prices import NOTHING_USED, Prices, mark_used
from solver.programs.proposals import Demand, evenly
from solver.programs.scene import Scene
from solver.programs.turning import Turning, turned_term

TABLE_ROOM = 70.0  # bits
_LOCAL = [*basic.neighbour.terms, *basic.sight.terms, *basic.distance.terms, *basic.alike_around.terms]


class Screen(NamedTuple):
    cells: int  # in the sample
    sources: int  # of colour, for which conditions are learnt
    rounds: int
    beam: int
    turnings: Sequence[Turning]
    parses: Sequence[Term]  # whose objects get the further attributes and actions


def sample_cells(scene: Scene, wrong: np.ndarray, count: int) -> np.ndarray:
    """Some wrong cells, the right ones that are most like them, figures, and any others."""
    chosen, right = evenly(np.flatnonzero(wrong), count // 3), np.flatnonzero(~wrong)
    if len(wrong) <= count or not len(right):
        return np.sort(evenly(np.arange(len(wrong)), count))
    values = np.array([*(scene[term] for term in _LOCAL), *[scene.cells] * 4], np.uint8)
    likeness = np.zeros((len(chosen), len(right)), np.uint8)
    for ours, theirs in zip(values[:, chosen, None], values[:, right], strict=True):
        likeness += ours == theirs
    nearest = [likeness.argmax(1), len(right) - 1 - likeness[:, ::-1].argmax(1)]
    likest = (~likeness.max(0)).argsort(kind="stable")[: count // 6]
    figures = evenly(right[scene.figure[right]], count // 8)
    cells = np.concatenate([chosen, *(right[each] for each in (*nearest, likest)), figures, evenly(right, count)])
    return np.sort(cells[np.sort(np.unique(cells, return_index=True)[1])[:count]])


@cache
def _lifted(parse: Term) -> tuple[Prices, Prices]:
    """The further attributes, as an object and as a cell has them."""
    terms = ATTRIBUTES[len(OBJECT_ATTRIBUTES) :]
    return Prices(terms), Prices([of_object(parse, term) for term in terms])


def _candidates(scene: Scene, pictures: list[Term], cells: np.ndarray) -> CellTable:
    table = composed_table(scene, cells)
    for parse in (parses.regions(), parses.wholes()):
        if 0 < scene[parse].count <= MAX_EXTENDED:
            of_objects, of_cells = _lifted(parse)
            table = table.beside(CellTable([of_cells], lifted_values(scene[parse], of_objects, cells)))
    return table.beside(basic_table(scene, pictures, cells))


def screened(
    scene: Scene, target: np.ndarray, demos: int, pictures: list[Term], screen: Screen, found: list[Term]
) -> Iterator[float]:
    """Yields work, and adds to `found` the attributes of the best rules in all their turns. Each round covers more."""
    cells = sample_cells(scene, target != scene.cells[: len(target)], screen.cells)
    table, target = _candidates(scene, pictures, cells), target[cells]
    yield 8 + 2e-3 * len(scene.cells)
    rules = CellRules(scene, table, target, demos, screen.turnings, cells)
    wrong, used, taken = target != scene.cells[cells], NOTHING_USED, 0.0
    is_open = np.ones(len(cells), bool)
    for _ in range(screen.rounds):
        yield rules.work - taken
        floor, taken = (wrong & is_open).sum() / 120, rules.work
        demand = Demand(
            target, is_open, wrong & is_open, is_open[:0], used, TABLE_ROOM, floor=floor, slack=0.5, beam=screen.beam
        )
        found += [term for one in rules.tables(demand) for term in one.rule.terms()]
        if not (proposals := list(rules.propose(demand, screen.sources))):
            break
        found += [turned_term(term, turn) for one in proposals for term in one.rule.terms() for turn in Turn]
        best = max(proposals, key=lambda one: one.gain / one.cost).rule
        is_open, used = is_open & (best.paint(scene)[cells] == NONE), mark_used(used, best.terms())
        if not (wrong & is_open).any():
            break
    yield rules.work - taken
