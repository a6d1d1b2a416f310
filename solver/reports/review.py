"""A submission set beside its tasks, their answers, and what the run record adds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solver.arc.scoring import rank_of
from solver.arc.submission import ATTEMPTS, Attempts, Candidate, Submission, best_attempts
from solver.arc.tasks import Grid, Solutions, Task
from solver.reports.outcomes import Outcome, judge, worst
from solver.solving.record import read_record, record_path
from solver.solving.results import TaskResult


class Question(NamedTuple):
    input: Grid
    attempts: list[Grid | None]  # None for one that is missing or no grid
    candidates: list[Candidate]  # empty without a record
    answer: Grid | None

    @property
    def given(self) -> list[Grid]:
        return [grid for grid in self.attempts if grid is not None]

    @property
    def outcome(self) -> Outcome:
        return judge(self.given, [grid for grid, _ in self.candidates], self.answer)

    @property
    def rank(self) -> int | None:
        """Of the answer, among the attempts and then the other candidates."""
        ranked = [np.empty(0, np.uint8) if grid is None else grid for grid in self.attempts]
        ranked += [grid for grid, _ in self.candidates[len(ranked) :]]
        return None if self.answer is None else rank_of(self.answer, ranked)


class Review(NamedTuple):
    task: Task
    questions: list[Question]
    result: TaskResult | None

    @property
    def outcome(self) -> Outcome:
        return worst([question.outcome for question in self.questions])


def review(task: Task, submission: Submission, solutions: Solutions, result: TaskResult | None) -> Review:
    tests, answers = submission.get(task.id, []), solutions.get(task.id)
    questions = []
    for index, grid in enumerate(task.test_inputs):
        given = tests[index] if index < len(tests) else {}
        candidates, answer = result.candidates[index] if result else [], answers[index] if answers else None
        attempts = [np.array(given[key], np.uint8) if key in given else None for key in ATTEMPTS]
        is_filler = given == best_attempts([]) and not candidates and not (answer is not None and _is_filler(answer))
        questions.append(Question(grid, [None] * len(ATTEMPTS) if is_filler else attempts, candidates, answer))
    return Review(task, questions, result)


def _is_filler(grid: Grid) -> bool:
    return grid.tolist() in best_attempts([]).values()


def recorded_results(path: Path, submission: Submission, tasks: Sequence[Task]) -> dict[str, TaskResult]:
    """For each task, the latest result in the record beside `path` that gives the submission's very attempts."""
    by_digest: dict[str, list[Task]] = {}
    for task in tasks:
        by_digest.setdefault(task.digest(), []).append(task)
    return {
        task.id: entry.result
        for entry in read_record(record_path(path))
        for task in by_digest.get(entry.task_digest, [])
        if explains(entry.result, submission.get(task.id))
    }


def explains(result: TaskResult, attempts: list[Attempts] | None) -> bool:
    return list(map(best_attempts, result.candidates)) == attempts


def pass_at(reviews: Sequence[Review], tasks: int) -> Mapping[int, float]:
    """k -> the score if k attempts counted, over so many tasks."""
    ranks = [[question.rank or np.inf for question in one.questions] for one in reviews]
    deepest = max([len(ATTEMPTS), *(len(question.candidates) for one in reviews for question in one.questions)])
    depths = [k for k in (1, 2, 3, 5, 10, 20, 50) if 1.5 * k <= deepest] + [deepest]
    return {k: sum(float(np.mean(np.less_equal(task, k))) for task in ranks) / tasks for k in depths}
