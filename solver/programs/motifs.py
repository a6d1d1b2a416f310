"""Propose rules that draw a fixed pattern, read off the demos, about each object."""

from collections.abc import Iterator

import numpy as np

from solver.programs import object_attributes as attributes
from solver.programs.language import Term
from solver.programs.proposals import ANY_COLOUR, WRONG, Demand, Proposal
from solver.programs.rules import OWN_COLOUR, Clip, MotifRule
from solver.programs.scene import Scene

REACH, MAX_CLASSES, MAX_OBJECTS = 4, 6, 100
RULE_BITS, MOTIF_BITS, MARK_BITS, FAINT_MARK_BITS = 7.0, 4.0, 1.2, 2.0  # a faint mark is seen only twice
_DOWN, _RIGHT = np.indices((2 * REACH + 1,) * 2).reshape(2, -1) - REACH
_KEYS = [None, attributes.colour(), attributes.look(attributes.Likeness.PATTERN)]


class MotifRules:
    def __init__(self, scene: Scene, parse: Term, demos: int) -> None:
        objects = scene[parse]
        known = np.flatnonzero((objects.grid < demos) & objects.is_figure & (objects.size <= 16))
        self._scene, self._parse, self.work = scene, parse, 0.1
        self._cells, self._own = objects.cells_about(known, _DOWN, _RIGHT), objects.colour[known, None]
        self._classes = {}
        for key in _KEYS if 1 < len(known) <= MAX_OBJECTS else ():
            values, classes = np.unique(objects[key][known] if key else 0 * known, return_inverse=True)
            if len(values) <= MAX_CLASSES and (len(values) > 1 or not key):
                self._classes[key] = values.tolist(), classes == np.arange(len(values))[:, None]

    def propose(self, demand: Demand) -> Iterator[Proposal]:
        if not self._classes:
            return
        self.work += 0.2
        on_back = np.where(self._scene.figure[: len(demand.needs)], ANY_COLOUR, demand.needs)
        for clip, wanted in ((Clip.ANYWHERE, demand.needs), (Clip.ON_THE_BACKGROUND_ONLY, on_back)):
            needs = np.append(wanted, ANY_COLOUR)[self._cells]
            needs |= (needs >> self._own & 1) << OWN_COLOUR
            for key, (values, classes) in self._classes.items():
                motifs, cost, gain = [], RULE_BITS + self._parse.cost + (key.cost if key else 0) + clip / 2, 0
                for value, gains, members in zip(values, classes @ (needs // WRONG), classes, strict=True):
                    right = np.bitwise_and.reduce(needs[members]) & ~WRONG
                    if (marks := np.flatnonzero((gains > 1) & (right > 0))).size:
                        colours = np.minimum(np.log2(right[marks]).astype(int), OWN_COLOUR)
                        drawn = zip(_DOWN[marks].tolist(), _RIGHT[marks].tolist(), colours.tolist(), strict=True)
                        motifs.append((value, tuple(drawn)))
                        cost += MOTIF_BITS + MARK_BITS * len(marks) + FAINT_MARK_BITS * (gains[marks] == 2).sum()
                        gain += gains[marks].sum()
                if gain > demand.floor * cost:
                    yield Proposal(MotifRule(self._parse, key, clip, tuple(motifs)), float(cost), gain)
