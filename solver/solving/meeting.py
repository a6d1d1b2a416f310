"""Where the parts of a task's work meet, whichever workers did them and in whatever order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from solver.arc.tasks import Task
from solver.methods.ensemble import combine, is_needless
from solver.methods.interface import Allowance
from solver.solving.crew import Finished
from solver.solving.results import TaskResult
from solver.solving.schedule import Job


class Meeting:
    def __init__(self, jobs: Iterable[Job], cancel: Callable[[Job], None]) -> None:
        self._cancel = cancel
        self._jobs: dict[str, list[Job]] = defaultdict(list)
        self._parts: dict[str, list[TaskResult]] = defaultdict(list)
        for job in jobs:
            for task in job.tasks:
                self._jobs[task.id].append(job)

    def add(self, finished: Finished) -> list[tuple[str, TaskResult]]:
        """The result so far of each of its tasks, by id. A task whose other jobs may yet answer it has not failed."""
        job, arrived = finished.job, []
        for task, part in zip(job.tasks, finished.results, strict=True):
            parts, jobs = self._parts[task.id], self._jobs[task.id]
            parts.append(part)
            result = _joined(task, parts, jobs)
            if result.answered:
                self._tell_others(finished, result, [one for one in jobs if not one.is_over and len(one.tasks) == 1])
            partial = any(not one.is_over and not one.repeat for one in jobs)
            if result.answered or not partial:
                arrived.append((task.id, replace(result, partial=partial)))
            if all(one.is_over for one in jobs):
                del self._parts[task.id], self._jobs[task.id]
        return arrived

    def _tell_others(self, finished: Finished, result: TaskResult, others: Sequence[Job]) -> None:
        """A job that has yet to begin learns what was found, and one that can add nothing is called off."""
        found = [result.findings]
        needless = is_needless(Allowance(may_settle=finished.may_settle), found)
        settled = finished.may_settle and finished.job.is_over and not finished.job.repeat and result.settled
        for job in others:
            job.earlier = found
            if (needless and not job.has_begun) or (job.repeat and (needless or settled)):
                self._cancel(job)


def _joined(task: Task, parts: Sequence[TaskResult], jobs: Sequence[Job]) -> TaskResult:
    """An answer says which methods it lacks. A further run that fails leaves nothing missing."""
    faults = tuple(str(failure) for job in jobs for failure in job.failures)
    if not (answers := [part for part in parts if part.answered]):
        return replace(parts[-1], faults=faults)
    whole = answers[0] if len(answers) == 1 else TaskResult.of(combine(task, [part.findings for part in answers]))
    missing = (f"the {failure.stage} gave up: {failure}" for job in jobs if not job.repeat for failure in job.given_up)
    return replace(whole, faults=faults, error="; ".join(dict.fromkeys(missing)))
