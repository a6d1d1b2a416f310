import sys

import numpy as np
import pytest

from solver import Pair, Task
from solver.programs import agenda
from solver.programs.cell_attributes import CELL_ATTRIBUTES
from solver.programs.families import FAMILIES
from solver.programs.frames import FRAMES
from solver.programs.language import NONE, Kind
from solver.programs.object_attributes import OBJECT_ATTRIBUTES
from solver.programs.parses import PARSES
from solver.programs.scene import Scene
from solver.programs.search import Search
from solver.programs.warming import warm_up
from tests.helpers import random_grids


def scattered(rng):
    """A few solid blocks of different sizes and colours, which do not touch."""
    grid = np.zeros(rng.integers(14, 17, 2), np.uint8)
    sides = rng.permutation([(1, 1), (1, 2), (2, 2), (3, 2)])
    for (row, col), (tall, wide), colour in zip(np.ndindex(2, 2), sides, rng.permutation(4) + 1, strict=True):
        top, left = 6 * row + rng.integers(1, 4), 6 * col + rng.integers(1, 4)
        grid[top : top + tall, left : left + wide] = colour
    return grid


def largest(grid):
    return grid == np.bincount(grid[grid > 0]).argmax()


def cut_out_largest(grid):
    return grid[largest(grid).any(1)][:, largest(grid).any(0)]


def ray_from_largest(grid):
    return np.where((grid == 0) & (largest(grid).cumsum(1) > 0), 8, grid)


def outline_red(grid):
    shifts = [np.roll(grid == 2, (down, right), (0, 1)) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    return np.where(np.any(shifts, axis=0) & (grid == 0), 7, grid)


def trim_and_mirror(grid):
    rows, cols = np.nonzero(grid)
    drawing = grid[rows.min() : rows.max() + 1, cols.min() : cols.max() + 1]
    return np.hstack([drawing, drawing[:, ::-1]])


def along_longer_side(grid):
    return np.roll(grid, 1, axis=int(grid.shape[1] >= len(grid)))


RULES = {
    "mirror": trim_and_mirror,
    "recolour": lambda grid: np.array([0, 6, 5, 9, 7], np.uint8)[grid],
    "crop": cut_out_largest,
    "ray": ray_from_largest,
    "outline": outline_red,
    "move": lambda grid: np.where(np.roll(largest(grid), 1, 0), np.roll(grid, 1, 0), grid * ~largest(grid)),
    "frame": along_longer_side,
}


def task_of(rule, demos=4):
    rng = np.random.default_rng(1)
    pairs = [Pair(grid, np.ascontiguousarray(rule(grid), np.uint8)) for grid in map(scattered, [rng] * (demos + 1))]
    return Task("made", tuple(pairs[:-1]), (pairs[-1].input,)), pairs[-1].output


def searched(task, work):
    search = Search(task)
    while search.work < work and not search.finished:
        search.step()
    return search


def check_programs(task, solutions):
    """A program that is run by itself on one grid gives what the search found for all at once."""
    for solution in solutions:
        lines = solution.program.describe()
        assert not set("".join(lines)) & set("{}[]@#")
        pairs = [*zip(task.test_inputs, solution.answers, strict=True), *(task.demos if solution.fits else ())]
        for question, answer in pairs:
            grids = solution.program.trace(question)
            assert len(grids) == len(lines), lines
            np.testing.assert_array_equal(grids[-1], answer, err_msg=str(lines))


@pytest.mark.parametrize("name", RULES)
def test_a_rule_is_found_and_its_program_can_be_replayed(name):
    task, answer = task_of(RULES[name])
    solutions = searched(task, 500).solutions()
    np.testing.assert_array_equal(solutions[0].answers[0], answer)
    assert solutions[0].fits
    check_programs(task, solutions)


def test_a_hidden_patch_is_restored_by_symmetry():
    rng, pairs = np.random.default_rng(0), []
    for corner in (1, 3, 9):
        whole = np.pad(rng.integers(1, 9, (8, 8), dtype=np.uint8), ((0, 6), (0, 8)), "symmetric")
        grid = whole.copy()
        grid[corner : corner + 3, 2:6] = 9
        pairs.append(Pair(grid, whole[corner : corner + 3, 2:6].copy()))
    best = searched(Task("patch", tuple(pairs[:2]), (pairs[2].input,)), 300).solutions()[0]
    np.testing.assert_array_equal(best.answers[0], pairs[2].output)
    assert best.program.describe() == ["Show what maroon hides, by the grid's symmetries and periods."]


def test_any_grids_can_be_searched_and_the_same_work_gives_the_same_programs():
    grids, found = random_grids(41, 6), 0
    for first in range(0, len(grids), 5):
        one, two, three, four, question = grids[first : first + 5]
        outputs = (two, four) if first % 2 else (np.roll(one, 1), np.roll(three, 2))
        task = Task("noise", tuple(map(Pair, (one, three), outputs)), (question,))
        solutions, again = (searched(task, 80).solutions() for _ in range(2))
        assert [each.program.describe() for each in solutions] == [each.program.describe() for each in again]
        check_programs(task, solutions)
        found += len(solutions)
    assert found


def test_every_operation_gives_values_of_its_type_on_any_grid():
    highest = {Kind.FLAG: 1, Kind.NUMBER: 900, Kind.COLOUR: NONE, Kind.COLOURS: 2047, Kind.KEY: 2**15 - 1}
    for grid in [*random_grids(8, 9), np.zeros((3, 3), np.uint8)]:
        scene = Scene([grid])
        asked = [(scene[parse], OBJECT_ATTRIBUTES) for parse in PARSES if scene[parse].count]
        for items, terms in [(scene, CELL_ATTRIBUTES), *asked]:
            for term in terms:
                assert 0 <= items[term].min() <= items[term].max() <= highest[term.kind], term
        for term in (term for family in FAMILIES for term in family.terms(scene, scene)):
            assert scene[term] is None or scene[term].cells.max() < NONE, term
        for frame in filter(None, map(scene.__getitem__, FRAMES)):
            inner = frame.enter([grid])
            assert inner is None or frame.leave(inner.grids).shapes == scene.shapes


def test_a_shorter_program_ends_the_search_sooner():
    simple = searched(task_of(np.flipud)[0], 1000)
    harder = searched(task_of(RULES["recolour"])[0], 1000)
    assert simple.finished
    assert simple.work < harder.work
    assert simple.solutions()[0].bits < harder.solutions()[0].bits


def test_a_full_memory_keeps_no_more_values_but_the_search_goes_on(monkeypatch):
    monkeypatch.setattr(agenda, "MAX_BYTES", 1)
    task, answer = task_of(outline_red)
    search = searched(task, 5000)
    assert search.finished
    np.testing.assert_array_equal(search.solutions()[0].answers[0], answer)


def test_warming_up_compiles_every_kernel_in_the_one_form_that_is_used(monkeypatch):
    warm_up()
    modules = [module for name, module in sys.modules.items() if name.startswith("solver.programs.")]
    kernels = {value for module in modules for value in vars(module).values() if hasattr(value, "signatures")}
    before = {kernel: len(kernel.signatures) for kernel in kernels}
    for rule in RULES.values():
        searched(task_of(rule)[0], 60)
    monkeypatch.setattr(agenda, "HEAD_START", 0)
    searched(task_of(lambda grid: np.roll(grid, 17) // 2)[0], 700)
    assert {kernel: len(kernel.signatures) for kernel in kernels} == before
