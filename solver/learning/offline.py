"""Offline training, as one process of one or several does it."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from solver.arc.errors import SolverError
from solver.arc.pairs import PairTable
from solver.grids.examples import Lessons
from solver.grids.views import draw_views
from solver.learning.feeding import feed
from solver.learning.loop import Learner, Pace, Step, by_clock, by_steps
from solver.learning.precision import fast_dtype
from solver.learning.prediction import predict
from solver.models.headers import read_header
from solver.models.store import load_model, load_optimiser_state, new_model, save_model

log = logging.getLogger(__name__)

REPORT_SECONDS = 120.0  # between log lines and saves
VALIDATION_SHARE, VALIDATION_PAIRS = 0.05, 512


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    out: Path
    start_from: Path | None  # weights to continue from; None for random ones
    seconds: float | None  # in all, earlier stretches of this run included
    steps: int | None  # likewise; exactly one of the two is set
    seed: int
    recipe_changes: dict[str, Any]
    identity: dict[str, Any]  # the data and the start, as recorded in the weights; a resumed run must have the same

    @property
    def checkpoint(self) -> Path:
        return self.out.with_name(self.out.name + ".checkpoint")


def split_validation(pairs: PairTable) -> tuple[PairTable, PairTable]:
    """Training and validation pairs. Every group keeps its first two, and the split depends on the data alone."""
    spare = 2 + np.flatnonzero(pairs.group[2:] == pairs.group[:-2])
    count = min(len(spare), VALIDATION_PAIRS, int(np.ceil(VALIDATION_SHARE * len(pairs))))
    held = np.zeros(len(pairs), bool)
    held[np.random.default_rng(0).choice(spare, count, replace=False)] = True
    return pairs.select(~held), pairs.select(held)


class OfflineRun:
    """If a process group is initialised, its processes train together and the first one reports and saves."""

    def __init__(self, plan: TrainingPlan, pairs: PairTable, device: torch.device) -> None:
        self.plan = plan
        self.rank, self.processes = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        resuming = plan.checkpoint.exists()
        source = plan.checkpoint if resuming else plan.start_from
        model = load_model(source) if source else new_model(plan.seed)
        self.history = read_header(source).training if source else []
        so_far: dict[str, Any] = self.history.pop() if resuming else {"steps": 0, "samples": 0, "seconds": 0.0}
        self.samples, self.seconds = so_far["samples"], so_far["seconds"]

        training, self.validation = split_validation(pairs)
        model.set_tasks(training.task_ids(), keep_known=True)
        model.to(device)
        self.lessons = Lessons(training, model.task_ids)
        wrapped = DistributedDataParallel(model, gradient_as_bucket_view=True) if self.processes > 1 else None
        self.learner = Learner(
            model, replace(model.offline_recipe(), **plan.recipe_changes), fast_dtype(device), wrapped
        )
        if resuming:
            self.learner.restore(load_optimiser_state(plan.checkpoint), so_far["steps"])

    def train(self, should_stop: Callable[[], bool], feeder_threads: int) -> None:
        model = self.learner.model
        sampler = model.sampler(self.lessons.examples, self.learner.recipe)
        self.learner.warm_up(sampler)
        batches = feed(sampler, model.device, (self.plan.seed, self.rank), feeder_threads, self.learner.steps)
        interval = min(REPORT_SECONDS, max((self.plan.seconds or 0) / 10, 10))
        recent: list[Step] = []
        since = time.monotonic()
        with closing(batches):
            for step in self.learner.run(batches, self._shared_pace(should_stop)):
                recent.append(step)
                if time.monotonic() - since >= interval:
                    since, recent = self._report(recent, since), []
        self._report(recent, since)

    def _shared_pace(self, should_stop: Callable[[], bool]) -> Pace:
        """The first process decides, so that all use the same rates and stop at the same step."""
        if self.plan.seconds is None:
            own = by_steps(self.plan.steps or 0)
        else:
            own = by_clock(time.monotonic() + self.plan.seconds - self.seconds, self.seconds / self.plan.seconds)

        def pace(steps: int) -> float:
            progress = torch.tensor(1.0 if should_stop() else own(steps), dtype=torch.float64)
            if self.processes > 1:
                dist.broadcast(progress, 0)
            return progress.item()

        return pace

    def _report(self, recent: list[Step], since: float) -> float:
        """Log and save the steps taken from `since`, and return the time up to which they are accounted for."""
        now = time.monotonic()
        if self.rank:
            return now
        samples = self.processes * sum(step.samples for step in recent)  # an estimate from this process's batches
        self.samples += samples
        self.seconds += now - since
        if recent:
            loss = torch.stack([step.loss for step in recent]).mean().item()
            if not np.isfinite(loss):
                raise SolverError(
                    f"the loss is {loss} by step {self.learner.steps}; the files of the last save are kept"
                )
            log.info(
                f"{recent[-1].progress:4.0%}  {self.seconds / 60:.1f} min  step {self.learner.steps}  loss {loss:.4f}  "
                f"held-out exact match {self._exact_match()}  {samples / (now - since):.0f} samples/s"
            )
        self._save()
        return now

    def _exact_match(self) -> str:
        """On pairs of the training tasks that were not trained on, from one view each."""
        rows = np.arange(len(self.validation))
        if not len(rows):
            return "n/a"
        pairs = [self.validation.pair(row) for row in rows.tolist()]
        questions = self.lessons.questions([pair.input for pair in pairs], self.validation.group.tolist())
        views = draw_views(np.random.default_rng(0), len(rows))
        answers = predict(self.learner.model, self.learner.dtype, questions, rows, views)
        right = [np.array_equal(grid, pair.output) for (grid, _), pair in zip(answers, pairs, strict=True)]
        return f"{np.mean(right):.1%}"

    def _save(self) -> None:
        learner = self.learner
        record = self.plan.identity | {
            "steps": learner.steps,
            "samples": self.samples,
            "seconds": self.seconds,
            "processes": self.processes,
            "device": learner.model.device.type,
            "recipe": asdict(learner.recipe),
        }
        save_model(learner.model, self.plan.checkpoint, [*self.history, record], learner.optimiser_state())
        save_model(learner.model, self.plan.out, [*self.history, record])
