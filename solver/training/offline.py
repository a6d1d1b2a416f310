"""Offline training, as one process of one or several does it."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from statistics import fmean
from typing import TypeVar

import numpy as np
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from solver.arc.errors import InputError, SolverError
from solver.arc.pairs import PairTable
from solver.grids.examples import Dataset
from solver.learning.backward import fastest_backward
from solver.learning.dataloader import feed
from solver.learning.loop import Pace, Step, Trainer, by_clock, by_steps
from solver.learning.precision import fast_dtype
from solver.learning.prediction import predict
from solver.models.interface import Stream
from solver.models.store import save_model
from solver.training.checkpoints import Start, find_start
from solver.training.plan import TrainingPlan

log = logging.getLogger(__name__)

Value = TypeVar("Value")

REPORT_SECONDS = 120.0  # between log lines and saves
VALIDATION_SHARE, VALIDATION_PAIRS = 0.05, 512
VALIDATION_TIME = 0.05  # as a share of the time between log lines
VALIDATION_ROUND = 8  # pairs between two looks at the clock


def split_validation(pairs: PairTable) -> tuple[PairTable, PairTable]:
    """Training and validation pairs. Every group keeps its first two, and the split depends on the data alone."""
    spare = 2 + np.flatnonzero(pairs.group[2:] == pairs.group[:-2])
    count = min(len(spare), VALIDATION_PAIRS, int(np.ceil(VALIDATION_SHARE * len(pairs))))
    held = np.random.default_rng(0).choice(spare, count, replace=False)
    return pairs.select(np.delete(np.arange(len(pairs)), held)), pairs.select(held)


def train_offline(
    plan: TrainingPlan, pairs: PairTable, device: torch.device, should_stop: Callable[[], bool], feeder_threads: int
) -> None:
    """If a process group is initialised, its processes train together. Only the first reads and writes weights."""
    training, validation = split_validation(pairs)
    if plan.seconds is None and plan.steps is None:
        plan = replace(plan, steps=plan.recipe.length(len(training)))
    own = plan.identity["data_sha256"], plan.config, plan.recipe, plan.seconds, plan.steps, plan.seed
    if _from_first(lambda: own) != own:
        raise InputError(f"process {dist.get_rank()} has other data or settings than process 0")
    if start := _from_first(lambda: find_start(plan)):
        OfflineRun(plan, start, training, validation, device).train(should_stop, feeder_threads)


def _from_first(find: Callable[[], Value]) -> Value:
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
    def __init__(
        self, plan: TrainingPlan, start: Start, training: PairTable, validation: PairTable, device: torch.device
    ) -> None:
        self.plan, self.validation = plan, validation
        self.rank, self.processes = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self.history, self.samples, self.seconds = start.history, start.samples, start.seconds
        self.curve = list(start.curve)
        torch.manual_seed(np.random.default_rng([plan.seed, self.rank, start.steps]).integers(2**63))
        model = start.model
        model.set_tasks(training.task_ids())
        model.to(device)
        self.dataset = Dataset(training, model.task_ids)
        wrapped = DistributedDataParallel(model, gradient_as_bucket_view=True) if self.processes > 1 else model
        self.trainer = Trainer(model, plan.recipe, fastest_backward(wrapped, fast_dtype(device), plan.recipe.dropout))
        self.trainer.restore(start.optimiser_state, start.steps)
        log.info(
            f"Training a {plan.config.family} model on {len(training):,} pairs of {len(model.task_ids)} tasks, "
            f"with {self.processes} process{'es' * (self.processes > 1)} on {device.type}"
            f"{f', up to step {plan.steps:,}' if plan.steps else ''}."
        )

    def train(self, should_stop: Callable[[], bool], feeder_threads: int) -> None:
        trainer = self.trainer
        stream = Stream(self.plan.seed, self.rank, self.processes, trainer.backward.few_shapes)
        sampler = trainer.model.sampler(self.dataset.examples, trainer.recipe, stream)
        if self.plan.seconds is not None:
            trainer.warm_up(sampler)
        interval = min(REPORT_SECONDS, max(self.plan.seconds / 10, 10)) if self.plan.seconds else REPORT_SECONDS
        recent: list[Step] = []
        since = time.monotonic()
        with closing(feed(sampler, trainer.model.device, feeder_threads, trainer.steps)) as draws:
            for step in trainer.run(draws, self._shared_pace(should_stop)):
                recent.append(step)
                if time.monotonic() - since >= interval:
                    since, recent = self._report(recent, since, VALIDATION_TIME * interval), []
        self._report(recent, since, VALIDATION_TIME * REPORT_SECONDS)
        log.info(f"Wrote {self.plan.out}.")

    def _shared_pace(self, should_stop: Callable[[], bool]) -> Pace:
        """The furthest process decides, so that all use the same rates and stop at the same step."""
        if self.plan.seconds is None:
            own = by_steps(self.plan.steps or 0)
        else:
            own = by_clock(time.monotonic() + self.plan.seconds - self.seconds, self.seconds / self.plan.seconds)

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
        self.samples += samples
        self.seconds += now - since
        if recent:
            loss = torch.stack([step.loss for step in recent]).mean().item()
            if not np.isfinite(loss):
                raise SolverError(
                    f"the loss is {loss} by step {self.trainer.steps}; the files of the last save are kept"
                )
            right = self._validate(validation_seconds)
            self.curve.append([self.trainer.steps, round(loss, 5), round(fmean(right), 4) if right else None])
            exact = f"{fmean(right):.1%} of {len(right)}" if right else "n/a"
            log.info(
                f"{recent[-1].progress:4.0%}  {self.seconds / 60:.1f} min  step {self.trainer.steps}  loss {loss:.4f}  "
                f"held-out exact match {exact}  {samples / (now - since):.4g} samples/s"
            )
        self._save()
        return now

    def _validate(self, seconds: float) -> list[bool]:
        """Exact matches on pairs of the training tasks that were not trained on, from one view each."""
        if not len(self.validation):
            return []
        pairs = [self.validation.pair(row) for row in range(len(self.validation))]
        questions = self.dataset.questions([pair.input for pair in pairs], self.validation.group.tolist())
        rng, deadline = np.random.default_rng(0), time.monotonic() + seconds
        right: list[bool] = []
        while len(right) < len(pairs) and time.monotonic() < deadline:
            rows = np.arange(len(pairs))[len(right) :][:VALIDATION_ROUND]
            votes = zip(
                rows, predict(self.trainer.model, self.trainer.backward.dtype, questions, rows, rng), strict=True
            )
            right += [cast is not None and np.array_equal(cast.grid, pairs[row].output) for row, cast in votes]
        return right

    def _save(self) -> None:
        trainer = self.trainer
        record = self.plan.identity | {
            "seed": self.plan.seed,
            "steps": trainer.steps,
            "samples": self.samples,
            "seconds": self.seconds,
            "curve": self.curve,
            "processes": self.processes,
            "device": trainer.model.device.type,
            "recipe": asdict(trainer.recipe),
        }
        save_model(trainer.model, self.plan.checkpoint, [*self.history, record], trainer.optimiser_state())
        save_model(trainer.model, self.plan.out, [*self.history, record])
