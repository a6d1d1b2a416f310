"""The ARC Prize score."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from solver.arc.errors import InputError
from solver.arc.submission import ATTEMPTS, Attempts, Submission
from solver.arc.tasks import BadTask, Grid, Solutions, Task


@dataclass(frozen=True)
class Score:
    score: float  # pass@2, from 0 to 1
    pass_at_1: float
    tasks: int  # every task of the solutions
    missing: int  # those among them that the submission lacks
    per_task: dict[str, float]  # the share of each task's test inputs that either attempt gets right

    def __str__(self) -> str:
        text = (
            f"pass@2 {self.score:.2%} ({sum(self.per_task.values()):.4g} of {self.tasks} tasks), "
            f"pass@1 {self.pass_at_1:.2%}"
        )
        return f"{text}; {self.missing} of the tasks are missing and count as 0" if self.missing else text


def score(submission: Submission, solutions: Solutions) -> Score:
    """The mean over all tasks of `solutions` of the share of a task's test inputs solved. What is missing scores 0."""
    if not solutions:
        raise InputError("there are no solutions to score against")

    def shares(keys: tuple[str, ...]) -> dict[str, float]:
        return {task_id: _share(submission.get(task_id, []), answers, keys) for task_id, answers in solutions.items()}

    per_task = shares(ATTEMPTS)
    return Score(
        score=fmean(per_task.values()),
        pass_at_1=fmean(shares(ATTEMPTS[:1]).values()),
        tasks=len(solutions),
        missing=len(solutions.keys() - submission.keys()),
        per_task=per_task,
    )


def _share(tests: list[Attempts], answers: list[Grid], keys: tuple[str, ...]) -> float:
    pairs = zip(tests, answers, strict=False)
    return sum(any(test.get(key) == np.asarray(answer).tolist() for key in keys) for test, answer in pairs) / len(
        answers
    )


def rank_of(answer: Grid, grids: Sequence[Grid]) -> int | None:
    """Its place among them, from 1."""
    return next((place for place, grid in enumerate(grids, 1) if np.array_equal(grid, answer)), None)


def wrong_cells(grid: Grid, answer: Grid) -> int:
    """Of two grids of one size."""
    return int((grid != answer).sum())


def mismatches(submission: Submission, solutions: Solutions) -> list[str]:
    """Signs that the two were not made for the same tasks. Refuses them if they share none."""
    extra = [task_id for task_id in submission if task_id not in solutions]
    if submission and len(extra) == len(submission):
        raise InputError(
            f"the submission and the solutions do not belong together: none of its {len(submission)} tasks, such as "
            f"{extra[0]}, is among their {len(solutions)}, such as {next(iter(solutions))}"
        )
    shared = (task_id for task_id, tests in submission.items() if tests and task_id in solutions)
    found = {
        "are not in the solutions, and are ignored": extra,
        "have another number of test inputs than of answers": [
            task_id for task_id in shared if len(submission[task_id]) != len(solutions[task_id])
        ],
    }
    return [f"these tasks of the submission {what}: {', '.join(ids)}" for what, ids in found.items() if ids]


def solutions_for(tasks: Sequence[Task | BadTask], solutions: Solutions, source: str) -> Solutions:
    """The solutions of exactly these tasks. `source` names where they came from."""
    for task in tasks:
        if isinstance(task, Task) and len(solutions.get(task.id, [])) != len(task.test_inputs):
            raise InputError(
                f"{source}, task {task.id}: has {len(solutions.get(task.id, []))} answers "
                f"for {len(task.test_inputs)} test inputs; do these solutions belong to these tasks?"
            )
    return {task.id: solutions[task.id] for task in tasks if task.id in solutions}
