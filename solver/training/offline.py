"""Offline training, as one process of one or several does it."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from functools import partial
from statistics import fmean

import numpy as np
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from solver.arc.errors import InputError, SolverError
from solver.learning.backward import fastest_backward
from solver.learning.dataloader import feed
from solver.learning.loop import Pace, Step, Trainer, by_clock, by_steps
from solver.learning.precision import fast_dtype
from solver.learning.prediction import predict
from solver.models.examples import Dataset
from solver.models.interface import Model, Sampler, Stream
from solver.models.settings import Recipe
from solver.training.checkpoints import Saver, Start, find_start
from solver.training.data import TrainingData
from solver.training.fitting import fitting_recipe, needs_fitting
from solver.training.plan import TrainingPlan

log = logging.getLogger(__name__)

REPORT_SECONDS = 120.0  # between log lines and saves
COMPILED_SECONDS, COMPILED_STEPS = 120.0, 2000  # a run on a GPU compiles the model from this length on
VALIDATION_TIME = 0.05  # as a share of the time between log lines
VALIDATION_ROUND = 8  # pairs between two looks at the clock


def stage_seed(seed: int, earlier_runs: int) -> int:
    """A run that continues from weights must not draw the batches that they were trained on."""
    return int(np.random.default_rng([seed, earlier_runs]).integers(2**63)) if earlier_runs else seed


def train_offline(
    plan: TrainingPlan, data: TrainingData, device: torch.device, should_stop: Callable[[], bool], loader_threads: int
) -> None:
    """If a process group is initialised, its processes train together. Only the first reads and writes weights."""
    own = data.sha256, plan.identity.get("mix"), plan.config, plan.recipe, plan.seconds, plan.steps, plan.seed
    if _from_first(lambda: own) != own:
        raise InputError(f"process {dist.get_rank()} has other data or settings than process 0")
    if start := _from_first(lambda: find_start(plan)):
        OfflineRun(plan, start, data, device).train(should_stop, loader_threads)


def _repays_compiling(plan: TrainingPlan) -> bool:
    return (plan.steps or 0) >= COMPILED_STEPS if plan.seconds is None else plan.seconds >= COMPILED_SECONDS


def _from_first[Value](find: Callable[[], Value]) -> Value:
    """What `find` gives, or raises, in the first process."""
    if not dist.is_initialized():
        return find()
    box: list = [None]
    if dist.get_rank() == 0:
        try:
            box[0] = find()
        except SolverError as error:
            box[0] = error
    dist.broadcast_object_list(box, 0, device=torch.device("cpu"))
    if isinstance(box[0], SolverError):
        raise box[0]
    return box[0]


class OfflineRun:
    def __init__(self, plan: TrainingPlan, start: Start, data: TrainingData, device: torch.device) -> None:
        self.plan, self.data, self.progress = plan, data, start.progress
        self.rank, self.processes = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self.seed = stage_seed(plan.seed, len(start.history))
        torch.manual_seed(np.random.default_rng([self.seed, self.rank, self.progress.steps]).integers(2**63))
        model, training = start.model, data.training
        task_ids = training.task_ids()
        self.saver = Saver(plan, start, embedding_ids := model.embedding_ids(task_ids))
        model.set_tasks(embedding_ids)
        model.to(device)
        self.dataset = Dataset(training, model.task_ids)
        recipe = plan.recipe
        if needs_fitting(device):
            recipe = fitting_recipe(model, recipe, partial(self._sampler, model, few_shapes=True))
        wrapped = DistributedDataParallel(model, gradient_as_bucket_view=True) if self.processes > 1 else model
        self.trainer = Trainer(
            model, recipe, fastest_backward(wrapped, fast_dtype(device), recipe.dropout, plan.graphs)
        )
        if self.trainer.backward.few_shapes and _repays_compiling(plan):
            for part in model.repeated_parts():
                part.compile(dynamic=False)
        self.trainer.restore(start.optimiser_state, self.progress.steps)
        log.info(
            f"Training a {plan.config.family} model on {len(training):,} pairs of {len(task_ids)} tasks, "
            f"with {self.processes} process{'es' * (self.processes > 1)} on {device.type}"
            f"{f', up to step {plan.steps:,}' if plan.steps else ''}."
        )

    def train(self, should_stop: Callable[[], bool], loader_threads: int) -> None:
        trainer = self.trainer
        sampler = self._sampler(trainer.model, trainer.recipe, trainer.backward.few_shapes)
        if self.plan.seconds is not None:
            trainer.warm_up(sampler)
        interval = min(REPORT_SECONDS, max(self.plan.seconds / 10, 2)) if self.plan.seconds else REPORT_SECONDS
        recent: list[Step] = []
        since = time.monotonic()
        with closing(feed(sampler, trainer.model.device, loader_threads, trainer.steps)) as draws:
            for step in trainer.run(draws, self._shared_pace(should_stop)):
                recent.append(step)
                if time.monotonic() - since >= interval:
                    since, recent = self._report(recent, since, VALIDATION_TIME * interval), []
        self._report(recent, since, VALIDATION_TIME * REPORT_SECONDS)
        log.info(f"Wrote {self.plan.out}.")

    def _sampler(self, model: Model, recipe: Recipe, few_shapes: bool) -> Sampler:
        stream = Stream(self.seed, self.rank, self.processes, few_shapes, self.data.group_weights)
        return model.sampler(self.dataset.examples, recipe, stream)

    def _shared_pace(self, should_stop: Callable[[], bool]) -> Pace:
        """The furthest process decides, so that all use the same rates and stop at the same step."""
        if self.plan.seconds is None:
            own = by_steps(self.plan.steps or 0)
        else:
            spent = self.progress.seconds
            own = by_clock(time.monotonic() + self.plan.seconds - spent, spent / self.plan.seconds)

        def pace(steps: int) -> float:
            progress = torch.tensor(1.0 if should_stop() else own(steps), dtype=torch.float64)
            if self.processes > 1:
                dist.all_reduce(progress, dist.ReduceOp.MAX)
            return progress.item()

        return pace

    def _report(self, recent: list[Step], since: float, validation_seconds: float) -> float:
        """Log and save the steps taken from `since`, and return the time up to which they are accounted for."""
        now = time.monotonic()
        if self.rank:
            return now
        samples = self.processes * sum(step.samples for step in recent)  # an estimate from this process's batches
        self.progress.samples += samples
        self.progress.seconds += now - since
        if recent:
            loss = torch.stack([step.loss for step in recent]).mean().item()
            if not np.isfinite(loss):
                raise SolverError(
                    f"the loss is {loss} by step {self.trainer.steps}; the files of the last save are kept"
                )
            with torch.compiler.set_stance("force_eager"):  # its shapes never recur
                right = self._validate(validation_seconds)
            self.progress.curve.append([self.trainer.steps, round(loss, 5), round(fmean(right), 4) if right else None])
            exact = f"{fmean(right):.1%} of {len(right)}" if right else "n/a"
            log.info(
                f"{recent[-1].progress:4.0%}  {self.progress.seconds / 60:.1f} min  step {self.trainer.steps}  "
                f"loss {loss:.4f}  held-out exact match {exact}  {samples / (now - since):.4g} samples/s"
            )
        self._save()
        return now

    def _validate(self, seconds: float) -> list[bool]:
        """Exact matches on pairs of the training tasks that were not trained on, from one view each."""
        if not len(self.data.validation):
            return []
        pairs = [self.data.validation.pair(row) for row in range(len(self.data.validation))]
        questions = self.dataset.questions([pair.input for pair in pairs], self.data.validation.group.tolist())
        rng, deadline = np.random.default_rng(0), time.monotonic() + seconds
        right: list[bool] = []
        while len(right) < len(pairs) and time.monotonic() < deadline:
            rows = np.arange(len(pairs))[len(right) :][:VALIDATION_ROUND]
            votes = zip(
                rows, predict(self.trainer.model, self.trainer.backward.dtype, questions, rows, rng), strict=True
            )
            right += [vote is not None and np.array_equal(vote.grid, pairs[row].output) for row, vote in votes]
        return right

    def _save(self) -> None:
        trainer = self.trainer
        self.progress.steps = trainer.steps
        setup = {
            "seed": self.plan.seed,
            "processes": self.processes,
            "device": trainer.model.device.type,
            "recipe": asdict(self.plan.recipe),
        }
        self.saver.save(trainer.model, self.plan.identity | setup | asdict(self.progress), trainer.optimiser_state())
