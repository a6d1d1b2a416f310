"""Test-time training: fine-tune a copy of a model on one task's demos, and vote on its answers."""

import copy
import hashlib
import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.submission import Candidate
from solver.arc.tasks import Grid, Task
from solver.grids.examples import Lessons
from solver.grids.views import SYMMETRIES, draw_views
from solver.grids.voting import vote
from solver.learning.feeding import feed
from solver.learning.loop import Learner, Pace, by_clock, by_steps
from solver.learning.precision import fast_dtype
from solver.learning.prediction import predict
from solver.models.interface import Model

FINAL_ROUNDS = 6  # of 8 views each, from the fully trained model
PREDICTION_SHARE = 0.15  # of a task's time, at most, for the final rounds
SNAPSHOTS_FROM = 0.3  # the progress from which the model in training votes too
STEPS_PER_SNAPSHOT = 25
SIZE_CHOICES = (0, 0, 1)  # which size rule each round takes, in turn, where several fit the demos


class Answer(NamedTuple):
    candidates: list[list[Candidate]]  # for each test input, best first
    steps: int


def solve_task(models: Sequence[Model], task: Task, seed: int, seconds: float | None, steps: int | None) -> Answer:
    """Train each model for `steps`, or for its share of `seconds`, and pool their votes. The models stay unchanged."""
    start = time.monotonic()
    ballots = [Ballot([], []) for _ in task.test_inputs]
    taken = 0
    for index, model in enumerate(models):
        run = Adaptation(model, task, (seed, _checksum(task), index), ballots)
        if seconds is None:
            run.for_steps(steps or 0)
        else:
            run.until(start + seconds * (index + 1) / len(models))
        taken += run.learner.steps
    return Answer([vote(*ballot) for ballot in ballots], taken)


class Ballot(NamedTuple):
    grids: list[Grid]
    weights: list[float]


class Adaptation:
    """One model learning one task. It adds its votes to `ballots`, one for each test input."""

    def __init__(self, base: Model, task: Task, seed: tuple[int, ...], ballots: list[Ballot]) -> None:
        model = copy.deepcopy(base)
        model.set_tasks([task.id], keep_known=False)
        lessons = Lessons(PairTable.from_groups([(task.id, task.demos)]), [task.id])
        self.learner = Learner(model, model.ttt_recipe(), fast_dtype(model.device))
        self._sampler = model.sampler(lessons.examples, self.learner.recipe)
        groups = [0] * len(task.test_inputs)
        self._questions = {choice: lessons.questions(task.test_inputs, groups, choice) for choice in set(SIZE_CHOICES)}
        self._seed, self._ballots, self._rounds = seed, ballots, 0
        self._rng = np.random.default_rng([*seed, 0])

    def for_steps(self, steps: int) -> None:
        self._train(by_steps(steps))
        for _ in range(FINAL_ROUNDS):
            self._vote(1.0)

    def until(self, deadline: float) -> None:
        start = time.monotonic()
        self._vote(0.0)  # an answer to fall back on, and the time that a round takes
        round_seconds = time.monotonic() - start
        reserve = max(min(FINAL_ROUNDS * round_seconds, PREDICTION_SHARE * (deadline - start)), 1.5 * round_seconds)
        self._train(by_clock(deadline - reserve))
        for index in range(FINAL_ROUNDS):
            if time.monotonic() + round_seconds > deadline and (index or not self.learner.steps):
                break
            self._vote(1.0)

    def _train(self, pace: Pace) -> None:
        device = self.learner.model.device
        with closing(feed(self._sampler, device, (*self._seed, 1), threads=int(device.type == "cuda"))) as batches:
            for step in self.learner.run(batches, pace):
                if step.progress >= SNAPSHOTS_FROM and self.learner.steps % STEPS_PER_SNAPSHOT == 0:
                    self._vote(step.progress)

    def _vote(self, progress: float) -> None:
        """One round: every test input under every symmetry."""
        questions = self._questions[SIZE_CHOICES[self._rounds % len(SIZE_CHOICES)]]
        self._rounds += 1
        rows = np.arange(len(self._ballots)).repeat(SYMMETRIES)
        answers = predict(self.learner.model, self.learner.dtype, questions, rows, draw_views(self._rng, len(rows)))
        for row, (grid, log_prob) in zip(rows, answers, strict=True):
            self._ballots[row].grids.append(grid)
            self._ballots[row].weights.append(vote_weight(log_prob, progress))


def vote_weight(log_prob: float, progress: float) -> float:
    """Confident views count for more, and so do views from late in training."""
    return (0.01 + progress) * (0.05 + math.exp(log_prob))


def _checksum(task: Task) -> int:
    """Of the grids alone, so that neither a task's id nor its place in a file changes its answer."""
    content = b"".join(bytes(grid.shape) + grid.tobytes() for grid in task.grids())
    return int.from_bytes(hashlib.sha256(content).digest()[:8])
