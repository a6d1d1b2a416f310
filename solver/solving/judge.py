"""Put each of a run's results to one vote with the recorded ones that it adds to, and with other solvers' attempts."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from solver.arc.submission import Candidate
from solver.arc.tasks import Task
from solver.methods.ensemble import combine
from solver.methods.interface import Findings
from solver.methods.outsiders import Outsiders
from solver.methods.voting import OWN, grid_key, only
from solver.solving.members import Member
from solver.solving.results import Run, TaskResult


class Judge:
    """It keeps `run.results` up to date."""

    def __init__(self, tasks: Sequence[Task], run: Run, members: Sequence[Member], adds: bool) -> None:
        """Unless it `adds`, what earlier runs took from other solvers is dropped; what `members` gave always is."""
        self._tasks, self._run, self._adds = {task.id: task for task in tasks}, run, adds
        self._outsiders = Outsiders(tasks, {member.name: member.submission for member in members})
        self._own = {task.id: self._without_outsiders(task, run.results[task.id]) for task in tasks}
        self._recorded = {task_id: result for task_id, result in self._own.items() if adds and result.reused}
        self.round = max((result.round + 1 for result in self._recorded.values()), default=0)

    def take(self, task_id: str, result: TaskResult) -> None:
        """It replaces any earlier result of this run for the task."""
        task = self._tasks[task_id]
        if task_id in self._recorded:
            result = _added(task, self._recorded[task_id], result)
        self._own[task_id] = replace(result, round=self.round)
        self._run.results[task_id] = self._judged(task)

    def review(self, deadline: float = math.inf) -> list[str]:
        """Judge every task with the trust that the results so far give. Returns the ids of those that changed."""
        self._outsiders.check({task_id: result.candidates for task_id, result in self._own.items()})
        self._run.trusts, changed = dict(self._outsiders.trusts), []
        for task in self._tasks.values():
            if time.monotonic() >= deadline:
                break
            former = self._run.results[task.id]
            wanted = _outside(self._own[task.id].candidates) | _outside(self._outsiders.votes(task))
            if wanted != _outside(former.candidates) or (self._adds and former.lacks_confidence):
                self._run.results[task.id] = self._judged(task)
                changed.append(task.id)
        return changed

    def _judged(self, task: Task) -> TaskResult:
        own, votes = self._own[task.id], self._outsiders.votes(task)
        return _ranked(task, own, own.candidates, votes) if any(votes) else own

    def _without_outsiders(self, task: Task, result: TaskResult) -> TaskResult:
        methods = {origin.method for test in result.candidates for one in test for origin in one.origins}
        kept = methods - self._outsiders.trusts.keys() if self._adds else methods & {*OWN}
        if kept == methods and not (self._adds and result.lacks_confidence):
            return result
        return _ranked(task, result, [only(test, kept) for test in result.candidates])


def _outside(tests: Sequence[Sequence[Candidate]]) -> set[object]:
    """All that other solvers say in these votes."""
    origins = ((test, one, origin) for test, ranked in enumerate(tests) for one in ranked for origin in one.origins)
    return {(test, grid_key(one.grid), origin) for test, one, origin in origins if origin.method not in OWN}


def _ranked(task: Task, result: TaskResult, own: list[list[Candidate]], *others: list[list[Candidate]]) -> TaskResult:
    findings = [result.findings._replace(candidates=own), *map(Findings, others)]
    return replace(result, candidates=combine(task, findings).candidates)


def _added(task: Task, former: TaskResult, result: TaskResult) -> TaskResult:
    """A failure takes nothing away."""
    found = combine(task, [former.findings, result.findings])
    status = max(result.status, former.status, key=lambda status: status.rank)
    faults = (*former.faults, *result.faults, *([result.error] if result.error and not result.faults else []))
    return TaskResult.of(found, status, error=former.error and result.error, faults=faults)
