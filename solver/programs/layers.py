"""Stack rules on a canvas until it equals the demos' outputs: a beam search, from the top layer down."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.programs.cell_rules import CellRules
from solver.programs.conditions import USED, mark_used
from solver.programs.language import NONE, Term
from solver.programs.motifs import MotifRules
from solver.programs.object_rules import ObjectRules
from solver.programs.parses import PARSES
from solver.programs.program import Layers
from solver.programs.proposals import Demand, Proposal
from solver.programs.rules import Rule
from solver.programs.scene import Scene

MAX_RULES = 10
MAX_OBJECTS = 1200  # in all grids, for a parse to be acted on
LONE_DEMO_BITS, IDLE_BITS = 5.0, 1.5  # more for a rule that only one demo needs; for one that changes no test


class Stack(NamedTuple):
    rules: tuple[Rule, ...]
    cost: float
    painted: np.ndarray  # (N,) NONE where it is open
    left: int  # wrong cells
    used: np.ndarray

    @property
    def layers(self) -> Layers:
        return Layers(self.rules, self.cost)


class Breadth(NamedTuple):
    stacks: int  # kept at each depth
    slack: float  # see `Bar`, like the next
    beam: int
    parses: int  # how many are acted on, from the cheapest


class Stacker:
    def __init__(self, canvas: Scene, target: np.ndarray, demos: int, pictures: list[Term]) -> None:
        self.canvas, self._target, self._demos = canvas, target, demos
        self._wrong = canvas.cells[: len(target)] != target
        self._cells = CellRules(canvas, target, pictures)
        self._objects: dict[Term, list[ObjectRules | MotifRules]] = {}
        self._seen_parses: set[bytes] = set()
        self._own_work = 0.0
        self.wrong_cells = int(self._wrong.sum())

    @property
    def work(self) -> float:
        return self._own_work + self._cells.work + sum(one.work for each in self._objects.values() for one in each)

    def stacks(self, breadth: Breadth, room: list[float]) -> Iterator[Stack | None]:
        """Every stack that is kept or finished, and None now and then. `room[0]`, which may fall, limits their cost."""
        proposers: list[CellRules | ObjectRules | MotifRules] = [self._cells]
        for parse in sorted(PARSES, key=lambda term: term.cost)[: breadth.parses]:
            if parse not in self._objects:
                self._objects[parse] = self._proposers_for(parse)
                yield None
            proposers += self._objects[parse]
        beam = [Stack((), 0.0, np.full(len(self.canvas.cells), NONE), self.wrong_cells, np.zeros(USED, bool))]
        for _ in range(MAX_RULES):
            following: dict[bytes, Stack] = {}
            for stack in beam:
                for grown in self._grow(stack, proposers, breadth, room[0] - stack.cost):
                    key = grown.painted[: len(self._target)][self._wrong].tobytes()
                    if not grown.left:
                        yield grown
                    elif key not in following or grown.cost < following[key].cost:
                        following[key] = grown
                yield None
            beam = sorted(following.values(), key=self.outlook)[: breadth.stacks]
            yield from beam

    def outlook(self, stack: Stack) -> float:
        """What it may cost once it is finished."""
        return stack.cost * self.wrong_cells / (self.wrong_cells - stack.left)

    def _proposers_for(self, parse: Term) -> list[ObjectRules | MotifRules]:
        objects = self.canvas[parse]
        self._own_work += 0.1
        if not 0 < objects.count <= MAX_OBJECTS or objects.grid[0] >= self._demos:
            return []
        if (key := objects.extent.tobytes()) in self._seen_parses:
            return []
        self._seen_parses.add(key)
        return [ObjectRules(self.canvas, parse, self._demos), MotifRules(self.canvas, parse, self._demos)]

    def _grow(
        self, stack: Stack, proposers: list[CellRules | ObjectRules | MotifRules], breadth: Breadth, room: float
    ) -> Iterator[Stack]:
        if room < 3:
            return
        is_open, known = stack.painted == NONE, len(self._target)
        demand = Demand(
            self._target,
            is_open[:known],
            is_open[:known] & self._wrong,
            is_open[known:],
            stack.used,
            room,
            floor=0.999 * stack.left / room,
            slack=breadth.slack,
            beam=breadth.beam,
        )
        proposals = list(self._cells.tables(demand))
        found = [proposal for proposer in proposers for proposal in proposer.propose(demand)]
        found.sort(key=lambda one: one.cost / one.gain)
        repeats: dict[float, int] = {}
        for proposal in found:
            repeats[proposal.gain] = repeats.get(proposal.gain, 0) + 1
            finishes = proposal.gain >= stack.left
            if repeats[proposal.gain] <= 2 + 2 * finishes and (finishes or len(proposals) < 4 + 2 * breadth.stacks):
                proposals.append(proposal)
        self._own_work += 0.1 + 0.07 * len(proposals)
        for proposal in proposals:
            if (grown := self._with(stack, proposal, demand)) and grown.cost < stack.cost + room:
                yield grown

    def _with(self, stack: Stack, proposal: Proposal, demand: Demand) -> Stack | None:
        """None if the rule, whose strokes may overlap, proves wrong or useless."""
        rule, known = proposal.rule, len(self._target)
        painted = rule.paint(self.canvas)
        covered = (painted[:known] != NONE) & demand.open
        gained = covered & self._wrong
        if (covered & (painted[:known] != self._target)).any() or not gained.any():
            return None
        grids = self.canvas.grid[:known][gained]
        changes = (painted[known:] != NONE) & (painted[known:] != self.canvas.cells[known:]) & demand.open_in_tests
        cost = proposal.cost + LONE_DEMO_BITS * (grids[0] == grids[-1]) + IDLE_BITS * (not changes.any())
        return Stack(
            (*stack.rules, rule),
            stack.cost + float(cost),
            np.where(stack.painted == NONE, painted, stack.painted),
            stack.left - len(grids),
            mark_used(stack.used, rule.terms()),
        )
