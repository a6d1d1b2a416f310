"""The extended language: its fast paths against plain ones, and each mechanism on a task that needs it."""

import itertools

import numpy as np
import pytest

from solver import Pair, Task
from solver.programs import agenda, parses
from solver.programs.actions import AIMS
from solver.programs.cell_rules import CellRules, basic_table
from solver.programs.extended import cells, moves
from solver.programs.extended.actions import repertoire
from solver.programs.extended.parses import PARSES
from solver.programs.language import NONE, Direction, Turn
from solver.programs.literals import Literals, as_bits
from solver.programs.prices import NOTHING_USED
from solver.programs.proposals import Demand
from solver.programs.repair import turned
from solver.programs.rules import CellRule, Clip, ObjectRule
from solver.programs.scene import Scene
from solver.programs.turning import Turning, images, turned_term
from tests.helpers import random_grids
from tests.programs.test_kernels import cells_of, scenes, walk
from tests.programs.test_search import check_programs, searched


def test_a_turned_term_is_the_term_of_the_grid_turned_back():
    grid = scenes(3)[0].grids[0]
    for turn, term in itertools.product(Turn, cells.gap.terms):
        there = Scene([np.ascontiguousarray(turned(grid, turn))])[turned_term(term, turn)]
        np.testing.assert_array_equal(there, turned(Scene([grid])[term].reshape(grid.shape), turn).ravel())


def test_turned_literals_hold_where_their_turned_terms_do():
    scene = scenes(3)[0]
    table = basic_table(scene, [])
    literals = Literals(table.parts[0], table.values, scene.cells, scene.back, scene.grid, 2).turned(
        images(table.parts)
    )
    assert literals.bits.size
    for index, bits in enumerate(literals.bits.T):
        for turn in Turn:
            literal = literals[index]._replace(attribute=turned_term(literals[index].attribute, turn))
            holds = literal.holds(scene, scene.cells, scene.back)[scene.grid < 2]
            np.testing.assert_array_equal(bits[turn::8], as_bits(holds), err_msg=str(literal))


def test_a_turned_rule_is_right_and_gains_what_was_promised():
    proposed = 0
    for scene in scenes(5, 9):
        target = np.where((scene.neighbours[::2] == scene.cells[0]).any(0), 9, scene.cells)
        wrong = target != scene.cells
        rules = CellRules(scene, basic_table(scene, []), target, 3, list(Turning)[1:])
        demand = Demand(target, target >= 0, wrong, wrong[:0], NOTHING_USED, 99, floor=0.0, slack=0.1, beam=2)
        for rule, _, gain in rules.propose(demand):
            painted = rule.paint(scene)
            assert ((painted == NONE) | (painted == target)).all(), rule
            assert gain == pytest.approx((wrong & (painted != NONE)).sum()), rule
            proposed += 1
    assert proposed > 5


def test_the_table_of_composed_attributes_has_what_each_gives_alone():
    scene = scenes(3)[1]
    chosen = np.arange(0, len(scene.cells), 2)
    table = cells.composed_table(scene, chosen)
    for term, values in zip([term for part in table.parts for term in part.terms], table.values, strict=True):
        np.testing.assert_array_equal(scene[term][chosen], values, err_msg=str(term))
    for term in table.parts[0].terms:
        assert term.kind.name == "FLAG" or "[" not in str(CellRule(term, ()))


def test_what_lies_ahead():
    for scene, way in itertools.product(scenes(4), list(Direction)[::2]):
        for cell in range(len(scene.cells)):
            ahead = list(walk(scene, cell, way))
            figures = np.flatnonzero(scene.figure[ahead])
            assert scene[cells.gap(way)][cell] == min(figures, default=-1) + 1
            assert scene[cells.figures_ahead(way)][cell] == len(figures)
            assert scene[cells.colours_ahead(way)][cell] % 1024 == sum(1 << one for one in set(scene.cells[ahead]))


