"""Stack rules on a canvas until it equals the demos' outputs: a beam search, from the top layer down."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from solver.programs.actions import MOVES, paint
from solver.programs.cell_rules import CellRules
from solver.programs.language import NONE, Term
from solver.programs.motifs import MotifRules
from solver.programs.object_attributes import background
from solver.programs.object_rules import ObjectRules
from solver.programs.objects import MAX_OBJECTS
from solver.programs.parses import PARSES
from solver.programs.prices import USED, mark_used
from solver.programs.program import Layers
from solver.programs.proposals import Demand, Proposal
from solver.programs.rules import Clip, ObjectRule, Rule
from solver.programs.scene import Scene

MAX_RULES = 10
RARE_RULE_BITS = 9.0  # more for a rule, times the share of the demos that do not need it
ERASING_BITS = 3.0  # of a rule that erases the objects which the one above it has drawn elsewhere
IDLE_BITS = 2.0  # more for a rule that changes no test input


class Stack(NamedTuple):
    rules: tuple[Rule, ...]
    cost: float
    painted: np.ndarray  # (N,) NONE where it is open
    left: int  # wrong cells
    outlook: float  # what it may cost once it is finished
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
        self._cells = CellRules(canvas, target, demos, pictures)
        self._objects: dict[Term, list[ObjectRules | MotifRules]] = {}
        self._seen_parses: set[bytes] = set()
        self._own_work = self._taken_work = 0.0
        self._changes = (canvas.grid * NONE + canvas.cells)[: len(target)] * NONE + target
        self._whole = self._backlog(self._wrong)
        self._needy = max(len(np.unique(canvas.grid[: len(target)][self._wrong])), 1)

    def take_work(self) -> float:
        """Since the last call."""
        total = self._own_work + self._cells.work + sum(one.work for each in self._objects.values() for one in each)
        work, self._taken_work = total - self._taken_work, total
        return work

    def stacks(self, breadth: Breadth, room: Callable[[], float]) -> Iterator[Stack | None]:
        """Every stack that is kept or finished, and None now and then. `room`, which may fall, limits their cost."""
        proposers: list[CellRules | ObjectRules | MotifRules] = [self._cells]
        for parse in sorted(PARSES, key=lambda term: term.cost)[: breadth.parses]:
            if parse not in self._objects:
                self._objects[parse] = self._proposers_for(parse)
                yield None
            proposers += self._objects[parse]
        beam = [
            Stack((), 0.0, np.full(len(self.canvas.cells), NONE), int(self._wrong.sum()), 0.0, np.zeros(USED, bool))
        ]
        for _ in range(MAX_RULES):
            following: dict[bytes, Stack] = {}
            for stack in beam:
                for grown in self._grow(stack, proposers, breadth, room() - stack.cost):
                    key = grown.painted[: len(self._target)][self._wrong].tobytes()
                    if not grown.left:
                        yield grown
                    elif key not in following or grown.cost < following[key].cost:
                        following[key] = grown
                yield None
            beam = sorted(following.values(), key=lambda stack: stack.outlook)[: breadth.stacks]
            yield from beam

    def _backlog(self, wrong: np.ndarray) -> float:
        """A true rule tends to finish all of a demo's changes from one colour to another; a false one leaves scraps."""
        return float((np.bincount(self._changes[wrong]) ** 0.5).sum())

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
            if repeats[proposal.gain] <= 2 + 2 * finishes and (finishes or len(proposals) < 6 + 2 * breadth.stacks):
                proposals.append(proposal)
        self._own_work += 0.1 + 0.1 * len(proposals)
        for proposal in proposals:
            if (grown := self._with(stack, proposal)) and grown.cost < stack.cost + room:
                yield grown
                if grown.left and isinstance(rule := proposal.rule, ObjectRule) and rule.action.operation in MOVES:
                    for condition in dict.fromkeys((rule.condition, ())):
                        erasing = ObjectRule(rule.parse, condition, paint(), None, Clip.ANYWHERE, background())
                        if moved := self._with(grown, Proposal(erasing, ERASING_BITS, 0)):
                            yield moved

    def _with(self, stack: Stack, proposal: Proposal) -> Stack | None:
        """None if the rule, whose strokes may overlap, proves wrong or useless."""
        rule, known = proposal.rule, len(self._target)
        painted = rule.paint(self.canvas)
        fresh = (painted != NONE) & (stack.painted == NONE)
        covered = fresh[:known]
        gained = covered & self._wrong
        if (covered & (painted[:known] != self._target)).any() or not gained.any():
            return None
        grids = self.canvas.grid[:known][gained]
        changes = fresh[known:] & (painted[known:] != self.canvas.cells[known:])
        needed = 1 + np.count_nonzero(np.diff(grids))
        cost = float(
            stack.cost + proposal.cost + RARE_RULE_BITS * (1 - needed / self._needy) + IDLE_BITS * (not changes.any())
        )
        both = np.where(fresh, painted, stack.painted)
        return Stack(
            (*stack.rules, rule),
            cost,
            both,
            stack.left - len(grids),
            cost / (1 - self._backlog(self._wrong & (both[:known] == NONE)) / self._whole),
            mark_used(stack.used, rule.terms()),
        )
