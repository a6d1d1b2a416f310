"""Give each method its turn on a task, and hold one vote."""

import time
from collections.abc import Sequence

from solver.methods import mixing
from solver.methods.interface import Allowance, Assignment, Findings, Method, Watcher, Work
from solver.methods.repeats import repeated_demos
from solver.methods.voting import pool

KEPT_CANDIDATES = 100


def run_methods(methods: Sequence[Method], assignment: Assignment, watcher: Watcher) -> list[Findings]:
    """For each task, the pooled vote and all the work."""
    start, tasks = time.monotonic(), assignment.tasks
    found = [Findings(repeated_demos(task)) for task in tasks]
    for turn, method in enumerate(methods):
        if allowance := allot(assignment.allowance, len(tasks), turn, len(methods), time.monotonic() - start):
            watcher.turn_of(method.name)
            proposed = method.propose(assignment._replace(allowance=allowance, earlier=found), watcher)
            found = [_merged(*both) for both in zip(found, proposed, strict=True)]
    return [Findings([test[:KEPT_CANDIDATES] for test in candidates], work) for candidates, work in found]


def allot(whole: Allowance, tasks: int, turn: int, turns: int, spent: float) -> Allowance | None:
    """A method's part of the `whole` for so many tasks, after `spent` seconds. None if it is left out."""
    if whole.seconds is None or turns == 1:
        return whole
    left = whole.seconds - spent
    if turn + 1 < turns:
        return whole._replace(seconds=tasks * mixing.search_seconds(left / tasks))
    return whole._replace(seconds=left) if left >= tasks * mixing.NETWORK_LEAST_SECONDS else None


def _merged(one: Findings, other: Findings) -> Findings:
    candidates = [pool(votes) for votes in zip(one.candidates, other.candidates, strict=True)]
    return Findings(candidates, Work._make(map(sum, zip(one.work, other.work, strict=True))))
