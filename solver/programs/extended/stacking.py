"""Stack rules of the extended language."""

from collections.abc import Iterator, Sequence

import numpy as np

from solver.programs.cell_attributes import CHEAP_ATTRIBUTES, constant
from solver.programs.cell_rules import CellRules, basic_table, listed_table
from solver.programs.directions import DIRECTIONS
from solver.programs.extended.actions import MAX_EXTENDED, repertoire
from solver.programs.extended.moves import read_moves
from solver.programs.extended.screening import Screen, screened
from solver.programs.extended.sketches import Sketch, find_sketches, sketched, underlay
from solver.programs.language import Term
from solver.programs.layers import Proposer, Stacker
from solver.programs.motifs import MotifRules
from solver.programs.object_rules import BASIC, ObjectRules, Repertoire
from solver.programs.prices import Prices
from solver.programs.program import Layers
from solver.programs.scene import Scene

SKETCHES, UNDERLAYS = 16, 6


class ExtendedStacker(Stacker):
    def __init__(self, canvas: Scene, target: np.ndarray, demos: int, pictures: list[Term], screen: Screen) -> None:
        super().__init__(canvas, target, demos, basic_table(canvas, pictures))
        self._pictures, self._screen = pictures, screen
        self._acting: list[ObjectRules] = []
        self._moving: list[Proposer] = []
        self._sketches: list[Sketch] = []

    def underlays(self) -> list[Layers]:
        """Rules that other rules may have to paint over."""
        return [underlay(self.canvas, sketch, self._target) for sketch in self._sketches[:UNDERLAYS]]

    def _proposers_for(self, parse: Term) -> list[Proposer]:
        canvas, demos = self.canvas, self._demos
        is_extended = canvas[parse].count <= MAX_EXTENDED and parse in self._screen.parses
        self._acting.append(rules := ObjectRules(canvas, parse, demos, repertoire() if is_extended else BASIC))
        proposers: list[Proposer] = [rules, MotifRules(canvas, parse, demos)]
        if is_extended and (moves := read_moves(rules.objects, rules.known, self._target)):
            moving = Repertoire(repertoire().attributes, moves, DIRECTIONS[:1])
            self._moving.append(ObjectRules(canvas, parse, demos, moving))
            proposers.append(self._moving[-1])
        self._own_work += 12 * is_extended
        return proposers

    def _teams(self, proposers: list[Proposer]) -> list[list[Proposer]]:
        return [[*self._cells], [one for one in proposers[len(self._cells) :] if one not in self._moving], self._moving]

    def _prepare(self, parses: Sequence[Term]) -> Iterator[None]:
        yield from super()._prepare(parses)
        canvas, target, demos = self.canvas, self._target, self._demos
        self._sketches = find_sketches(canvas, self._acting, target, SKETCHES)
        self._own_work += sum(5 + 1e-5 * len(rules.marks) for rules in self._acting)
        yield None
        pictures = [*map(sketched, self._sketches), *self._pictures]
        found: list[Term] = []
        for work in screened(canvas, target, demos, pictures, self._screen, found):
            self._own_work += work
            yield None
        found = [term for term in dict.fromkeys([*CHEAP_ATTRIBUTES, *found]) if term.operation is not constant]
        table = listed_table(canvas, Prices([term for term in found if term not in pictures]))
        table = table.beside(listed_table(canvas, Prices(pictures)))
        self._cells.append(CellRules(canvas, table, target, demos, self._screen.turnings))
        yield None
