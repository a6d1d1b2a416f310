"""The search's kernels against plain versions."""

import itertools

import numpy as np
import pytest

from solver.programs import actions, gravity, parses, repair
from solver.programs.cell_rules import _cell_table, _prices
from solver.programs.conditions import Bar, learn
from solver.programs.language import DOWNS, NONE, RIGHTS, Direction, Turn
from solver.programs.literals import Literals, as_bits
from solver.programs.object_attributes import colour, holes, side, size
from solver.programs.prices import Prices
from solver.programs.scene import Scene, turned_place
from solver.programs.strokes import FAR, Origin, Path, blocks, clearance, copies, rays
from solver.programs.tallies import extremes, runs, spread, standings
from tests.helpers import random_grids


def scenes(count=12, largest=7):
    grids = random_grids(3 * count, largest)[4:]
    return [Scene(grids[first : first + 3]) for first in range(0, len(grids), 3)]


def walk(scene, cell, way):
    """The cells from there to the edge."""
    row, col = scene.row[cell] + DOWNS[way], scene.col[cell] + RIGHTS[way]
    while 0 <= row < scene.height[cell] and 0 <= col < scene.width[cell]:
        yield scene.start[cell] + row * scene.width[cell] + col
        row, col = row + DOWNS[way], col + RIGHTS[way]


def cells_of(objects, one):
    return np.flatnonzero(objects.labels == one)


def stroke(strokes, index):
    return {divmod(int(mark), 16) for mark in strokes.marks[strokes.ends[index] : strokes.ends[index + 1]]}


def test_turned_place_is_where_turning_the_grid_puts_a_cell():
    numbers = np.arange(12).reshape(3, 4)
    for turn, (row, col) in itertools.product(Turn, np.ndindex(3, 4)):
        assert repair.turned(numbers, turn)[turned_place(int(turn), row, col, 3, 4)] == numbers[row, col]
    np.testing.assert_array_equal(repair.turned(numbers, Turn.TURNED_LEFT), np.rot90(numbers))


def test_extremes_and_standings():
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 4, (200, NONE + 1)) * (rng.random((200, NONE + 1)) < 0.3)
    for row, found in zip(counts[:, :NONE], extremes(counts).T, strict=True):
        there = np.flatnonzero(row)
        ends = [there[row[there] == pick(row[there], default=0)] for pick in (max, min)]
        expected = [*(end[0] if len(end) == 1 else NONE for end in ends), (1 << there).sum(), len(there)]
        assert found.tolist() == expected
    groups, values = rng.integers(0, 5, 80), rng.integers(0, 9, 80)
    for group, value, found in zip(groups, values, standings(groups, values).T, strict=True):
        peers = values[groups == group]
        assert found.tolist() == [len(set(peers[peers > value])), len(set(peers[peers < value])), sum(peers == value)]


def test_runs_and_distances():
    for scene in scenes():
        ends, lengths = runs(scene.steps, scene.cells)
        distance, nearest, _ = spread(scene.steps, np.where(scene.figure, scene.cells, NONE), 1)
        for cell, own in enumerate(scene.cells):
            for way in range(8):
                ahead = [*walk(scene, cell, way), -1]
                length = next(index for index, other in enumerate(ahead) if scene.padded[other] != own)
                assert (ends[way, cell], lengths[way, cell]) == (ahead[length], length)
            seeds = np.flatnonzero(scene.figure & (scene.grid == scene.grid[cell]))
            gaps = np.maximum(abs(scene.row[seeds] - scene.row[cell]), abs(scene.col[seeds] - scene.col[cell]))
            closest = set(scene.cells[seeds[gaps == min(gaps, default=0)]])
            assert (distance[cell], nearest[cell]) == (
                min(gaps, default=0),
                closest.pop() if len(closest) == 1 else NONE,
            )


@pytest.mark.parametrize("parse", [parses.wholes(), parses.regions(), parses.colours(), parses.dots()], ids=str)
def test_objects_are_measured_by_their_cells(parse):
    for scene in scenes():
        objects, shapes = scene[parse], []
        for one in range(objects.count):
            rows, cols = scene.row[cells_of(objects, one)], scene.col[cells_of(objects, one)]
            assert objects.boxes[one, :4].tolist() == [rows.min(), cols.min(), rows.max(), cols.max()]
            shapes.append(frozenset(zip(rows - rows.min(), cols - cols.min(), strict=True)))
        assert (
            len(set(shapes))
            == len(set(objects.hashes[0, 0]))
            == len(set(zip(shapes, objects.hashes[0, 0], strict=True)))
        )


def test_holes_are_counted():
    grid = np.zeros((9, 9), np.uint8)
    grid[:3, :5], grid[5:8, 5:8], grid[5, 0] = 1, 2, 3
    grid[1, 1] = grid[1, 3] = grid[6, 6] = 0
    assert Scene([grid])[parses.shapes][holes].tolist() == [2, 0, 1]


