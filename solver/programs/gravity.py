"""Operations that let objects fall until they come to rest on the edge or on each other."""

import numpy as np

from solver.grids.jit import kernel
from solver.programs import directions, parses, partners
from solver.programs.algebra import on_scenes
from solver.programs.language import COLOURS_BY_NAME, STRAIGHT, Direction, End, Term
from solver.programs.scene import Scene

_FALLING = [parses.dots(), parses.shapes()]
_LARGEST = partners.by_size(End.GREATEST)


@kernel
def _settle(labels: np.ndarray, ways: np.ndarray, steps: np.ndarray, colours: np.ndarray, back: np.ndarray) -> None:
    """Move objects a step at a time, all that go one way and can at once, until none can. Way -1 is to stay."""
    free, moved, idle = np.zeros(len(ways), np.int64), np.zeros((2, len(labels)), np.int64), 0
    for turn in range(240):
        way = turn % 8
        for label in range(len(ways)):
            free[label] = ways[label] == way
        changed, moving = True, False
        while changed:
            changed = moving = False
            for cell in range(len(labels)):
                if labels[cell] >= 0 and free[labels[cell]]:
                    moving, ahead = True, steps[way, cell]
                    if ahead < 0 or (labels[ahead] >= 0 and not free[labels[ahead]]):
                        free[labels[cell]], changed = 0, True
        idle = 0 if moving else idle + 1
        if idle == 8:
            return
        for cell in range(len(labels) * moving):
            moved[0, cell], moved[1, cell] = -1, back[cell]
        for cell in range(len(labels) * moving):
            if labels[cell] >= 0:
                target = steps[way, cell] if free[labels[cell]] else cell
                moved[0, target], moved[1, target] = labels[cell], colours[cell]
        for cell in range(len(labels) * moving):
            labels[cell], colours[cell] = moved[0, cell], moved[1, cell]


def _fallen(scene: Scene, parse: Term, ways: np.ndarray) -> Scene:
    colours = scene.cells.copy()
    _settle(scene[parse].labels.copy(), ways, scene.steps, colours, scene.back)
    return scene.with_cells(colours)


@on_scenes(3, "let each {} fall {}", _FALLING, STRAIGHT)
def fall(scene: Scene, parse: Term, way: Direction) -> Scene:
    return _fallen(scene, parse, np.full(scene[parse].count, int(way)))


@on_scenes(3, "let each {} fall {}, unless it is {}", _FALLING, STRAIGHT, COLOURS_BY_NAME)
def fall_past(scene: Scene, parse: Term, way: Direction, colour: int) -> Scene | None:
    if not scene.shared_colours[colour]:
        return None
    return _fallen(scene, parse, np.where(scene[parse].colour == colour, -1, int(way)))


@on_scenes(
    5, "let each one-colour shape fall towards {}", [_LARGEST, partners.larger_alike(), *partners.coloured.terms]
)
def attract(scene: Scene, partner: Term) -> Scene | None:
    objects = scene[parses.shapes]
    if not objects.count or not (bits := objects[directions.by_partner(directions.Sense.TOWARDS, partner)]).any():
        return None
    stays = (bits == 0) | np.isin(np.arange(objects.count), objects[partner])
    return _fallen(scene, parses.shapes(), np.where(stays, -1, np.log2(bits + 0.5).astype(np.int64)))
