"""Strokes: the cells that an action paints for each object, and the kernels that draw them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from solver.grids.jit import kernel
from solver.programs.language import DOWNS, RIGHTS, Named
from solver.programs.objects import BACK, BOTTOM, HEIGHT, LEFT, RIGHT, START, TOP, WIDTH, Objects
from solver.programs.scene import turned_place

MAX_MARKS = 1 << 19  # of one action; any more are left out
FAR = 99  # steps, where nothing is in the way


class Strokes(NamedTuple):
    """For each of the action's slots, such as its directions, a stroke for each object."""

    ends: np.ndarray  # (slots * n + 1,) where each stroke's marks end, after a first 0
    marks: np.ndarray  # 16 * cell + the colour that the action carries there


class Origin(Named):
    EDGE, TIP, MIDDLE, BOX_CORNERS, RAREST_COLOUR = range(5)


class Path(Named):
    TO_THE_EDGE, UNTIL_BLOCKED, IF_IT_HITS_SOMETHING, IF_IT_MEETS_ITS_COLOUR = range(4)
    MARKING_WHERE_IT_STOPS, MARKING_WHAT_IT_HITS = range(4, 6)
    BOUNCING_OFF_SHAPES, BOUNCING_OFF_THE_SIDES, TURNING_LEFT, TURNING_RIGHT, GOING_ROUND_SHAPES = range(6, 11)
    ACROSS_WHAT_IT_LIES_ON = 11


def _table(*columns: Any) -> np.ndarray:
    """Numbers, (n,) or (slots, n) arrays -> (columns, slots * n)"""
    table = np.empty((len(columns), *np.broadcast(*columns).shape), np.int64)
    for index, column in enumerate(columns):
        table[index] = column
    return table.reshape(len(columns), -1)


def _strokes(draw: Callable[..., np.ndarray], *arguments: Any) -> Strokes:
    marks = np.empty(MAX_MARKS + 1, np.int32)
    ends = draw(*arguments, marks)
    return Strokes(ends, marks[: ends[-1]].copy())


def copies(
    objects: Objects,
    top: Any,
    left: Any,
    source: Any = None,
    turn: Any = 0,
    scale: Any = 1,
    times: Any = 1,
    down: Any = 0,
    right: Any = 0,
) -> Strokes:
    """Of each object or its `source`, turned and scaled, with its box at (top, left), so many `times` at a step."""
    source = np.arange(objects.count) if source is None else source
    table = _table(source, turn, scale, top, left, times, down, right)
    return _strokes(_copy, table, objects.boxes, objects.ends, objects.members, objects.scene.cells)


@kernel
def _copy(
    table: np.ndarray, boxes: np.ndarray, spans: np.ndarray, members: np.ndarray, cells: np.ndarray, marks: np.ndarray
) -> np.ndarray:
    ends, count = np.zeros(table.shape[1] + 1, np.int64), 0
    for stroke in range(table.shape[1]):
        source, turn, scale = table[0, stroke], table[1, stroke], table[2, stroke]
        start, height, width = boxes[source, START], boxes[source, HEIGHT], boxes[source, WIDTH]
        tall, wide = boxes[source, BOTTOM] - boxes[source, TOP] + 1, boxes[source, RIGHT] - boxes[source, LEFT] + 1
        for member in range(spans[source], spans[source + 1] * (source >= 0)):
            cell = members[member]
            row, col = (cell - start) // width - boxes[source, TOP], (cell - start) % width - boxes[source, LEFT]
            row, col = turned_place(turn, row, col, tall, wide)
            for part in range(scale * scale):
                r, c = table[3, stroke] + row * scale + part // scale, table[4, stroke] + col * scale + part % scale
                for _ in range(table[5, stroke]):
                    if not (0 <= r < height and 0 <= c < width):
                        break
                    marks[count] = 16 * (start + r * width + c) + cells[cell]
                    r, c, count = r + table[6, stroke], c + table[7, stroke], min(count + 1, MAX_MARKS)
        ends[stroke + 1] = count
    return ends


def blocks(objects: Objects, top: Any, left: Any, bottom: Any, right: Any, hollow: bool = False) -> Strokes:
    """Inclusive boxes, in each object's colour."""
    table = _table(np.arange(objects.count), top, left, bottom, right, objects.colour)
    return _strokes(_fill, table, objects.boxes, hollow)