def test_landings_are_where_a_moved_object_puts_cells_right():
    rng = np.random.default_rng(0)
    for scene in scenes(3, 5):
        objects, target = (
            scene[parses.shapes],
            np.where(rng.random(len(scene.cells)) < 0.6, scene.cells[0], scene.cells),
        )
        landed = moves.landings(objects, objects.count, target)
        painted = set(target[(target != scene.cells) & (target != scene.back)])
        for down, right in np.ndindex(9, 9):
            places = scene.index(scene.row + down - 4, scene.col + right - 4)
            for one in range(objects.count):
                there = [place for place in places[cells_of(objects, one)] if place >= 0]
                colours = {objects.colour[one], *(painted if objects.size[one] > 1 else ())}
                fits = any((target[there] == colour).all() for colour in colours)
                found = landed[one, down - 4 + moves.REACH] >> right - 4 + moves.REACH & 1
                assert found == (fits and (target != scene.cells)[there].any())


def test_every_further_action_and_attribute_works_on_any_grid():
    further = repertoire()
    for grid, parse in zip(random_grids(14, 8), itertools.cycle([*PARSES, parses.regions()])):
        scene = Scene([grid])
        for term in further.attributes.terms if scene[parse].count else ():
            assert 0 <= scene[parse][term].min() <= scene[parse][term].max() < 2**15, term
        for action, way in zip(further.actions.terms, itertools.cycle(further.directions.terms)):
            aim = way if len(AIMS[action.operation]) > 40 else AIMS[action.operation][-1]
            rule = ObjectRule(parse, (), action, aim, Clip.ANYWHERE, None)
            assert rule.paint(scene).max() <= NONE
            assert not set(str(rule)) & set("{}[]@")


def lined_up(rng):
    """Each block goes to the top row of the blue one."""
    before, after = np.zeros((2, 12, 16), np.uint8)
    tops = rng.permutation(8)[:4]
    for left, top, colour in zip((0, 4, 8, 12), tops, colours := rng.permutation(4) + 1, strict=True):
        block = rng.integers(2, size=(3, 3)) * colour
        block[:, 1], level = colour, tops[colours.argmin()]
        before[top : top + 3, left : left + 3] = after[level : level + 3, left : left + 3] = block
    return before, after


def spokes(rng):
    """Cells in line with an azure block cast a ray away from it, which is grey on every other step."""
    before = np.zeros((17, 17), np.uint8)
    before[7:10, 7:10] = 8
    after = before.copy()
    for turn in rng.permutation(4)[:3]:
        row, col = rng.integers(3, 6), rng.integers(7, 10)
        np.rot90(before, turn)[row, col] = np.rot90(after, turn)[row, col] = 2
        np.rot90(after, turn)[row - 2 :: -2, col] = 5
    return before, after


def automaton(rng):
    """A cell is red if just one of the two diagonally above it is."""
    after = np.zeros((rng.integers(9, 13), rng.integers(14, 19)), np.uint8)
    after[0, rng.permutation(14)[:2]] = 2
    for row in range(1, len(after)):
        above = np.pad(after[row - 1], 1)
        after[row] = above[:-2] ^ above[2:]
    return after * (np.arange(len(after)) == 0)[:, None], after


@pytest.mark.parametrize(
    ("make", "needed"),
    [(lined_up, "move it"), (spokes, ""), (automaton, "ends up")],
)
def test_a_rule_of_the_extended_language_is_found_and_can_be_replayed(make, needed, monkeypatch):
    monkeypatch.setattr(agenda, "HEAD_START", 0)
    rng = np.random.default_rng(0)
    *demos, test = (Pair(*(grid.astype(np.uint8) for grid in make(rng))) for _ in range(4))
    task = Task("made", tuple(demos), (test.input,))
    solutions = searched(task, 900).solutions()
    np.testing.assert_array_equal(solutions[0].answers[0], test.output, err_msg=str(solutions[0].program))
    assert needed in str(solutions[0].program)
    check_programs(task, solutions)
