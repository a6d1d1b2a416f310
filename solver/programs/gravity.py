"""Operations that let objects fall until they come to rest on the edge or on each other."""

from typing import NamedTuple

import numpy as np

from solver.grids.jit import kernel
from solver.programs import directions, parses, partners
from solver.programs.algebra import on_scenes
from solver.programs.language import COLOUR_BITS, COLOURS_BY_NAME, STRAIGHT, Colour, Direction, End, Term
from solver.programs.scene import Scene


class Pull(NamedTuple):
    """One way or towards a partner. Objects of the `still` colour, and partners, stay."""

    way: Direction | Term
    still: Colour | None = None

    @property
    def cost(self) -> float:
        return self.way.cost + 2 if isinstance(self.way, Term) else 2 + COLOUR_BITS * (self.still is not None)

    def __str__(self) -> str:
        unless = "" if self.still is None else f", unless it is {self.still}"
        return f"towards {self.way}" if isinstance(self.way, Term) else f"{self.way}{unless}"


_PULLS = [Pull(way, still) for way in STRAIGHT for still in (None, *COLOURS_BY_NAME)]
_PULLS += map(Pull, [partners.by_size(End.GREATEST), *partners.coloured.terms])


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


@on_scenes(2.5, "let each {} fall {}", [parses.dots(), parses.shapes()], _PULLS)
def fall(scene: Scene, parse: Term, pull: Pull) -> Scene | None:
    objects, colours = scene[parse], scene.cells.copy()
    if not objects.count or not (pull.still is None or scene.shared_colours[pull.still]):
        return None
    if isinstance(pull.way, Term):
        bits = objects[directions.by_partner(directions.Sense.TOWARDS, pull.way)]
        stays = (bits == 0) | np.isin(np.arange(objects.count), objects[pull.way])
        ways = np.where(stays, -1, np.log2(bits + 0.5).astype(np.int64))
    else:
        ways = np.where(objects.colour == pull.still, -1, int(pull.way))
    _settle(objects.labels.copy(), ways, scene.steps, colours, scene.back)
    return scene.with_cells(colours)
