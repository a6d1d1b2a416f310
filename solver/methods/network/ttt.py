"""Test-time training: fine-tune on a task's demos, and vote on the answers."""

import hashlib
import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import torch

from solver.arc.errors import InputError
from solver.arc.submission import Candidate
from solver.arc.tasks import MAX_SIDE, Grid, Pair, Task
from solver.learning.dataloader import feed
from solver.learning.loop import Pace, by_clock, by_steps
from solver.learning.prediction import predict
from solver.methods import mixing
from solver.methods.interface import Watcher
from solver.methods.likelihood import Averager, Likelihood
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.variants import TaskVariants
from solver.methods.tally import Tally
from solver.models.interface import Attention, Stream, require_finite
from solver.models.windows import find_window

CHECK_STEPS = 32  # between looks at the loss, which make a GPU wait
MATURE_STEPS = 100  # votes from earlier in a run count for less, unless the recipe gives a length for that
SETTLED_FROM = 0.25  # the share of its time after which a task may end early


class Answer(NamedTuple):
    candidates: list[list[list[Candidate]]]  # for each task and test input, best first
    steps: int
    views: int  # of each test input
    predict_seconds: float
    mature_views: float  # the views, each counted by how far its model had trained
    likelihoods: list[list[Likelihood]]  # for each task and test input


def solve_tasks(
    tuners: Sequence[FineTuner],
    tasks: Sequence[Task],
    seed: int,
    seconds: float | None = None,
    steps: int | None = None,
    whole_recipes: bool = False,
    may_settle: bool = False,
    least_steps: int = 0,
    watcher: Watcher | None = None,
    others: Sequence[Sequence[Candidate]] = (),
) -> Answer:
    """Train each tuner on all of `tasks` together, for `steps` or its share of `seconds`, and pool their votes.

    With `whole_recipes`, a tuner whose recipe has a length of its own runs that instead. A timed run takes
    `least_steps` even if it is then late, and with `may_settle` it ends early if its votes agree, among themselves or
    with `others`: the candidates that other methods have for each test input.
    """
    adaptation, carried = Adaptation(tasks, seed, watcher, others if may_settle else ()), 0.0
    for tuner in tuners:
        if whole_recipes and (length := tuner.config.length(tasks)):
            adaptation.for_steps(tuner, length)
        elif seconds is None:
            adaptation.for_steps(tuner, steps or 0)
        else:
            deadline = time.monotonic() + seconds / len(tuners) + carried
            adaptation.until(tuner, deadline, least_steps, may_settle)
            carried = deadline - time.monotonic()
            if adaptation.agrees_with_others():
                break
    return adaptation.answer()


def warm_up(tuner: FineTuner) -> None:
    """Compile or load every kernel, so that no task pays for that."""
    grid = np.eye(1, min(tuner.config.config.max_side, MAX_SIDE), dtype=np.uint8)  # thin, so cheap at any scale
    adaptation = Adaptation([Task("warm-up", (Pair(grid, grid),), (grid,))], seed=0)
    run = TrainingRun(adaptation, tuner)
    run.vote(range(1))
    run.trainer.warm_up(run.sampler)
    for optimiser in run.trainer.optimisers:
        optimiser.step()
    find_window(grid, grid, True)


class Adaptation:
    """The runs on one task, or on several jointly, and their votes."""

    def __init__(
        self,
        tasks: Sequence[Task],
        seed: int,
        watcher: Watcher | None = None,
        others: Sequence[Sequence[Candidate]] = (),
    ) -> None:
        self.tasks, self.watcher, self._others = tasks, watcher or Watcher(), others
        self.rng = np.random.default_rng([seed, _checksum(tasks)])
        self.tallies = [Tally(task.demos, question) for task in tasks for question in task.test_inputs]
        self.averagers = [Averager() for _ in self.tallies]
        self.rounds = self.steps = self.views = 0
        self.predict_seconds = self.mature_views = 0.0

    def for_steps(self, tuner: FineTuner, steps: int) -> None:
        for length in tuner.config.voting.run_lengths(steps, len(self.tasks)):
            run = TrainingRun(self, tuner)
            run.train(by_steps(length))
            for views in run.final_rounds:
                run.vote(views)

    def until(self, tuner: FineTuner, deadline: float, least_steps: int, may_settle: bool) -> None:
        """Steps and views shrink to fit. The time that a whole run leaves over goes to a fresh one."""
        limits = tuner.config.length(self.tasks), tuner.config.voting.longest_run * len(self.tasks)
        longest = min(filter(None, limits), default=2**62)
        run = TrainingRun(self, tuner)
        start = time.monotonic()
        run.vote(run.final_rounds[0])  # an answer to fall back on, and the time that a round takes
        round_seconds = time.monotonic() - start
        reserve = tuner.config.voting.reserve(deadline - start, round_seconds)
        patience = start + SETTLED_FROM * (deadline - start) if may_settle else math.inf
        while True:
            if run.train(_timed(longest, deadline - reserve, least_steps), patience):
                return
            for index, views in enumerate(run.final_rounds if run.trainer.steps else []):
                if index and time.monotonic() + round_seconds > deadline:
                    break
                run.vote(views)
            if run.trainer.steps < longest:
                return
            run = TrainingRun(self, tuner)

    def is_settled(self) -> bool:
        return all(tally.is_settled() for tally in self.tallies)

    def agrees_with_others(self) -> bool:
        if not (self._others and all(self._others)):
            return False
        ranked = zip((tally.candidates() for tally in self.tallies), self._others, strict=True)
        return all(own and mixing.agrees(own[0], others) for own, others in ranked)

    def answer(self) -> Answer:
        ranked = (tally.candidates() for tally in self.tallies)
        candidates = [[next(ranked) for _ in task.test_inputs] for task in self.tasks]
        averaged = (averager.likelihood() for averager in self.averagers)
        likelihoods = [[next(averaged) for _ in task.test_inputs] for task in self.tasks]
        return Answer(candidates, self.steps, self.views, self.predict_seconds, self.mature_views, likelihoods)