def test_copies_and_blocks():
    rng = np.random.default_rng(0)
    for scene in scenes():
        objects, turn, scale = scene[parses.wholes], int(rng.integers(8)), int(rng.integers(1, 3))
        top, left = rng.integers(-2, 4, (2, objects.count))
        drawn, filled = (
            copies(objects, top, left, turn=turn, scale=scale),
            blocks(objects, top, left, top + 2, left + 1),
        )
        for one, (first_row, first_col, last_row, last_col, start, tall, wide, _) in enumerate(objects.boxes):
            own = np.where(objects.labels == one, scene.cells, -1)[start : start + tall * wide].reshape(tall, wide)
            image = repair.turned(own[first_row : last_row + 1, first_col : last_col + 1], turn)
            solid = np.full((3, 2), objects.colour[one])
            for strokes, picture in ((drawn, image.repeat(scale, 0).repeat(scale, 1)), (filled, solid)):
                places = ((row + top[one], col + left[one], value) for (row, col), value in np.ndenumerate(picture))
                inside = {(start + r * wide + c, x) for r, c, x in places if x >= 0 and 0 <= r < tall and 0 <= c < wide}
                assert stroke(strokes, one) == inside


def test_rays_and_clearance():
    for scene in scenes():
        objects = scene[parses.shapes]
        through, stopped = (rays(objects, Origin.EDGE, path) for path in (Path.TO_THE_EDGE, Path.UNTIL_BLOCKED))
        for way, one in itertools.product(range(8), range(objects.count)):
            own, index = objects.colour[one], way * objects.count + one
            lines = [list(walk(scene, cell, way)) for cell in cells_of(objects, one)]
            is_free = ~scene.figure | (objects.labels == one)
            free = [list(itertools.takewhile(is_free.__getitem__, line)) for line in lines]
            for strokes, paths in ((through, lines), (stopped, free)):
                assert stroke(strokes, index) == {(x, own) for path in paths for x in path if objects.labels[x] != one}
            blocked = [len(part) for part, line in zip(free, lines, strict=True) if part != line]
            assert clearance(objects)[:, way, one].tolist() == [min(blocked, default=FAR), min(map(len, lines))]


def test_loose_cells_fall_as_sorting_has_them():
    for scene in scenes():
        fallen = scene[gravity.fall(parses.dots(), gravity.Pull(Direction.DOWN))]
        for before, after, back in zip(scene.grids, (fallen or scene).grids, scene.backs, strict=True):
            np.testing.assert_array_equal(
                after, np.take_along_axis(before, (before != back).argsort(0, stable=True), 0)
            )


def test_the_best_map_is_the_best_of_all():
    for grid in random_grids(15, 6)[4:]:
        grid[0, 0], scores = NONE, [0]
        for turn, down, right in itertools.product(range(8), range(-6, 7), range(-6, 7)):
            image = np.pad(repair.turned(grid, turn), 12, constant_values=NONE)[12 - down :, 12 - right :]
            image = image[: len(grid), : grid.shape[1]]
            both, alike = (image != NONE) & (grid != NONE), image == grid
            score = (both * np.where(alike, np.where(grid == 0, 1, 8), -3)).sum()
            scores += [score] * bool(turn or down or right)
        assert repair.find_maps(grid, 0, 0xFF, 3, 1)[0, 3] == max(scores)


def test_a_template_is_laid_over_its_part():
    grid = np.zeros((9, 9), np.uint8)
    grid[:2, :3] = [[1, 2, 3], [0, 0, 4]]
    grid[5:7, 6] = 1, 2
    objects = Scene([grid])[parses.wholes]
    completed = stroke(objects[actions.complete(actions.Likeness.TURNED_AS_NEEDED)], 1)
    assert completed == {(5 * 9 + 6, 1), (6 * 9 + 6, 2), (7 * 9 + 6, 3), (7 * 9 + 7, 4)}


def test_the_bits_of_a_literal_are_where_it_holds():
    for scene in scenes(3):
        lifted, values = _cell_table(scene)
        literals = Literals(_prices(lifted, False), values, scene.cells, scene.back, scene.grid, 2)
        for index, bits in enumerate(literals.bits.T):
            holds = literals[index].holds(scene, scene.cells, scene.back)[scene.grid < 2]
            np.testing.assert_array_equal(as_bits(holds), bits, err_msg=str(literals[index]))


def test_a_learnt_condition_takes_no_bad_item_and_beats_every_single_literal():
    prices, learnt = Prices([colour(), size(), *side.terms]), 0
    for scene in scenes(20, 10):
        objects = scene[parses.regions]
        values = np.array([objects[term] for term in prices.terms], np.int16)
        literals = Literals(prices, values, objects.colour, objects.back, objects.grid, 3)
        good, costs = (objects.size <= 2) & (objects.colour != objects.colour[0]), literals.costs(prices.costs)
        holding = [literals[index].holds(objects, objects.colour, objects.back) for index in range(len(costs))]
        singles = [held.sum() / (5 + cost) for held, cost in zip(holding, costs, strict=True) if good[held].all()]
        if good.any():
            bar = Bar(floor=0.0, slack=1.0, beam=3)
            [choice], _ = learn(literals, costs, as_bits(np.array([[good, ~good]])), np.array([[5.0, good.sum()]]), bar)
            taken = np.all([holding[index] for index in choice.literals], axis=0)
            assert good[taken].all()
            assert (choice.gain, choice.cost) == pytest.approx((taken.sum(), 5 + costs[choice.literals].sum()))
            assert choice.gain / choice.cost >= max(singles, default=0) - 1e-9
            learnt += 1
    assert learnt > 10
