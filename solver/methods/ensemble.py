"""Give each method its turn on a task, and hold one vote."""

import time
from collections.abc import Sequence

from solver.arc.tasks import Task
from solver.methods import likelihood, mixing
from solver.methods.confidence import contenders, rank
from solver.methods.interface import Allowance, Assignment, Findings, Method, Watcher, Work
from solver.methods.repeats import repeated_demos
from solver.methods.voting import pool

KEPT_CANDIDATES = 100


def run_methods(methods: Sequence[Method], assignment: Assignment, watcher: Watcher) -> list[Findings]:
    """For each task, the pooled vote and all the work."""
    start, tasks = time.monotonic(), assignment.tasks
    found = [combine(task, [Findings(repeated_demos(task))]) for task in tasks]
    for turn, method in enumerate(methods):
        if turn and is_needless(assignment.allowance, found):
            break
        if allowance := allot(assignment.allowance, len(tasks), turn, len(methods), time.monotonic() - start):
            watcher.turn_of(method.name)
            earlier = assignment.earlier or found
            proposed = method.propose(assignment._replace(allowance=allowance, earlier=earlier), watcher)
            found = [combine(task, both) for task, *both in zip(tasks, found, proposed, strict=True)]
    return found


def is_needless(allowance: Allowance, found: Sequence[Findings]) -> bool:
    """Whether a further method is, after these findings on each task."""
    return allowance.may_settle and all(mixing.is_sure(one.candidates) for one in found)


def allot(whole: Allowance, tasks: int, turn: int, turns: int, spent: float) -> Allowance | None:
    """A method's part of the `whole` for so many tasks, after `spent` seconds. None if it is left out."""
    if whole.seconds is None or turns == 1:
        return whole
    left = whole.seconds - spent
    if turn + 1 < turns:
        return whole._replace(seconds=tasks * mixing.search_seconds(left / tasks))
    return whole._replace(seconds=left) if left >= tasks * mixing.NETWORK_LEAST_SECONDS else None


def combine(task: Task, findings: Sequence[Findings]) -> Findings:
    """One ranked vote from those of any methods and runs on the task, and all their work."""
    pooled = (contenders(pool(votes)) for votes in zip(*(one.candidates for one in findings), strict=True))
    kept = [judged + rest[: max(KEPT_CANDIDATES - len(judged), 0)] for judged, rest in pooled]
    work = Work._make(map(sum, zip(*(one.work for one in findings), strict=True)))
    given = (one.likelihoods for one in findings if any(one.likelihoods))
    likelihoods = tuple(map(likelihood.pooled, zip(*given, strict=True)))
    return Findings(rank(task, kept, likelihoods=likelihoods), work, likelihoods, max(one.reach for one in findings))
