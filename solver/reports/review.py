"""A submission set beside its tasks, their answers, and what the run record adds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from solver.arc.scoring import rank_of, wrong_cells
from solver.arc.submission import ATTEMPTS, FILLERS, Attempts, Candidate, Submission, best_attempts
from solver.arc.tasks import Grid, Solutions, Task
from solver.reports.outcomes import Outcome, judge, worst
from solver.solving.results import TaskResult


class Attempt(NamedTuple):
    grid: Grid | None  # None for one that is missing or no grid
    candidate: Candidate | None = None  # what the run record says of it
    is_filler: bool = False


class Question(NamedTuple):
    input: Grid
    attempts: list[Attempt]
    candidates: list[Candidate]  # empty without a record
    answer: Grid | None

    @property
    def given(self) -> dict[int, Grid]:
        """The grids that are judged, by their index among the attempts. A filler is one only if it is right."""
        return {
            index: grid
            for index, (grid, _, is_filler) in enumerate(self.attempts)
            if grid is not None and (not is_filler or (self.answer is not None and np.array_equal(grid, self.answer)))
        }

    @property
    def outcome(self) -> Outcome:
        return judge(list(self.given.values()), [one.grid for one in self.candidates], self.answer)

    @property
    def nearest(self) -> tuple[int, int] | None:
        """The fewest wrong cells of an attempt of the right size, and that attempt's index."""
        if (answer := self.answer) is None:
            return None
        fitting = [(index, grid) for index, grid in self.given.items() if grid.shape == answer.shape]
        return min(((wrong_cells(grid, answer), index) for index, grid in fitting), default=None)

    @property
    def rank(self) -> int | None:
        """Of the answer, among the attempts and then the other candidates."""
        ranked = [np.empty(0, np.uint8) if one.grid is None else one.grid for one in self.attempts]
        ranked += [one.grid for one in self.candidates[len(ranked) :]]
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
        questions.append(Question(grid, _attempts(task, given, candidates), candidates, answer))
    return Review(task, questions, result)


def _attempts(task: Task, given: Attempts, candidates: Sequence[Candidate]) -> list[Attempt]:
    """With no record, a grid of one cell beside a true attempt is no filler if the demos have such outputs."""
    could_be_meant = not candidates and given != best_attempts([]) and any(x.output.size == 1 for x in task.demos)
    attempts = []
    for index, key in enumerate(ATTEMPTS):
        grid = np.array(given[key], np.uint8) if key in given else None
        candidate = candidates[index] if index < len(candidates) else None
        attempts.append(Attempt(grid, candidate, not candidate and given.get(key) in FILLERS and not could_be_meant))
    return attempts


def pass_at(reviews: Sequence[Review], tasks: int) -> Mapping[int, float]:
    """k -> the score if k attempts counted, over so many tasks."""
    ranks = [[question.rank or np.inf for question in one.questions] for one in reviews]
    deepest = max([len(ATTEMPTS), *(len(question.candidates) for one in reviews for question in one.questions)])
    depths = [k for k in (1, 2, 3, 5, 10, 20, 50) if 1.5 * k <= deepest] + [deepest]
    return {k: sum(float(np.mean(np.less_equal(task, k))) for task in ranks) / tasks for k in depths}
