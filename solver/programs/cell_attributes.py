"""What a condition may ask about a cell, and the colours that a rule may give it."""

from functools import partial

import numpy as np

from solver.programs import parses, partners
from solver.programs.counts import COUNTS
from solver.programs.language import (
    AXES,
    COLOURS_BY_NAME,
    DOWNS,
    NONE,
    RIGHTS,
    STRAIGHT,
    TURNS,
    Direction,
    End,
    Kind,
    Line,
    Named,
    Sort,
    Term,
    Turn,
    operation,
    terms_of,
)
from solver.programs.scene import Scene
from solver.programs.tallies import PALETTE, colour_set, commonest, extremes, runs, spread, tally

number = partial(operation, Sort.CELL)
flag, colour_of = partial(number, kind=Kind.FLAG), partial(number, kind=Kind.COLOUR)
colours_of, key = partial(number, kind=Kind.COLOURS), partial(number, kind=Kind.KEY)


class Ring(Named):
    EIGHT, SIDE, CORNER = range(3)


class Cross(Named):
    ROW_OR_COLUMN, DIAGONALS = range(2)


class Corner(Named):
    TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, BOTTOM_RIGHT = range(4)


_RINGS = slice(None), slice(0, None, 2), slice(1, None, 2)
_BOXES = [parses.wholes(), parses.drawing(), parses.panels()]


@Scene.shared
def colour_runs(scene: Scene) -> np.ndarray:
    return runs(scene.steps, scene.cells)


@Scene.shared
def cells_seen(scene: Scene) -> np.ndarray:
    """(8, N): the first figure in each direction, or -1."""
    ahead = np.take_along_axis(runs(scene.steps, scene.figure.astype(np.int64))[0], scene.steps, 1)
    return np.where((scene.steps < 0) | scene.figure[scene.steps], scene.steps, ahead)


@Scene.shared
def _sights(scene: Scene) -> np.ndarray:
    return scene.padded[cells_seen(scene)]


@Scene.shared
def figure_colours(scene: Scene) -> np.ndarray:
    return np.where(scene.figure, scene.cells, NONE)


