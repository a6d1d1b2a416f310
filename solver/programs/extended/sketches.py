"""Sketches: object rules that are not right, but whose strokes tell much about which cells change.

A cell rule may ask for a sketch's colour, and so trim, cross or recolour its strokes. Or later rules paint over it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from solver.programs.actions import paint
from solver.programs.cell_attributes import colour_of
from solver.programs.language import COLOUR_BITS, NONE, Operation
from solver.programs.object_rules import CLIP_BITS, ObjectRules
from solver.programs.prices import NOTHING_USED
from solver.programs.program import Layers
from solver.programs.rules import Clip, ObjectRule
from solver.programs.scene import Scene

CONDITIONS, DRAWN, OF_ONE_ACTION = 24, 16, 3  # of one parse: tests that are tried, and sketches that are drawn


class Sketch(NamedTuple):
    rule: ObjectRule
    cost: float

    def operations(self) -> Iterator[Operation]:
        return Layers((self.rule,), self.cost).operations()

    def __str__(self) -> str:
        return "f" + str(self.rule)[1:]


@colour_of(0.5, "its colour in a sketch ({})", ())
def sketched(scene: Scene, sketch: Sketch) -> np.ndarray:
    return sketch.rule.paint(scene)


def _information(hits: np.ndarray, covered: np.ndarray, wrong: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """FOIL's gain, of strokes that cover so many of the wrong cells and so many in all."""
    return np.minimum(hits, wrong) * np.log2((hits + 0.01) / (covered + 1) * (cells + 1) / (wrong + 1))


def _totals(wrong: np.ndarray, figure: np.ndarray) -> np.ndarray:
    """Wrong and all cells, on the background and on figures."""
    return np.bincount(2 * figure + 1, minlength=4) + np.bincount(2 * figure[wrong], minlength=4)


def _rough(rules: ObjectRules, wrong: np.ndarray) -> Iterator[Sketch]:
    """The best by counts that take no notice of strokes that overlap."""
    objects, known, (action, _, row, way) = rules.objects, rules.known, rules.variants
    figure, packed = objects.scene.figure[: len(wrong)], np.zeros(len(objects.scene.cells), np.int64)
    packed[: len(wrong)] = wrong + (1 << 16) << 32 * figure  # four counts of 16 bits, in the order of `_totals`
    sums = np.diff(np.append(0, packed[rules.marks >> 4].cumsum())[rules.ends]).reshape(-1, objects.count)[:, :known]
    counts = np.zeros((len(row), known), np.int64)
    counts[way < 0] = sums[row[way < 0]]
    for slot in range(8):
        taking = np.flatnonzero((way >= 0) & (rules.ways >> slot & 1).any(1)[way])
        counts[taking] += sums[row[taking] + slot] * (rules.ways >> slot & 1)[way[taking]]
    useful = np.flatnonzero(
        (counts & 0xFFFF0000FFFF).any(1) & (action != rules.repertoire.actions.terms.index(paint()))
    )

    test_costs = rules.literals.costs(rules.repertoire.attributes.costs)
    tests = test_costs.argsort(kind="stable")[:CONDITIONS]
    passes = np.vstack([rules.literals.passing(known)[tests], np.ones(known)], dtype=np.float32).T
    split = counts[useful, :, None].view(np.uint16).transpose(2, 0, 1).astype(np.float32) @ passes
    totals = _totals(wrong, figure).astype(np.float32)
    gains = np.maximum(_information(*split[:2], *totals[:2]), _information(*split[2:], *totals[2:]))
    costs = rules.costs(NOTHING_USED)[useful, None] + np.append(test_costs[tests], 0)
    best = (merits := gains / costs).argmax(1)
    drawn: list[Operation] = []
    for one in (-merits.max(1)).argsort(kind="stable")[: 20 * DRAWN].tolist():
        deed, aim = rules.repertoire.deed(rules.variants[:, useful[one]])
        if len(drawn) < DRAWN and drawn.count(deed.operation) < OF_ONE_ACTION:
            drawn.append(deed.operation)
            condition = tuple(rules.literals[test] for test in tests[best[one] :][:1])
            rule = ObjectRule(rules.parse.terms[0], condition, deed, aim, Clip.ANYWHERE, None)
            yield Sketch(rule, float(costs[one, best[one]]))


def find_sketches(scene: Scene, proposers: Sequence[ObjectRules], target: np.ndarray, count: int) -> list[Sketch]:
    """The most telling for their cost. Each makes the wrong cells that it covers count less for the next."""
    wrong, figure = target != scene.cells[: len(target)], scene.figure[: len(target)]
    sketches = sorted((one for rules in proposers for one in _rough(rules, wrong)), key=lambda one: one.cost)
    covers = np.array([scene[sketched(one)][: len(target)] != NONE for one in sketches]).reshape(-1, len(target))
    sides, totals = np.array([~figure, figure]), _totals(wrong, figure).reshape(2, 2).T[..., None]
    hits, covered = ((covers & each[:, None]).sum(2) for each in (sides & wrong, sides))
    worth = _information(hits, covered, *totals) / (hits + 0.01) / [one.cost for one in sketches]
    weights, on_wrong = sides[:, wrong] + 0.0, covers[:, wrong]
    found: list[Sketch] = []
    while len(found) < count and (merits := (worth * (weights @ on_wrong.T)).max(0)).max(initial=0) > 0.1:
        found.append(sketches[best := merits.argmax()])
        worth[:, (covers == covers[best]).all(1)] = 0
        weights[:, on_wrong[best]] *= 0.6
    return found


def underlay(scene: Scene, sketch: Sketch, target: np.ndarray) -> Layers:
    """The sketch with the clip and the colour that leave the fewest cells wrong."""
    drawn, cells, figure = (each[: len(target)] for each in (scene[sketched(sketch)], scene.cells, scene.figure))
    covered = drawn != NONE
    options: list[tuple[int, Clip, int | None]] = []
    for clip, taken in ((Clip.ANYWHERE, covered), (Clip.ON_THE_BACKGROUND_ONLY, covered & ~figure)):
        right, before = np.bincount(target[taken], minlength=NONE), (cells == target)[taken].sum()
        options.append(((drawn == target)[taken].sum() - before, clip, None))
        right[list(scene.backs)] = 0
        options.append((right.max() - before, clip, int(right.argmax())))
    _, clip, colour = max(options, key=lambda option: option[0])
    cost = sketch.cost + CLIP_BITS[clip] + (0.5 if colour is None else COLOUR_BITS)
    return Layers((sketch.rule._replace(clip=clip, source=colour),), float(cost))
