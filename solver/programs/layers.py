"""Stack rules on a canvas until it equals the demos' outputs: a beam search, from the top layer down."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from solver.programs.actions import MOVES
from solver.programs.cell_rules import CellRules, CellTable
from solver.programs.language import NONE, Term
from solver.programs.literals import EQUALS, Literal
from solver.programs.motifs import MotifRules
from solver.programs.object_rules import ObjectRules
from solver.programs.objects import MAX_OBJECTS, Objects
from solver.programs.prices import NOTHING_USED, mark_used
from solver.programs.program import Layers
from solver.programs.proposals import Demand, Proposal
from solver.programs.rules import ObjectRule, Rule, acts, eraser
from solver.programs.scene import Scene

MAX_RULES = 10
TEAM_SLACK = 0.4  # the share of the bar that one team of proposers has set, at which the next begins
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
    parses: Sequence[Term]  # that are acted on


class Proposer(Protocol):
    work: float  # so far

    def propose(self, demand: Demand) -> Iterator[Proposal]: ...


def _shortlist(proposals: list[Proposal], left: int, breadth: Breadth) -> list[Proposal]:
    kept: list[Proposal] = []
    repeats = Counter[float]()
    for proposal in sorted(proposals, key=lambda one: one.cost / one.gain):
        repeats[proposal.gain] += 1
        finishes = proposal.gain >= left
        if repeats[proposal.gain] <= 2 + 2 * finishes and (finishes or len(kept) < 6 + 2 * breadth.stacks):
            kept.append(proposal)
    return kept


def _erasings(rule: Rule) -> Iterator[Proposal]:
    """If it draws objects elsewhere: of those that meet its condition, of all, or of those that it does draw."""
    if isinstance(rule, ObjectRule) and MOVES & {*rule.action.operations()}:
        drawn = (*rule.condition, Literal(acts(rule.action, rule.aim), EQUALS, 1, False))
        for condition in dict.fromkeys((rule.condition, (), drawn)):
            yield Proposal(eraser(rule.parse, condition), ERASING_BITS + (condition is drawn), 0)


class Stacker:
    def __init__(self, canvas: Scene, target: np.ndarray, demos: int, table: CellTable) -> None:
        self.canvas, self._target, self._demos = canvas, target, demos
        self._wrong = canvas.cells[: len(target)] != target
        self._cells = [CellRules(canvas, table, target, demos)]
        self._objects: dict[Term, list[Proposer]] = {}
        self._seen_parses: set[bytes] = set()
        self._own_work = self._taken_work = 0.0
        self._changes = (canvas.grid * NONE + canvas.cells)[: len(target)] * NONE + target
        self._whole = self._backlog(self._wrong)
        self._needy = max(len(np.unique(canvas.grid[: len(target)][self._wrong])), 1)

    def take_work(self) -> float:
        """Since the last call."""
        proposers: Iterator[Proposer] = itertools.chain(self._cells, *self._objects.values())
        total = self._own_work + sum(one.work for one in proposers)
        work, self._taken_work = total - self._taken_work, total
        return work

    def stacks(self, breadth: Breadth, room: Callable[[], float]) -> Iterator[Stack | None]:
        """Every stack that is kept or finished, and None now and then. `room`, which may fall, limits their cost."""
        yield from self._prepare(breadth.parses)
        teams = self._teams([*self._cells, *(one for parse in breadth.parses for one in self._objects[parse])])
        beam = [Stack((), 0.0, np.full(len(self.canvas.cells), NONE), int(self._wrong.sum()), 0.0, NOTHING_USED)]
        for _ in range(MAX_RULES):
            following: dict[bytes, Stack] = {}
            for stack in beam:
                for grown in self._grow(stack, teams, breadth, room() - stack.cost):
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

    def _prepare(self, parses: Sequence[Term]) -> Iterator[None]:
        for parse in parses:
            if parse not in self._objects:
                self._objects[parse] = self._proposers_for(parse) if self._is_new(self.canvas[parse]) else []
                self._own_work += 0.1
                yield None

    def _is_new(self, objects: Objects) -> bool:
        """And worth acting on."""
        if not 0 < objects.count <= MAX_OBJECTS or objects.grid[0] >= self._demos:
            return False
        is_new = (key := objects.extent.tobytes()) not in self._seen_parses
        self._seen_parses.add(key)
        return is_new

    def _proposers_for(self, parse: Term) -> list[Proposer]:
        return [ObjectRules(self.canvas, parse, self._demos), MotifRules(self.canvas, parse, self._demos)]

    def _teams(self, proposers: list[Proposer]) -> list[list[Proposer]]:
        """A rule has to compete only with those of its team to be tried."""
        return [proposers]

    def _grow(self, stack: Stack, teams: list[list[Proposer]], breadth: Breadth, room: float) -> Iterator[Stack]:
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
        proposals = [table for one in self._cells for table in one.tables(demand)]
        floor = demand.floor
        for team in teams:
            demand.floor = max(floor, TEAM_SLACK * demand.floor)
            proposals += _shortlist([one for proposer in team for one in proposer.propose(demand)], stack.left, breadth)
        self._own_work += 0.1 + 0.1 * len(proposals)
        for proposal in proposals:
            if (grown := self._with(stack, proposal)) and grown.cost < stack.cost + room:
                yield grown
                for erasing in _erasings(proposal.rule) if grown.left else ():
                    if moved := self._with(grown, erasing):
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
