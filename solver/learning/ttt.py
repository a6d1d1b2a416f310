"""Test-time training: fine-tune on a task's demos, and vote on the answers."""

import hashlib
import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from solver.arc.errors import InputError
from solver.arc.submission import Candidate
from solver.arc.tasks import MAX_SIDE, Grid, Pair, Task
from solver.grids.course import Course
from solver.grids.voting import vote
from solver.learning.feeding import feed
from solver.learning.loop import Pace, by_clock, by_steps
from solver.learning.prediction import predict
from solver.learning.student import Student
from solver.models.interface import Stream

SNAPSHOTS_FROM = 0.25  # the progress from which the model in training votes
FINAL_SHARE = 0.1  # of the time, at most, for the votes at the end of a run
MATURE_STEPS = 100  # votes from earlier in a run count for less, unless the recipe gives a length for that
KEPT_CANDIDATES = 100


class Answer(NamedTuple):
    candidates: list[list[list[Candidate]]]  # for each task and test input, best first
    steps: int


def solve_tasks(
    students: Sequence[Student],
    tasks: Sequence[Task],
    seed: int,
    seconds: float | None = None,
    steps: int | None = None,
    whole_recipes: bool = False,
) -> Answer:
    """Train each student on all of `tasks` together, for `steps` or its share of `seconds`, and pool their votes.

    With `whole_recipes`, a student whose recipe has a length of its own runs that instead.
    """
    adaptation, carried = Adaptation(tasks, seed), 0.0
    for student in students:
        if whole_recipes and (length := adaptation.length(student)):
            adaptation.for_steps(student, length)
        elif seconds is None:
            adaptation.for_steps(student, steps or 0)
        else:
            deadline = time.monotonic() + seconds / len(students) + carried
            adaptation.until(student, deadline)
            carried = deadline - time.monotonic()
    return adaptation.answer()


def warm_up(student: Student) -> None:
    """Compile or load every kernel, so that no task pays for that."""
    grid = np.eye(1, min(student.method.config.max_side, MAX_SIDE), dtype=np.uint8)  # thin, so cheap at any scale
    adaptation = Adaptation([Task("warm-up", (Pair(grid, grid),), (grid,))], seed=0)
    run = _Run(adaptation, student)
    run.vote(range(1))
    run.learner.warm_up(run.sampler)
    vote([grid], [1.0])


class Adaptation:
    """The runs on one task, or on several jointly, and their votes."""

    def __init__(self, tasks: Sequence[Task], seed: int) -> None:
        self.tasks = tasks
        self.rng = np.random.default_rng([seed, _checksum(tasks)])
        self.ballots: list[tuple[list[Grid], list[float]]] = [([], []) for task in tasks for _ in task.test_inputs]
        self.rounds = self.steps = 0

    def length(self, student: Student) -> int | None:
        _, recipe, tactics = student.method
        return recipe.length(tactics.variants * sum(len(task.demos) for task in self.tasks))

    def for_steps(self, student: Student, steps: int) -> None:
        longest = student.method.tactics.longest_run * len(self.tasks)
        runs = max(math.ceil(steps / longest), 1) if longest else 1
        for index in range(runs):
            run = _Run(self, student)
            run.train(by_steps((steps + index) // runs))
            for views in run.final_rounds:
                run.vote(views)

    def until(self, student: Student, deadline: float) -> None:
        """Steps and views shrink to fit. The time that a whole run leaves over goes to a fresh one."""
        limits = self.length(student), student.method.tactics.longest_run * len(self.tasks)
        longest = min(filter(None, limits), default=2**62)
        run = _Run(self, student)
        start = time.monotonic()
        run.vote(run.final_rounds[0])  # an answer to fall back on, and the time that a round takes
        round_seconds = time.monotonic() - start
        reserve = max(min(len(run.final_rounds) * round_seconds, FINAL_SHARE * (deadline - start)), round_seconds)
        while True:
            run.train(_whichever_is_further(by_steps(longest), by_clock(deadline - reserve)))
            for index, views in enumerate(run.final_rounds if run.learner.steps else []):
                if index and time.monotonic() + round_seconds > deadline:
                    break
                run.vote(views)
            if run.learner.steps < longest:
                return
            run = _Run(self, student)

    def answer(self) -> Answer:
        ranked = (vote(grids, weights)[:KEPT_CANDIDATES] for grids, weights in self.ballots)
        return Answer([[next(ranked) for _ in task.test_inputs] for task in self.tasks], self.steps)


class _Run:
    """One student's training from its offline weights."""

    def __init__(self, adaptation: Adaptation, student: Student) -> None:
        config, recipe, tactics = student.method
        if (side := max(max(grid.shape) for task in adaptation.tasks for grid in task.grids())) > config.max_side:
            raise InputError(f"a grid has a side of {side}, and this model's canvas holds at most {config.max_side}")
        self._adaptation = adaptation
        self._course = Course(adaptation.tasks, tactics.variants, adaptation.rng)
        seed = int(adaptation.rng.integers(2**63))
        self.learner = student.begin(self._course.task_ids, seed)
        stream = Stream(seed, few_shapes=self.learner.backward.few_shapes)
        self.sampler = student.model.sampler(self._course.examples, recipe, stream)
        self._snapshot_steps = tactics.snapshot_steps * len(adaptation.tasks)
        self._mature_steps = adaptation.length(student) or MATURE_STEPS * len(adaptation.tasks)
        self._round_views = tactics.round_views
        views = range(tactics.views)
        self.final_rounds = [views[first : first + tactics.round_views] for first in views[:: tactics.round_views]]

    def train(self, pace: Pace) -> None:
        learner, device = self.learner, self.learner.model.device
        with closing(feed(self.sampler, device, threads=int(device.type == "cuda"))) as draws:
            for step in learner.run(draws, pace):
                if (
                    self._snapshot_steps
                    and step.progress >= SNAPSHOTS_FROM
                    and not learner.steps % self._snapshot_steps
                ):
                    first = self._adaptation.rounds * self._round_views
                    self.vote(range(first, first + self._round_views))
        self._adaptation.steps += learner.steps

    def vote(self, views: range) -> None:
        """One round: these views of every test input."""
        adaptation, learner = self._adaptation, self.learner
        questions, rows = self._course.ask(adaptation.rounds, views)
        adaptation.rounds += 1
        maturity = min((learner.steps + 0.1) / self._mature_steps, 1)
        votes = predict(learner.model, learner.backward.dtype, questions, rows, adaptation.rng)
        for row, cast in zip(rows.tolist(), votes, strict=True):
            if cast is not None:
                test, grid = self._course.undo(row, cast.grid)
                grids, weights = adaptation.ballots[test]
                grids.append(grid)
                weights.append(maturity * cast.weight)


def _whichever_is_further(first: Pace, second: Pace) -> Pace:
    return lambda steps: max(first(steps), second(steps))


def _checksum(tasks: Sequence[Task]) -> int:
    """Of the grids alone, so that neither a task's id nor its place in a file changes its answer."""
    content = b"".join(bytes(grid.shape) + grid.tobytes() for task in tasks for grid in task.grids())
    return int.from_bytes(hashlib.sha256(content).digest()[:8])
