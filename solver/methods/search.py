"""Program search as a method. The search itself is `solver.programs`."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from solver.arc.submission import Candidate, Origin
from solver.arc.tasks import Task
from solver.methods import mixing
from solver.methods.interface import (
    Allowance,
    Assignment,
    Findings,
    Forecast,
    Forecaster,
    Method,
    MethodConfig,
    Reach,
    Timings,
    Watcher,
    Work,
)
from solver.methods.voting import SEARCH, GridKey, grid_key, pool
from solver.programs import REVISION

if TYPE_CHECKING:  # the parent imports no numba
    from solver.programs.search import Search, Solution


@dataclass(frozen=True)
class SearchConfig(MethodConfig):
    name = SEARCH
    shortest_seconds = 0.1

    def description(self) -> dict[str, Any]:
        return {"revision": REVISION}

    @contextmanager
    def open(self, device: str, threads: int) -> Iterator[Method]:
        from solver.programs.search import Search
        from solver.programs.warming import warm_up

        warm_up()
        yield SearchMethod(Search)

    def forecaster(self, timings: Timings, on_gpu: bool) -> Forecaster:
        """As if no search finishes early."""
        [probes] = timings
        rate = sum(work.search_seconds for _, work in probes) / max(sum(work.search_work for _, work in probes), 1)

        def forecast(tasks: Sequence[Task], allowance: Allowance) -> Forecast:
            seconds = rate * _quota(allowance) if allowance.seconds is None else allowance.seconds
            return Forecast(seconds, search_seconds=seconds)

        return forecast


class SearchMethod(Method):
    name = SEARCH

    def __init__(self, new_search: Callable[[Task], "Search"]) -> None:
        self._new_search = new_search

    def propose(self, assignment: Assignment, watcher: Watcher) -> list[Findings]:
        """One task after another. Time that one leaves goes to the rest."""
        tasks, allowance, found = assignment.tasks, assignment.allowance, []
        end = time.monotonic() + (math.inf if allowance.seconds is None else allowance.seconds)
        for index, task in enumerate(tasks):
            seconds, quota = (end - time.monotonic()) / (len(tasks) - index), _quota(allowance) / len(tasks)
            if assignment.reached and _would_repeat(assignment.reached[index], seconds, quota):
                found.append(Findings([[] for _ in task.test_inputs]))
            else:
                found.append(self._search(task, seconds, quota, watcher))
        return found

    def _search(self, task: Task, seconds: float, quota: float, watcher: Watcher) -> Findings:
        """A timed search takes one slice even if it is then late."""
        start, search = time.monotonic(), self._new_search(task)
        while search.work < quota and not search.finished:
            search.step()
            watcher.beat()
            if time.monotonic() - start >= seconds:
                break
        solutions = search.solutions()
        watcher.searched(solutions)
        candidates = [_candidates(test, solutions) for test in range(len(task.test_inputs))]
        taken, work = time.monotonic() - start, float(search.work)
        reach = Reach(REVISION, bool(search.finished), work, taken)
        return Findings(candidates, Work(seconds=taken, search_seconds=taken, search_work=work), reach=reach)


def _would_repeat(reach: Reach, seconds: float, quota: float) -> bool:
    too_short = seconds < mixing.SEARCH_AGAIN * reach.seconds or quota < mixing.SEARCH_AGAIN * reach.work
    return reach.revision == REVISION and (reach.ended or too_short)


def _quota(allowance: Allowance) -> float:
    return math.inf if allowance.steps is None else allowance.steps * mixing.WORK_PER_STEP


def best_by_grid(solutions: Sequence["Solution"], test: int) -> dict[GridKey, "Solution"]:
    """The first of `solutions` that gives each grid for this test input."""
    return {grid_key(grid): one for one in reversed(solutions) if (grid := one.answers[test]) is not None}


def _candidates(test: int, solutions: Sequence["Solution"]) -> list[Candidate]:
    found = [
        Candidate(grid, 1, (Origin(SEARCH, 1, tuple(one.program.describe()), bool(one.fits), float(one.bits)),))
        for one in reversed(best_by_grid(solutions, test).values())
        if (grid := one.answers[test]) is not None
    ]
    return pool([found])
