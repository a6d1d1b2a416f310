"""Test-time training: fine-tune copies of a model on one task's demos, and vote on their answers."""

import copy
import hashlib
import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import torch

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

LONGEST_RUN = 500  # steps; a longer run would wear away what was learnt offline, so a fresh one starts
SNAPSHOTS_FROM = 0.25  # the progress from which the model in training votes
STEPS_PER_SNAPSHOT = 16
FINAL_ROUNDS = 4  # of votes at the end of a run
FINAL_SHARE = 0.1  # of the time, at most, for those
MATURE_STEPS = 100  # votes from earlier in a run count for less
SIZE_CHOICES = (0, 0, 1)  # which size rule each round takes, in turn, where several fit the demos
KEPT_CANDIDATES = 100


class Answer(NamedTuple):
    candidates: list[list[Candidate]]  # for each test input, best first
    steps: int


def solve_task(models: Sequence[Model], task: Task, seed: int, seconds: float | None, steps: int | None) -> Answer:
    """Train each model for `steps`, or for its share of `seconds`, and pool their votes. The models stay unchanged."""
    start = time.monotonic()
    adaptation = Adaptation(task, seed)
    for index, model in enumerate(models):
        if seconds is None:
            adaptation.for_steps(model, steps or 0)
        else:
            adaptation.until(model, start + seconds * (index + 1) / len(models))
    return adaptation.answer()


class Adaptation:
    """The runs of test-time training on one task, and their votes."""

    def __init__(self, task: Task, seed: int) -> None:
        self._task_id = task.id
        self._lessons = Lessons(PairTable.from_groups([(task.id, task.demos)]), [task.id])
        inputs = task.test_inputs
        self._questions = [self._lessons.questions(inputs, [0] * len(inputs), choice) for choice in SIZE_CHOICES]
        self._rng = np.random.default_rng([seed, _checksum(task)])
        self._grids: list[list[Grid]] = [[] for _ in inputs]
        self._weights: list[list[float]] = [[] for _ in inputs]
        self._rounds = self._steps = 0

    def for_steps(self, base: Model, steps: int) -> None:
        runs = max(math.ceil(steps / LONGEST_RUN), 1)
        for run in range(runs):
            learner = self._start(base)
            self._train(learner, by_steps((steps + run) // runs))
            for _ in range(FINAL_ROUNDS):
                self._vote(learner)

    def until(self, base: Model, deadline: float) -> None:
        learner = self._start(base)
        start = time.monotonic()
        self._vote(learner)  # an answer to fall back on, and the time that a round takes
        round_seconds = time.monotonic() - start
        reserve = max(min(FINAL_ROUNDS * round_seconds, FINAL_SHARE * (deadline - start)), round_seconds)
        while True:
            self._train(learner, _whichever_is_further(by_steps(LONGEST_RUN), by_clock(deadline - reserve)))
            for index in range(FINAL_ROUNDS if learner.steps else 0):
                if index == 0 or time.monotonic() + round_seconds < deadline:
                    self._vote(learner)
            if learner.steps < LONGEST_RUN:
                return
            learner = self._start(base)

    def answer(self) -> Answer:
        ballots = zip(self._grids, self._weights, strict=True)
        return Answer([vote(grids, weights)[:KEPT_CANDIDATES] for grids, weights in ballots], self._steps)

    def _start(self, base: Model) -> Learner:
        model = copy.deepcopy(base)
        model.set_tasks([self._task_id], keep_known=False)
        return Learner(model, model.ttt_recipe(), fast_dtype(model.device))

    def _train(self, learner: Learner, pace: Pace) -> None:
        seed, device = int(self._rng.integers(2**63)), learner.model.device
        torch.manual_seed(seed)  # for dropout
        sampler = learner.model.sampler(self._lessons.examples, learner.recipe)
        with closing(feed(sampler, device, [seed], threads=int(device.type == "cuda"))) as batches:
            for step in learner.run(batches, pace):
                if step.progress >= SNAPSHOTS_FROM and learner.steps % STEPS_PER_SNAPSHOT == 0:
                    self._vote(learner)
        self._steps += learner.steps

    def _vote(self, learner: Learner) -> None:
        """One round: every test input under every symmetry."""
        questions = self._questions[self._rounds % len(self._questions)]
        self._rounds += 1
        rows = np.arange(len(self._grids)).repeat(SYMMETRIES)
        answers = predict(learner.model, learner.dtype, questions, rows, draw_views(self._rng, len(rows)))
        maturity = min((learner.steps + 0.1) / MATURE_STEPS, 1)
        for row, (grid, log_prob) in zip(rows, answers, strict=True):
            self._grids[row].append(grid)
            self._weights[row].append(maturity * (0.05 + math.exp(log_prob)))


def _whichever_is_further(first: Pace, second: Pace) -> Pace:
    return lambda steps: max(first(steps), second(steps))


def _checksum(task: Task) -> int:
    """Of the grids alone, so that neither a task's id nor its place in a file changes its answer."""
    content = b"".join(bytes(grid.shape) + grid.tobytes() for grid in task.grids())
    return int.from_bytes(hashlib.sha256(content).digest()[:8])
