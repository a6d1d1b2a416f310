"""Find the fuller object that an object is a part of."""

import numpy as np

from solver.grids.jit import kernel
from solver.programs.objects import BACK, BOTTOM, HEIGHT, LEFT, RIGHT, START, TOP, WIDTH, Objects
from solver.programs.scene import turned_place

MAX_TEMPLATE, MAX_PEERS, MAX_SCALE = 60, 40, 4  # cells; objects in a grid


def match_templates(objects: Objects, turns: int, scales: int, by_colour: bool) -> np.ndarray:
    """(5, n): each object's template or -1, and the turn, scale, top and left that lay it over the object.

    Laid there, it covers all the object and agrees with the most figures. With `by_colour` it clashes with none.
    """
    scene = objects.scene
    places = np.array([scene.row, scene.col, scene.cells, objects.labels])
    return _match(objects.boxes, objects.peers, objects.ends, objects.members, places, turns, scales, by_colour)


@kernel
def _turn(
    boxes: np.ndarray,
    one: int,
    spans: np.ndarray,
    members: np.ndarray,
    places: np.ndarray,
    turn: int,
    turned: np.ndarray,
) -> None:
    """Write the row, column and colour of each of an object's cells within its turned box."""
    tall, wide = boxes[one, BOTTOM] - boxes[one, TOP] + 1, boxes[one, RIGHT] - boxes[one, LEFT] + 1
    for index in range(spans[one + 1] - spans[one]):
        cell = members[spans[one] + index]
        row, col = places[0, cell] - boxes[one, TOP], places[1, cell] - boxes[one, LEFT]
        turned[0, index], turned[1, index] = turned_place(turn, row, col, tall, wide)
        turned[2, index] = places[2, cell]


@kernel
def _match(
    boxes: np.ndarray,
    peers: np.ndarray,
    spans: np.ndarray,
    members: np.ndarray,
    places: np.ndarray,
    turns: int,
    scales: int,
    by_colour: bool,
) -> np.ndarray:
    found, turned = np.zeros((5, len(boxes)), np.int64), np.zeros((3, MAX_TEMPLATE), np.int64)
    merits = np.zeros(len(boxes), np.int64)
    for one in range(len(boxes)):
        found[0, one] = -1
    for other in range(len(boxes)):
        size = spans[other + 1] - spans[other]
        if not 2 <= size <= MAX_TEMPLATE or peers[1, other] - peers[0, other] > MAX_PEERS:
            continue
        start, height, width = boxes[other, START], boxes[other, HEIGHT], boxes[other, WIDTH]
        for turn in range(turns):
            _turn(boxes, other, spans, members, places, turn, turned)
            for one in range(peers[0, other], peers[1, other]):
                own = spans[one + 1] - spans[one]
                for scale in range(1, scales + 1):
                    if one == other or not own or own % (scale * scale) or own >= size * scale * scale:
                        continue
                    first = members[spans[one]]
                    for anchor in range(size):
                        if by_colour and turned[2, anchor] != places[2, first]:
                            continue
                        top, left = (
                            places[0, first] - turned[0, anchor] * scale,
                            places[1, first] - turned[1, anchor] * scale,
                        )
                        covered = agreeing = lost = 0
                        for index in range(size * scale * scale):
                            part, which = index // size, index % size
                            row = top + turned[0, which] * scale + part // scale
                            col = left + turned[1, which] * scale + part % scale
                            cell = start + row * width + col
                            if not (0 <= row < height and 0 <= col < width):
                                lost += 1
                            elif places[2, cell] != boxes[one, BACK]:
                                if places[3, cell] == other or (by_colour and places[2, cell] != turned[2, which]):
                                    covered = -1
                                    break
                                covered, agreeing = covered + (places[3, cell] == one), agreeing + 1
                        merit = 4096 * agreeing + 512 * (lost == 0) + 128 * (turn == 0) + size + 64 * scale
                        if covered == own and merit > merits[one]:
                            merits[one], found[0, one], found[1, one], found[2, one] = merit, other, turn, scale
                            found[3, one], found[4, one] = top, left
    return found
