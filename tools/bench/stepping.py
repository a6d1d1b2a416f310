"""The solver's own training steps and predictions, taken one call at a time so that they can be timed."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
import torch

from solver import Task
from solver.learning.dataloader import feed
from solver.learning.loop import by_steps
from solver.learning.precision import fast_dtype
from solver.learning.prediction import predict
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.variants import TaskVariants
from solver.models.interface import Model, Stream
from solver.models.settings import Changes, ttt_configs
from solver.workers.devices import allotted_cores
from tools.bench.workload import seconds_for


def use_device(name: str) -> torch.device:
    device = torch.device(name)
    torch.set_num_threads(allotted_cores() if device.type == "cpu" else 1)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def finish(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def tuner_of(model: Model, device: torch.device, changes: Changes | None = None) -> FineTuner:
    [config] = ttt_configs([model.config], changes or {}, device.type == "cuda")
    return FineTuner(model.to(device), config, fast_dtype(device))


def product_rate(device: torch.device, dtype: torch.dtype) -> float:
    """FLOP/s of the fastest of several square matrix products."""

    def rate(side: int) -> float:
        matrix = torch.randn(side, side, device=device).to(dtype)

        def work() -> None:
            for _ in range(4):
                matrix @ matrix
            finish(device)

        work()
        return 8 * side**3 / seconds_for(work, at_least=0.3)

    return max(map(rate, (512, 1024, 2048) if device.type == "cpu" else (4096, 8192)))


class Stepper:
    """A tuner at the start of test-time training. Every call repeats the same batches or views."""

    def __init__(self, tuner: FineTuner, tasks: Sequence[Task], seed: int = 0, loader_threads: int = 1) -> None:
        self.device, self._voting = tuner.model.device, tuner.config.voting
        self._threads = loader_threads if self.device.type == "cuda" else 0
        self.variants = TaskVariants(tasks, self._voting.variants, np.random.default_rng(seed))
        self.trainer = trainer = tuner.begin(self.variants.task_ids, seed)
        stream = Stream(seed, few_shapes=trainer.backward.few_shapes)
        self.sampler = tuner.model.sampler(self.variants.examples, trainer.recipe, stream)

    def train(self, count: int) -> int:
        """Takes `count` steps, and gives the number of examples."""
        self.trainer.steps = 0
        with closing(feed(self.sampler, self.device, self._threads)) as draws:
            examples = sum(step.samples for step in self.trainer.run(draws, by_steps(count)))
        finish(self.device)
        return examples

    def predict(self, count: int) -> int:
        """Predicts `count` rounds, and gives the number of views."""
        questions, rows = self.variants.ask(0, range(self._voting.round_views))
        rng, trainer = np.random.default_rng(0), self.trainer
        return sum(len(predict(trainer.model, trainer.backward.dtype, questions, rows, rng)) for _ in range(count))
