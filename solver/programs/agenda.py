"""The jobs of a search, cheapest first, and the programs that they have found."""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from statistics import fmean
from typing import Any, NamedTuple

from solver.arc.tasks import Grid, Task
from solver.grids.traits import Expectations
from solver.programs.program import Program

MAX_BITS, MARGIN_BITS = 150.0, 6.0  # of a program; and by how many it may be longer than the best so far
MAX_BYTES = 400 << 20  # of the values that are kept
BROKEN_TRAIT_BITS = 7.0  # for each trait of all the demos that an answer lacks
KEPT_SOLUTIONS = 8
HEAD_START = 600.0  # of the basic language, in work: by then it has found nearly all that it will

type Job = Callable[..., Iterator[float]]  # yields the work that it has done since it last did


class Lane(IntEnum):
    EXPANDING, STACKING, EXTENDING = range(3)


class Solution(NamedTuple):
    program: Program
    answers: Sequence[Grid]
    bits: float  # the program's cost, and more if it leaves cells wrong in the demos or its answers are unlike theirs
    fits: bool


class Agenda:
    def __init__(self, task: Task, shares: Sequence[float], on_solution: Callable[[Solution], None] | None) -> None:
        """The lanes get the work in these shares, the last one only after HEAD_START."""
        self._starts = 0.0, 0.0, HEAD_START / sum(shares[:-1])
        self._shares, self._on_solution, self._order = shares, on_solution, itertools.count()
        self._expectations, self._questions = Expectations(task.demos), task.test_inputs
        self._oddities: dict[Any, float] = {}
        self._queues: list[list[Any]] = [[] for _ in Lane]
        self._running: list[Iterator[float] | None] = [None for _ in Lane]
        self._solutions: dict[Any, Solution] = {}
        self.spent = [0.0 for _ in Lane]
        self.best, self.best_at = MAX_BITS, 0.0  # the bits of the best solution, and the work by then
        self.free_bytes = MAX_BYTES

    @property
    def is_empty(self) -> bool:
        return not any(self._queues) and not any(self._running)

    @property
    def limit(self) -> float:
        """On the cost of a program that is worth finding."""
        return min(self.best + MARGIN_BITS, MAX_BITS)

    def push(self, lane: Lane, rank: float, job: Job, *arguments: Any) -> None:
        heapq.heappush(self._queues[lane], (rank, next(self._order), job, arguments))

    def drop_jobs(self) -> None:
        self._queues, self._running = [[] for _ in Lane], [None for _ in Lane]

    def advance(self) -> None:
        ready = (lane for lane in Lane if self._running[lane] or self._queues[lane])
        lane = min(ready, key=lambda lane: self.spent[lane] / self._shares[lane] + self._starts[lane])
        if (running := self._running[lane]) is None:
            _, _, job, arguments = heapq.heappop(self._queues[lane])
            running = self._running[lane] = job(*arguments)
        if (work := next(running, None)) is None:
            self._running[lane] = None
        self.spent[lane] += work or 0.01

    def record(self, solution: Solution) -> None:
        key = tuple((grid.shape, grid.tobytes()) for grid in solution.answers)
        if key not in self._oddities:
            broken = map(self._expectations.broken, self._questions, solution.answers)
            self._oddities = dict(list(self._oddities.items())[-200:]) | {key: fmean(map(len, broken))}
        solution = solution._replace(bits=solution.bits + BROKEN_TRAIT_BITS * self._oddities[key])
        if self._on_solution:
            self._on_solution(solution)
        if solution.bits < self.best:
            self.best, self.best_at = solution.bits, sum(self.spent)
        if key not in self._solutions or solution.bits < self._solutions[key].bits:
            self._solutions[key] = solution
            if len(self._solutions) > KEPT_SOLUTIONS:
                del self._solutions[max(self._solutions, key=lambda key: self._solutions[key].bits)]

    def solutions(self) -> list[Solution]:
        """The cheapest for each different set of answers, cheapest first."""
        return sorted(self._solutions.values(), key=lambda solution: solution.bits)
