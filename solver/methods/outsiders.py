"""Other solvers' attempts as votes. Each solver is trusted as far as it can be checked without the answers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from solver.arc.submission import ATTEMPTS, Attempts, Candidate, Origin, Submission
from solver.arc.tasks import COLOURS, MAX_SIDE, Grid, Task
from solver.methods.oddity import oddity
from solver.methods.voting import GridKey, grid_key

PRIOR_TRUST, PRIOR_TESTS = 0.5, 2.0  # in a solver whose grids are like the demos; how many tests that is worth
SECOND_ATTEMPT, LEAST_TRUST = 0.35, 0.001  # the former as a share of the trust in the first
LIKELY = 0.7  # to differ from a less likely attempt is no fault: it may be just what a good solver is for
NEAR_CELLS, PRIOR_DUELS = 5, 4.0  # by which near-copies differ at most; how many wins each solver starts with

type Ranked = Sequence[Sequence[Candidate]]  # for each test input


class _Attempt(NamedTuple):
    grid: Grid
    oddity: int  # the traits of all the demos that it lacks
    is_placeholder: bool  # what a solver writes where it has no answer, which says nothing of its other attempts


class Outsiders:
    def __init__(self, tasks: Sequence[Task], submissions: Mapping[str, Submission]) -> None:
        """By the names of their origins."""
        self.trusts = dict.fromkeys(submissions, PRIOR_TRUST)
        self._attempts: dict[str, list[dict[str, list[_Attempt]]]] = {}  # by task, test input and solver
        self._duels: Counter[tuple[str, bool]] = Counter()  # by solver, and whether it held its own
        for task in tasks:
            if given := {name: tests for name, submission in submissions.items() if (tests := submission.get(task.id))}:
                self._attempts[task.id] = [
                    {name: _read(task, test, tests[test]) for name, tests in given.items() if tests[test:]}
                    for test in range(len(task.test_inputs))
                ]
                self._duels.update(duel for test in self._attempts[task.id] for duel in _duels(task, test))

    def check(self, own: Mapping[str, Ranked]) -> None:
        """Trust each solver by how often it gives the grids that are likely without it: by task id, our `own`."""
        for name in self.trusts:
            tried = like = 0
            agreed = checked = 0.0
            for task_id, tests in self._attempts.items():
                for test, by_solver in enumerate(tests):
                    if not (meant := [one for one in by_solver.get(name, ()) if not one.is_placeholder]):
                        continue
                    likely = _likely(own[task_id][test] if task_id in own else [], by_solver, name)
                    tried, like = tried + 1, like + (not meant[0].oddity)
                    agreed += sum(likely.get(grid_key(one.grid), 0.0) for one in meant)
                    checked += sum(likely.values())
            held = self._duels[name, True] + PRIOR_DUELS
            prior = PRIOR_TRUST * (like + 1) / (tried + 1) * held / (held + self._duels[name, False])
            self.trusts[name] = round((agreed + PRIOR_TESTS * prior) / (checked + PRIOR_TESTS), 3)

    def votes(self, task: Task) -> list[list[Candidate]]:
        """For each test input. A grid that several give appears once for each."""
        return [
            [
                Candidate(attempt.grid, 0, (Origin(name, self._weight(name, place, attempt)),))
                for name, attempts in by_solver.items()
                for place, attempt in enumerate(attempts)
            ]
            for by_solver in self._attempts.get(task.id, [{}] * len(task.test_inputs))
        ]

    def _weight(self, name: str, place: int, attempt: _Attempt) -> float:
        return max(self.trusts[name] * SECOND_ATTEMPT**place * (not attempt.is_placeholder), LEAST_TRUST)


def _read(task: Task, test: int, attempts: Attempts) -> list[_Attempt]:
    """Those that differ and are within ARC's limits, with placeholders last."""
    grids = (np.array(attempts[key], np.uint8) for key in ATTEMPTS if key in attempts)
    found = []
    for grid in {grid_key(grid): grid for grid in grids if max(grid.shape) <= MAX_SIDE}.values():
        lacking, is_trivial = oddity(task, test, grid), not np.ptp(grid) or np.array_equal(grid, task.test_inputs[test])
        found.append(_Attempt(grid, lacking, lacking > 0 and is_trivial))
    return sorted(found, key=lambda attempt: attempt.is_placeholder)


def _duels(task: Task, by_solver: Mapping[str, list[_Attempt]]) -> Iterator[tuple[str, bool]]:
    """Of two first attempts that differ in a few cells, the one that is less like the demos is usually the wrong one.

    Two that are equal both hold their own.
    """
    firsts = [(name, attempts[0]) for name, attempts in by_solver.items() if attempts]
    for (name, one), (other_name, other) in combinations(firsts, 2):
        if one.is_placeholder or other.is_placeholder or one.grid.shape != other.grid.shape:
            continue
        if not (differing := np.count_nonzero(one.grid != other.grid)):
            yield from ((name, True), (other_name, True))
        elif differing <= NEAR_CELLS:
            seen = set().union(*(_patches(demo.output) for demo in task.demos))
            own, theirs = ((attempt.oddity, len(_patches(attempt.grid) - seen)) for attempt in (one, other))
            if own != theirs:
                yield from ((name, own < theirs), (other_name, theirs < own))


def _patches(grid: Grid) -> set[int]:
    """Each 3x3 neighbourhood as a number, with a further colour beyond the edge."""
    padded = np.full(np.add(grid.shape, 2), COLOURS)
    padded[1:-1, 1:-1] = grid
    rows = padded[:, :-2] << 8 | padded[:, 1:-1] << 4 | padded[:, 2:]
    return set((rows[:-2] << 24 | rows[1:-1] << 12 | rows[2:]).ravel().tolist())


def _likely(own: Sequence[Candidate], by_solver: Mapping[str, list[_Attempt]], without: str) -> dict[GridKey, float]:
    """A grid on which two more solvers agree counts as right; else our first attempt does, by its confidence."""
    firsts = (attempts[0] for name, attempts in by_solver.items() if name != without and attempts)
    for key, count in Counter(grid_key(one.grid) for one in firsts if not one.is_placeholder).most_common(1):
        if count > 1:
            return {key: 1.0}
    return {grid_key(one.grid): chance for one in own[:1] if (chance := one.confidence or 0.0) >= LIKELY}