@Scene.shared
def _lines(scene: Scene, line: Line) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's line, and the lines' tallies of figures and their `extremes`."""
    groups = scene.grid * 64 + (scene.col, scene.row + scene.col, scene.row, scene.row - scene.col + 30)[line]
    counts = tally(groups, figure_colours(scene), 64 * len(scene.grids))
    return groups, counts, extremes(counts)


@Scene.shared
def _nearness(scene: Scene, stride: int) -> np.ndarray:
    return spread(scene.steps, figure_colours(scene), stride)


@Scene.shared
def _box(scene: Scene, parse: Term) -> np.ndarray:
    """(5, N): how far each cell is from the top, left, bottom and right of the box it is in, and whether it is."""
    objects = scene[parse]
    top, left, bottom, right = np.vstack([objects.boxes[:, :4], [-99, -99, -1, -1]])[objects.claimant].T
    return np.array([scene.row - top, scene.col - left, bottom - scene.row, right - scene.col, objects.claimant >= 0])


# Colours


@colour_of(0.5, "its colour")
def own(scene: Scene) -> np.ndarray:
    return scene.cells


@colour_of(1.5, "the background colour")
def background(scene: Scene) -> np.ndarray:
    return scene.back


@colour_of(3, "the colour one step {}", Direction)
def neighbour(scene: Scene, way: Direction) -> np.ndarray:
    return scene.neighbours[way]


@colour_of(5.5, "the colour two steps {}", STRAIGHT)
def second_neighbour(scene: Scene, way: Direction) -> np.ndarray:
    return scene.at(scene.row + 2 * DOWNS[way], scene.col + 2 * RIGHTS[way])


@colour_of(2.5, "the first colour seen looking {}", Direction)
def sight(scene: Scene, way: Direction) -> np.ndarray:
    return _sights(scene)[way]


@colour_of(5, "the next other colour going {}", STRAIGHT)
def beyond(scene: Scene, way: Direction) -> np.ndarray:
    return scene.padded[colour_runs(scene)[0, way]]


@colour_of(3.5, "the colour seen both ways along its {}", Line)
def between(scene: Scene, line: Line) -> np.ndarray:
    sights = _sights(scene)
    return np.where(sights[line] == sights[line + 4], sights[line], NONE)


@colour_of(3.5, "the colour seen both ways along its {}", Cross)
def between_either(scene: Scene, cross: Cross) -> np.ndarray:
    return np.minimum(scene[between(Line(cross))], scene[between(Line(cross + 2))])


@colour_of(3, "the colour with the {} share of its {}", End, AXES)
def line_colour(scene: Scene, end: End, line: Line) -> np.ndarray:
    groups, _, found = _lines(scene, line)
    return found[end, groups]


@colour_of(5.5, "the commonest colour of its {}", [Line.RISING_DIAGONAL, Line.FALLING_DIAGONAL])
def diagonal_colour(scene: Scene, line: Line) -> np.ndarray:
    return line_colour.kernel(scene, End.GREATEST, line)


@colour_of(4, "the colour at the edge going {}", STRAIGHT)
def edge_colour(scene: Scene, way: Direction) -> np.ndarray:
    row, col = scene.row + 30 * DOWNS[way], scene.col + 30 * RIGHTS[way]
    return scene.at(np.clip(row, 0, scene.height - 1), np.clip(col, 0, scene.width - 1))


@colour_of(4.5, "the colour in the {} corner", Corner)
def corner_colour(scene: Scene, corner: Corner) -> np.ndarray:
    return np.array([grid[-(corner // 2), -(corner % 2)] for grid in scene.inputs.grids])[scene.grid]


@colour_of(2.5, "the colour with the {} area in the input", End)
def input_colour(scene: Scene, end: End) -> np.ndarray:
    return extremes(scene.inputs.counts)[end, scene.grid]


@colour_of(4.5, "the commonest colour but its own")
def other_colour(scene: Scene) -> np.ndarray:
    others = scene.counts[:, None] * (PALETTE[:, None] != PALETTE)
    return extremes(others.reshape(-1, NONE + 1))[0, scene.grid * (NONE + 1) + scene.cells]


@colour_of(5, "the commonest colour of its object but its own")
def other_in_object(scene: Scene) -> np.ndarray:
    wholes = scene[parses.wholes]
    others = np.vstack([wholes.counts, 0 * PALETTE])[:, None] * (PALETTE[:, None] != PALETTE)
    return extremes(others.reshape(-1, NONE + 1))[0, wholes.claimant * (NONE + 1) + scene.cells]


@colour_of(4.7, "the nearest colour, by steps to {} neighbours", list(Ring)[:2])
def nearest_colour(scene: Scene, ring: Ring) -> np.ndarray:
    return _nearness(scene, 1 + ring)[1]


@colour_of(4.5, "the commonest colour of its {} neighbours", list(Ring)[:2])
def local_majority(scene: Scene, ring: Ring) -> np.ndarray:
    return commonest(np.arange(len(scene.cells)), scene.neighbours[_RINGS[ring]])


@colour_of(5, "the commonest other colour next to it")
def adjacent_colour(scene: Scene) -> np.ndarray:
    others = np.where((scene.neighbours == scene.cells) | (scene.neighbours == scene.back), NONE, scene.neighbours)
    return commonest(np.arange(len(scene.cells)), others)


@colour_of(3.5, "the colour there with the box of its {} {}", _BOXES, [*TURNS[:4], Turn.TURNED_LEFT])
def box_image(scene: Scene, parse: Term, turn: Turn) -> np.ndarray:
    above, before, below, after, inside = _box(scene, parse)
    down, right = below if turn & 1 else above, after if turn & 2 else before
    down, right = (right, down) if turn & 4 else (down, right)
    return np.where(inside, scene.at(scene.row - above + down, scene.col - before + right), NONE)


@colour_of(3, "the commonest colour at its place in any {}", [parses.panels(), parses.wholes()])
def overlay(scene: Scene, parse: Term) -> np.ndarray:
    above, before, _, _, inside = _box(scene, parse)
    places = (scene.start + above * scene.width + before) * inside
    colours = np.where(inside, figure_colours(scene), NONE)
    return np.where(inside, commonest(places, colours)[places], NONE)


@colour_of(4, "in the input, the colour of {}", [*partners.by_size.terms, partners.odd_colour()])
def picked_colour(scene: Scene, partner: Term) -> np.ndarray:
    shapes, found = scene.inputs[parses.shapes], np.full(len(scene.grids), NONE)
    found[shapes.grid] = partners.of_partner(shapes.colour, shapes[partner])
    return found[scene.grid]


# Sets of colours


@colours_of(2, "its {} neighbours", Ring)
def around(scene: Scene, ring: Ring) -> np.ndarray:
    return colour_set(np.bitwise_or.reduce(1 << scene.neighbours[_RINGS[ring]]), scene.back)


@colours_of(3, "the cells of its {}", Line)
def along(scene: Scene, line: Line) -> np.ndarray:
    groups, _, found = _lines(scene, line)
    return colour_set(found[2, groups], scene.back)


@colours_of(3.5, "the cells of its {}", Cross)
def along_either(scene: Scene, cross: Cross) -> np.ndarray:
    return scene[along(Line(cross))] | scene[along(Line(cross + 2))]


@colours_of(5, "the colours seen along its {}", Cross)
def in_sight(scene: Scene, cross: Cross) -> np.ndarray:
    return colour_set(np.bitwise_or.reduce(1 << _sights(scene)[cross::2]), scene.back)


# Numbers


@number(4.5, "its distance from the edge going {}", STRAIGHT)
def margin(scene: Scene, way: Direction) -> np.ndarray:
    return (scene.row, scene.width - 1 - scene.col, scene.height - 1 - scene.row, scene.col)[way // 2]


@number(4, "its distance from the edge")
def least_margin(scene: Scene) -> np.ndarray:
    return np.min([scene[term] for term in margin.terms], axis=0)


@number(4.5, "its side of the grid's middle {}", Line)
def half(scene: Scene, line: Line) -> np.ndarray:
    down, right = 2 * scene.row + 1 - scene.height, 2 * scene.col + 1 - scene.width
    return np.sign((right, down + right, down, down - right)[line]) + 1


@number(3.5, "the number of its {} neighbours in its colour", list(Ring)[:2])
def alike_around(scene: Scene, ring: Ring) -> np.ndarray:
    return (scene.neighbours[_RINGS[ring]] == scene.cells).sum(0)


@number(4, "the number of its coloured {} neighbours", Ring)
def figures_around(scene: Scene, ring: Ring) -> np.ndarray:
    return np.append(scene.figure, False)[scene.steps[_RINGS[ring]]].sum(0)


@number(5, "the number of colours seen along its {}", Cross)
def sightings(scene: Scene, cross: Cross) -> np.ndarray:
    return (_sights(scene)[cross::2] != NONE).sum(0)


@number(4, "the length of its run along its {}", AXES)
def run(scene: Scene, line: Line) -> np.ndarray:
    return colour_runs(scene)[1, line] + colour_runs(scene)[1, line + 4] + 1


@number(4.5, "the {} length of its two runs", End)
def either_run(scene: Scene, end: End) -> np.ndarray:
    return (np.minimum if end else np.maximum)(*(scene[term] for term in run.terms))


@number(5, "how far its colour goes on {}", STRAIGHT)
def run_ahead(scene: Scene, way: Direction) -> np.ndarray:
    return colour_runs(scene)[1, way]


@number(5, "its side of the middle of its run along its {}", AXES)
def run_half(scene: Scene, line: Line) -> np.ndarray:
    return np.sign(colour_runs(scene)[1, line] - colour_runs(scene)[1, line + 4]) + 1


@number(5, "its distance from the drawing's box along its {}", AXES)
def offset(scene: Scene, line: Line) -> np.ndarray:
    drawing, boxes, axis = scene[parses.drawing], np.zeros((len(scene.grids), 4), np.int64), int(line is Line.ROW)
    boxes[drawing.grid] = drawing.boxes[:, :4]
    place = scene.col if axis else scene.row
    return abs(place - np.clip(place, boxes[scene.grid, axis], boxes[scene.grid, axis + 2]))


@number(4, "its depth in its colour")
def depth(scene: Scene) -> np.ndarray:
    return spread(scene.steps, np.where(scene[alike_around(Ring.EIGHT)] < 8, 0, NONE), 1)[0]


@number(4, "its distance from a coloured cell, by steps to {} neighbours", list(Ring)[:2])
def distance(scene: Scene, ring: Ring) -> np.ndarray:
    return _nearness(scene, 1 + ring)[0]


@number(4.5, "the side of the largest one-colour square over it")
def square(scene: Scene) -> np.ndarray:
    """Up to 4."""
    corners, sides = np.ones(len(scene.cells) + 1, bool), np.ones(len(scene.cells), np.int64)
    alike = (scene.neighbours[2:5] == scene.cells).all(0)
    for side in range(1, 4):
        corners = covered = np.append(corners[:-1] & alike & corners[scene.steps[2:5]].all(0), False)
        for _ in range(side):
            covered = np.append(covered[:-1] | covered[scene.steps[[6, 7, 0]]].any(0), False)
        sides += covered[:-1]
    return sides


@number(4.5, "the number of coloured cells in its {}", AXES)
def line_figures(scene: Scene, line: Line) -> np.ndarray:
    groups, counts, _ = _lines(scene, line)
    return counts.sum(1)[groups]


@number(3.5, "its distance from the edge of the box of its {}", _BOXES)
def box_depth(scene: Scene, parse: Term) -> np.ndarray:
    """From 1, and 0 outside any."""
    box = _box(scene, parse)
    return (box[:4].min(0) + 1) * box[4]


@number(4, "in the box of its {}, its side of the middle {}", _BOXES, AXES)
def box_half(scene: Scene, parse: Term, line: Line) -> np.ndarray:
    box, axis = _box(scene, parse), int(line is Line.COLUMN)
    return (np.sign(box[axis] - box[axis + 2]) + 2) * box[4]


@number(4.5, "in the box of its {}, its place along its {}", _BOXES, AXES)
def box_place(scene: Scene, parse: Term, line: Line) -> np.ndarray:
    box = _box(scene, parse)
    return (box[int(line is Line.ROW)] + 1) * box[4]


@number(6.5, "its number in reading order")
def ordinal(scene: Scene) -> np.ndarray:
    return np.arange(len(scene.cells)) - scene.start


_PERIODIC = [*margin.terms, depth(), *distance.terms, *run_ahead.terms, *box_place.terms[:4], *offset.terms]


@flag(1, "{} is [not ]odd", _PERIODIC)
def odd(scene: Scene, attribute: Term) -> np.ndarray:
    return scene[attribute] % 2


@number(2, "the remainder by 3 of {}", [margin(Direction.UP), margin(Direction.LEFT), depth(), distance.terms[0]])
def third(scene: Scene, attribute: Term) -> np.ndarray:
    return scene[attribute] % 3


@flag(7, "it is [not ]on a chessboard's dark square")
def chequer(scene: Scene) -> np.ndarray:
    return (scene.row + scene.col) % 2


@flag(1.5, "{} is [not ]the {}", [*line_figures.terms, *run.terms, depth()], End)
def extreme(scene: Scene, attribute: Term, end: End) -> np.ndarray:
    values = scene[attribute]
    return values == (np.minimum if end else np.maximum).reduceat(values, scene.layout[:, 0])[scene.grid]


@flag(4, "its {} is [not ]all one colour", AXES)
def uniform(scene: Scene, line: Line) -> np.ndarray:
    return scene[run(line)] == (scene.height if line is Line.COLUMN else scene.width)


@flag(4.5, "its row or column is [not ]all one colour")
def either_uniform(scene: Scene) -> np.ndarray:
    return scene[uniform(Line.ROW)] | scene[uniform(Line.COLUMN)]


@flag(4, "it is [not ]in the box of a {}", [parses.shapes(), parses.colours()])
def boxed(scene: Scene, parse: Term) -> np.ndarray:
    return scene[parse].claimant >= 0


@flag(3.5, "it is [not ]before {} in reading order", COUNTS)
def counted(scene: Scene, count: Term) -> np.ndarray:
    return scene[ordinal] < scene.inputs[count][scene.grid]


@key(5, "which of its {} neighbours share its colour", list(Ring)[:2])
def surroundings(scene: Scene, ring: Ring) -> np.ndarray:
    alike = scene.neighbours[_RINGS[ring]] == scene.cells
    return (1 << np.arange(len(alike))) @ alike


CELL_ATTRIBUTES = terms_of(Sort.CELL)
CHEAP_ATTRIBUTES = [term for term in CELL_ATTRIBUTES if term.cost <= 5.5]


@colour_of(0, "{}", COLOURS_BY_NAME)
def constant(scene: Scene, colour: int) -> np.ndarray:
    return np.full(len(scene.cells), colour)
