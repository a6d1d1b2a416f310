"""The solver's own training steps and predictions, taken one call at a time so that they can be timed."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
import torch

from solver import Task
from solver.grids.course import Course
from solver.learning.feeding import feed
from solver.learning.loop import by_steps
from solver.learning.precision import fast_dtype
from solver.learning.prediction import predict
from solver.learning.student import Student
from solver.models.interface import Model, Stream
from solver.models.settings import Changes, ttt_methods
from solver.running.devices import allotted_cores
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


def student_of(model: Model, device: torch.device, changes: Changes | None = None) -> Student:
    [method] = ttt_methods([model.config], changes or {}, device.type == "cuda")
    return Student(model.to(device), method, fast_dtype(device))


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
    """A student at the start of test-time training. Every call repeats the same batches or views."""

    def __init__(self, student: Student, tasks: Sequence[Task], seed: int = 0, feeder_threads: int = 1) -> None:
        self.device, self._tactics = student.model.device, student.method.tactics
        self._threads = feeder_threads if self.device.type == "cuda" else 0
        self.course = Course(tasks, self._tactics.variants, np.random.default_rng(seed))
        self.learner = learner = student.begin(self.course.task_ids, seed)
        stream = Stream(seed, few_shapes=learner.backward.few_shapes)
        self.sampler = student.model.sampler(self.course.examples, learner.recipe, stream)

    def train(self, count: int) -> int:
        """Takes `count` steps, and gives the number of examples."""
        self.learner.steps = 0
        with closing(feed(self.sampler, self.device, self._threads)) as draws:
            examples = sum(step.samples for step in self.learner.run(draws, by_steps(count)))
        finish(self.device)
        return examples

    def predict(self, count: int) -> int:
        """Predicts `count` rounds, and gives the number of views."""
        questions, rows = self.course.ask(0, range(self._tactics.round_views))
        rng, learner = np.random.default_rng(0), self.learner
        return sum(len(predict(learner.model, learner.backward.dtype, questions, rows, rng)) for _ in range(count))