@kernel
def _fill(table: np.ndarray, boxes: np.ndarray, hollow: bool, marks: np.ndarray) -> np.ndarray:
    ends, count = np.zeros(table.shape[1] + 1, np.int64), 0
    for stroke in range(table.shape[1]):
        one, top, left, bottom, right = (
            table[0, stroke],
            table[1, stroke],
            table[2, stroke],
            table[3, stroke],
            table[4, stroke],
        )
        for row in range(max(top, 0), min(bottom + 1, boxes[one, HEIGHT])):
            for col in range(max(left, 0), min(right + 1, boxes[one, WIDTH])):
                if not (hollow and top < row < bottom and left < col < right):
                    marks[count] = 16 * (boxes[one, START] + row * boxes[one, WIDTH] + col) + table[5, stroke]
                    count = min(count + 1, MAX_MARKS)
        ends[stroke + 1] = count
    return ends


def paths(objects: Objects, target: np.ndarray, style: Any) -> Strokes:
    """From each object's centre to that of its (slots, n) `target`. See `_trace` for the styles."""
    rows, cols = objects.centre // 2
    table = _table(np.arange(objects.count), target, style, objects.colour)
    return _strokes(_trace, table, rows, cols, objects.boxes)


@kernel
def _trace(table: np.ndarray, rows: np.ndarray, cols: np.ndarray, boxes: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Style 0 goes along the row first, 1 along the column first, and 2 diagonally first. Both ends are left out."""
    ends, count = np.zeros(table.shape[1] + 1, np.int64), 0
    for stroke in range(table.shape[1]):
        one, other, style = table[0, stroke], table[1, stroke], table[2, stroke]
        row, col = rows[one], cols[one]
        while other >= 0:
            down, right = min(max(rows[other] - row, -1), 1), min(max(cols[other] - col, -1), 1)
            row, col = row + down * (style != 0 or right == 0), col + right * (style != 1 or down == 0)
            if row == rows[other] and col == cols[other]:
                break
            marks[count] = 16 * (boxes[one, START] + row * boxes[one, WIDTH] + col) + table[3, stroke]
            count = min(count + 1, MAX_MARKS)
        ends[stroke + 1] = count
    return ends


@Objects.shared
def _origins(objects: Objects, origin: Origin) -> np.ndarray:
    """(3, m): the stroke, the cell and the colour of each ray, by stroke."""
    scene, members, owner = objects.scene, objects.members, objects.owner
    if origin in (Origin.MIDDLE, Origin.BOX_CORNERS):
        return _box_origins(objects, origin)
    if origin is Origin.RAREST_COLOUR:
        leading = np.tile(scene.cells[members] == objects.colours[1, owner], (8, 1))
    elif origin is Origin.EDGE:
        leading = np.append(objects.labels, -1)[scene.steps[:, members]] != owner
    else:
        reach = DOWNS[:, None] * scene.row[members] + RIGHTS[:, None] * scene.col[members]
        padded = np.append(reach, np.full((8, 1), -FAR), axis=1)  # an object may have no members
        leading = reach == np.maximum.reduceat(padded, objects.ends[:-1], axis=1)[:, owner]
    way, which = np.nonzero(leading & objects.is_figure[owner])
    return np.array([way * objects.count + owner[which], members[which], scene.cells[members[which]]])


def _box_origins(objects: Objects, origin: Origin) -> np.ndarray:
    """Two rays for each stroke, from the leading side or corner of the box."""
    places = []
    for ways, axis in ((DOWNS[:, None, None], 0), (RIGHTS[:, None, None], 1)):
        ends, middles = objects.boxes[:, axis:4:2], (objects.centre[axis, :, None] + [0, 1]) // 2
        places.append(
            np.where(ways, np.where(ways < 0, ends[:, :1], ends[:, 1:]), middles if origin is Origin.MIDDLE else ends)
        )
    cells = objects.boxes[:, START, None] + places[0] * objects.boxes[:, WIDTH, None] + places[1]
    way, one, _ = found = np.nonzero(np.broadcast_to(objects.is_figure[:, None], cells.shape))
    return np.array([way * objects.count + one, cells[found], objects.counts.argmax(1)[one]])


def rays(objects: Objects, origin: Origin, path: Path) -> Strokes:
    """A slot for each direction."""
    scene, starts = objects.scene, _origins(objects, origin)
    return _strokes(_cast, starts, int(path), objects.boxes, objects.labels, scene.cells, scene.steps)


@kernel
def _cast(
    starts: np.ndarray,
    path: int,
    boxes: np.ndarray,
    labels: np.ndarray,
    cells: np.ndarray,
    steps: np.ndarray,
    marks: np.ndarray,
) -> np.ndarray:
    ends, count, ray = np.zeros(8 * len(boxes) + 1, np.int64), 0, 0
    for stroke in range(8 * len(boxes)):
        one = stroke % len(boxes)
        back, is_tall = boxes[one, BACK], boxes[one, HEIGHT] > boxes[one, WIDTH]
        while ray < starts.shape[1] and starts[0, ray] == stroke:
            cell, colour, way, first, ahead = starts[1, ray], starts[2, ray], stroke // len(boxes), count, -1
            ray += 1
            for _ in range(120):
                ahead = steps[way, cell]
                if ahead < 0:
                    if path != Path.BOUNCING_OFF_THE_SIDES.value or way % 2 == 0:
                        break
                    way = 8 - way if is_tall else (12 - way) % 8
                    ahead = steps[way, cell]
                    if ahead < 0:
                        break
                elif path == Path.ACROSS_WHAT_IT_LIES_ON.value:
                    if cells[ahead] != colour and cells[ahead] != cells[steps[way, starts[1, ray - 1]]]:
                        break
                elif path == Path.IF_IT_MEETS_ITS_COLOUR.value:
                    if cells[ahead] == colour and labels[ahead] != one:
                        break
                elif cells[ahead] != back and labels[ahead] != one and path != Path.TO_THE_EDGE.value:
                    if path <= Path.MARKING_WHAT_IT_HITS.value:
                        break
                    if path == Path.GOING_ROUND_SHAPES.value:
                        # Towards the nearer end of what is in the way, on the right if both are as near.
                        side, nearest = 0, FAR
                        for turn in (2, 6):
                            wall, length = ahead, 0
                            while wall >= 0 and cells[wall] != back:
                                wall, length = steps[(way + turn) % 8, wall], length + 1
                            if wall >= 0 and length < nearest:
                                side, nearest = turn, length
                        ahead = steps[(way + side) % 8, cell]
                    elif path == Path.BOUNCING_OFF_SHAPES.value:
                        left, right = (
                            cells[steps[(way + 7) % 8, cell]] != back,
                            cells[steps[(way + 1) % 8, cell]] != back,
                        )
                        if way % 2 == 0 or left == right:
                            break
                        way = (way + (2 if left else 6)) % 8
                        ahead = steps[way, cell]
                    elif path != Path.BOUNCING_OFF_THE_SIDES.value:
                        way = (way + (6 if path == Path.TURNING_LEFT.value else 2)) % 8
                        ahead = steps[way, cell]
                    if ahead < 0 or (cells[ahead] != back and path != Path.BOUNCING_OFF_THE_SIDES.value):
                        break
                cell = ahead
                if labels[cell] != one:
                    marks[count] = 16 * cell + colour
                    count = min(count + 1, MAX_MARKS)
            if Path.IF_IT_HITS_SOMETHING.value <= path <= Path.MARKING_WHAT_IT_HITS.value:
                count = first if ahead < 0 or path >= Path.MARKING_WHERE_IT_STOPS.value else count
                if path == Path.MARKING_WHERE_IT_STOPS.value or (
                    path == Path.MARKING_WHAT_IT_HITS.value and ahead >= 0
                ):
                    marks[count] = 16 * (cell if path == Path.MARKING_WHERE_IT_STOPS.value else ahead) + colour
                    count = min(count + 1, MAX_MARKS)
        ends[stroke + 1] = count
    return ends


@Objects.shared
def clearance(objects: Objects) -> np.ndarray:
    """(2, 8, n): the steps that each object can take in each direction before another figure, and before the edge."""
    scene = objects.scene
    return _clearance(_origins(objects, Origin.EDGE), objects.boxes, objects.labels, scene.cells, scene.steps)


@kernel
def _clearance(
    starts: np.ndarray, boxes: np.ndarray, labels: np.ndarray, cells: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    found = np.zeros((2, 8, len(boxes)), np.int64)
    for way in range(8):
        for one in range(len(boxes)):
            found[0, way, one] = found[1, way, one] = FAR
    for ray in range(starts.shape[1]):
        way, one, cell, taken = starts[0, ray] // len(boxes), starts[0, ray] % len(boxes), starts[1, ray], 0
        while steps[way, cell] >= 0:
            cell = steps[way, cell]
            if cells[cell] != boxes[one, BACK] and labels[cell] != one:
                found[0, way, one] = min(found[0, way, one], taken)
            taken += 1
        found[1, way, one] = min(found[1, way, one], taken)
    return found
