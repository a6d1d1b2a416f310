"""Operations that cut one object out of a grid, or erase some."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.programs.algebra import on_scenes
from solver.programs.language import Operation, Term
from solver.programs.literals import Literal, Literals
from solver.programs.object_attributes import OBJECT_PRICES, object_tests
from solver.programs.objects import MAX_OBJECTS, Objects
from solver.programs.prices import Prices
from solver.programs.scene import Cut, Scene

TIE_BITS = 3.0  # more for a test that several objects of a grid pass
MAX_PICKS, MAX_ERASURES = 24, 12


class Pick(NamedTuple):
    """The first object of each grid that passes a test."""

    literal: Literal | None
    cost: float

    def operations(self) -> Iterator[Operation]:
        return self.literal.attribute.operations() if self.literal else iter(())

    def __str__(self) -> str:
        return f" where {self.literal}" if self.literal else ""


def cut_of(objects: Objects, one: int, alone: bool = True) -> Cut:
    top, left, bottom, right, start, height, width, back = objects.boxes[one].tolist()
    box = np.s_[top : bottom + 1, left : right + 1]
    grid = objects.scene.grids[objects.grid[one]][box]
    if alone:
        grid = np.where(objects.extent[start : start + height * width].reshape(height, width)[box] == one, grid, back)
    return Cut(*box, grid)


def _passing(objects: Objects, pick: Pick) -> np.ndarray:
    if pick.literal and objects.count:
        return pick.literal.holds(objects, objects.colour, objects.back)
    return np.ones(objects.count, bool)


def _cropped(scene: Scene, parse: Term, pick: Pick, alone: bool) -> Scene | None:
    objects = scene[parse]
    passing = np.flatnonzero(_passing(objects, pick))
    grids, firsts = np.unique(objects.grid[passing], return_index=True)
    return (
        scene.with_grids([cut_of(objects, one, alone) for one in passing[firsts]])
        if len(grids) == len(scene.grids)
        else None
    )


@on_scenes(0.5, "crop it to the {}{}", (), ())
def crop(scene: Scene, parse: Term, pick: Pick) -> Scene | None:
    return _cropped(scene, parse, pick, False)


@on_scenes(2.5, "cut out, with nothing else, the {}{}", (), ())
def cut_out(scene: Scene, parse: Term, pick: Pick) -> Scene | None:
    return _cropped(scene, parse, pick, True)


@on_scenes(0.5, "erase each {}{}", (), ())
def erase(scene: Scene, parse: Term, pick: Pick) -> Scene | None:
    objects = scene[parse]
    erased = np.append(_passing(objects, pick), False)[objects.labels]
    return scene.with_cells(np.where(erased, scene.back, scene.cells))


def _tests(objects: Objects, attributes: Prices) -> tuple[Literals, np.ndarray, np.ndarray]:
    """With their costs, and the objects that pass each."""
    literals = object_tests(objects, attributes, len(objects.scene.grids))
    return literals, literals.costs(attributes.costs), literals.passing(objects.count)


def erasures(scene: Scene, parse: Term) -> Iterator[Term]:
    """The cheapest that leave something in every grid."""
    objects = scene[parse]
    if 0 < objects.count <= MAX_OBJECTS:
        literals, costs, passes = _tests(objects, OBJECT_PRICES)
        spared = (passes == 0) @ (objects.grid[:, None] == np.arange(len(scene.grids)))
        for index in np.flatnonzero(spared.all(1))[costs[spared.all(1)].argsort(kind="stable")][:MAX_ERASURES].tolist():
            yield erase(parse, Pick(literals[index], float(costs[index])))


def crops(scene: Scene, parse: Term, attributes: Prices = OBJECT_PRICES) -> Iterator[Term]:
    """With the cheapest test for each different choice of objects."""
    objects = scene[parse]
    starts = objects.grid.searchsorted(np.arange(len(scene.grids) + 1))
    if objects.count > MAX_OBJECTS or not np.diff(starts).all():
        return
    picks = [Pick(None, TIE_BITS * 3 * (objects.count > len(scene.grids)))]
    literals, costs, passes = _tests(objects, attributes)
    counts = np.add.reduceat(passes, starts[:-1], axis=1, dtype=np.int64)
    costs = costs - 2.5 + TIE_BITS * np.log2(np.maximum(counts.max(1), 1))
    firsts = np.minimum.reduceat(np.where(passes, np.arange(objects.count), objects.count), starts[:-1], axis=1)
    seen: set[bytes] = set()
    for index in np.flatnonzero(counts.all(1))[costs[counts.all(1)].argsort(kind="stable")].tolist():
        if len(seen) < MAX_PICKS and (key := firsts[index].tobytes()) not in seen:
            seen.add(key)
            picks.append(Pick(literals[index], float(costs[index])))
    for pick in picks:
        yield from (crop(parse, pick), cut_out(parse, pick))