class TrainingRun:
    """One tuner's training from its offline weights."""

    def __init__(self, adaptation: Adaptation, tuner: FineTuner) -> None:
        config, recipe, voting = tuner.config
        if (side := max(max(grid.shape) for task in adaptation.tasks for grid in task.grids())) > config.max_side:
            raise InputError(f"a grid has a side of {side}, and this model's canvas holds at most {config.max_side}")
        self._adaptation, self.tuner = adaptation, tuner
        self._variants = TaskVariants(adaptation.tasks, voting.variants, adaptation.rng)
        seed = int(adaptation.rng.integers(2**63))
        self.trainer = tuner.begin(self._variants.task_ids, seed)
        stream = Stream(seed, few_shapes=self.trainer.backward.few_shapes)
        self.sampler = tuner.model.sampler(self._variants.examples, recipe, stream)
        self._mature_steps = tuner.config.length(adaptation.tasks) or MATURE_STEPS * len(adaptation.tasks)
        self._voting = voting
        views = range(voting.views)
        self.final_rounds = [views[first : first + voting.round_views] for first in views[:: voting.round_views]]

    def train(self, pace: Pace, patience: float = math.inf) -> bool:
        """True if it ended early: on agreement with other methods or, from the time `patience` on, with itself."""
        adaptation, trainer, device = self._adaptation, self.trainer, self.trainer.model.device
        losses, settled = torch.zeros((), device=device), False

        def beating(steps: int) -> float:
            adaptation.watcher.beat()
            return pace(steps)

        adaptation.watcher.began(self)
        with closing(feed(self.sampler, device, self.tuner.loaders)) as draws:
            for step in trainer.run(draws, beating):
                losses += step.loss
                adaptation.watcher.stepped(self, step)
                if trainer.steps % CHECK_STEPS == 1:
                    require_finite(losses, "the loss")
                if self._voting.takes_snapshot(trainer.steps, step.progress, len(adaptation.tasks)):
                    first = adaptation.rounds * self._voting.round_views
                    self.vote(range(first, first + self._voting.round_views))
                    sure = time.monotonic() >= patience and adaptation.is_settled()
                    if settled := sure or adaptation.agrees_with_others():
                        break
        require_finite(losses, "the loss")
        adaptation.steps += trainer.steps
        adaptation.watcher.trained(self)
        return settled

    def vote(self, views: range) -> None:
        """One round: these views of every test input."""
        adaptation, trainer = self._adaptation, self.trainer
        questions, rows = self._variants.ask(adaptation.rounds, views)
        adaptation.rounds += 1
        maturity = min((trainer.steps + 0.1) / self._mature_steps, 1)
        start = time.monotonic()
        votes = predict(trainer.model, trainer.backward.dtype, questions, rows, adaptation.rng, adaptation.watcher.beat)
        adaptation.predict_seconds += time.monotonic() - start
        adaptation.views += len(views)
        adaptation.mature_views += maturity * len(views)
        for row, cast in zip(rows.tolist(), votes, strict=True):
            if cast is not None:
                test, grid = self._variants.undo(row, cast.grid)
                adaptation.tallies[test].add(grid, maturity * cast.weight, self._voting.discount)
                if cast.log_probs is not None and not row % self._voting.variants:  # the task itself
                    adaptation.averagers[test].add(cast.log_probs, maturity)

    # For watchers. Neither casts a vote or draws from the run's random numbers.

    def preview(self) -> list[Grid | None]:
        """The answer to each test input from one view, the same at every call."""
        questions, rows = self._variants.ask(0, range(1))
        votes = predict(self.trainer.model, self.trainer.backward.dtype, questions, rows, np.random.default_rng(0))
        return [cast and cast.grid for cast in votes]

    def attention(self) -> list[Attention | None]:
        """On each test input."""
        questions, rows = self._variants.ask(0, range(1))
        with torch.no_grad():
            return [self.trainer.model.attention(questions, row) for row in rows.tolist()]


def _timed(longest: int, deadline: float, least_steps: int) -> Pace:
    """By the steps or by the clock, whichever is further."""
    counted, clocked = by_steps(longest), by_clock(deadline)
    return lambda steps: max(counted(steps), clocked(steps) if steps >= least_steps else 0)


def _checksum(tasks: Sequence[Task]) -> int:
    """Of the grids alone, so that neither a task's id nor its place in a file changes its answer."""
    content = b"".join(bytes(grid.shape) + grid.tobytes() for task in tasks for grid in task.grids())
    return int.from_bytes(hashlib.sha256(content).digest()[:8])
