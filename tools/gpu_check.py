"""Check a GPU against the CPU on real tasks and in every family and precision, then time it. Without one, rehearse."""

import argparse
import copy
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from solver import SolverError, Task, load_solutions, load_tasks, score, solve
from solver.arc.tasks import Solutions
from solver.learning.backward import Backward, fastest_backward
from solver.learning.precision import dtype_name
from solver.learning.prediction import predict
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.ttt import solve_tasks, warm_up
from solver.methods.network.variants import TaskVariants
from solver.models.catalogue import PRESETS
from solver.models.headers import shipped_weights
from solver.models.interface import Model, Stream
from solver.models.settings import TTTConfig
from solver.models.store import load_model, new_model
from solver.workers.devices import allotted_cores, worker_devices
from tools.bench.stepping import Stepper, tuner_of, use_device
from tools.bench.workload import seconds_for

type Check = tuple[str, float, float]  # what was compared, its error, and the error allowed

TOLERANCES = {torch.float32: 5e-3, torch.bfloat16: 0.3, torch.float16: 0.1}  # of the gradient, as a share of its norm
LOSS_SCALE = 256.0  # keeps float16 gradients from vanishing
SMALL_BATCHES = {"batch": 2, "batch_cells": 2048}  # for the comparison, which the CPU must compute too
TINY = {"width": 16, "hidden": 16, "heads": 2, "groups": 2, "depth": 1, "canvas": 32}
TIMED_SECONDS = {"cuda": 8.0, "cpu": 0.2}  # for each family's offline training, and for TTT that is not a whole recipe
SOLVING = {"cuda": (24, 100), "cpu": (2, 40)}  # the number of tasks, from the smallest, and the steps on each


def models(rehearsal: bool) -> Iterator[tuple[str, Model]]:
    yield "compact", load_model(shipped_weights())
    for name in ("vit-18m", "unet-55m"):
        config = PRESETS[name].changed(TINY if rehearsal else {})
        yield f"tiny {config.family}" if rehearsal else name, new_model(config, seed=0)


def compare(model: Model, task: Task, device: torch.device) -> Iterator[Check]:
    """With float32 on the CPU."""
    variants = TaskVariants([task], 1, np.random.default_rng(0))
    model.set_tasks(variants.task_ids)
    recipe = model.config.ttt_recipe(on_gpu=False).changed(SMALL_BATCHES)

    def gradient(backward: Backward, few_shapes: bool) -> tuple[float, Tensor]:
        """Of step 1 after step 0, so that a graph recorded on one batch may be replayed on another."""
        sampler, where = model.sampler(variants.examples, recipe, Stream(0, few_shapes=few_shapes)), backward.device
        for step in range(2):
            backward.clear()
            weight = torch.tensor(LOSS_SCALE, device=where)
            loss = sum(backward(batch.to(where), weight).item() for batch in sampler(step).passes)
        return loss, torch.cat([p.grad.flatten().cpu() for p in backward.model.parameters() if p.grad is not None])

    def answers(subject: Model) -> list[list | None]:
        votes = predict(subject, torch.float32, *variants.ask(0, range(4)), np.random.default_rng(0))
        return [vote.grid.tolist() if vote else None for vote in votes]

    true_loss, true_gradient = gradient(Backward(model, torch.float32, 0.0), few_shapes=False)
    for dtype, tolerance in TOLERANCES.items():
        name, backward = (
            dtype_name(dtype),
            fastest_backward(copy.deepcopy(model).to(device), dtype, 0.0),
        )
        loss, found = gradient(backward, few_shapes=True)
        yield f"{name} loss", abs(loss / true_loss - 1), tolerance / 3
        yield f"{name} gradient", ((found - true_gradient).norm() / true_gradient.norm()).item(), tolerance
    same = [
        ours == theirs for ours, theirs in zip(answers(copy.deepcopy(model).to(device)), answers(model), strict=True)
    ]
    yield "share of answers that differ", 1 - sum(same) / len(same), 0.25


def compare_scores(tasks: Sequence[Task], solutions: Solutions, device: torch.device) -> Iterator[Check]:
    """Of the shipped network alone, through the real workers."""
    count, steps = SOLVING[device.type]
    chosen = sorted(tasks, key=lambda task: sum(grid.size for grid in task.grids()))[:count]
    runs = {
        name: solve(chosen, methods="network", steps=steps, devices=name, progress=False)
        for name in {"cpu", str(device)}
    }
    answers = {task.id: solutions[task.id] for task in chosen}
    cpus, own = (score(runs[name].submission, answers).score for name in ("cpu", str(device)))
    print(f"pass@2 on {len(chosen)} tasks in {steps} steps: {own:.0%} on {device}, {cpus:.0%} on the CPU")
    yield "share of tasks missed", 1 - own, 0.75
    yield "score lost against the CPU", cpus - own, 0.15
    yield "steps down", len(runs[str(device)].notes), 0


def count_failures(name: str, checks: Iterable[Check]) -> int:
    failures = 0
    for what, error, allowed in checks:
        failed = not error <= allowed
        failures += failed
        print(f"{name}: {what}: {error:.2g} (at most {allowed:.2g}) {'FAILED' if failed else 'ok'}", flush=True)
    return failures


def time_ttt(tuner: FineTuner, tasks: Sequence[Task], whole_recipe: bool) -> Iterator[str]:
    """The first task pays for the graphs that the others reuse."""
    warm_up(tuner)
    for task in tasks:
        start = time.monotonic()
        answer = solve_tasks([tuner], [task], 0, TIMED_SECONDS[tuner.model.device.type], whole_recipes=whole_recipe)
        taken = time.monotonic() - start
        yield f"TTT{', whole recipe' * whole_recipe}, task {task.id}: {answer.steps} steps in {taken:.1f} s"


def time_offline(tuner: FineTuner, tasks: Sequence[Task]) -> str:
    """The offline recipe's steps, on the demos of `tasks`."""
    config, _, voting = tuner.config
    device = tuner.model.device
    recipe = config.offline_recipe(on_gpu=True) if device.type == "cuda" else tuner.config.recipe
    trainee = FineTuner(tuner.model, TTTConfig(config, recipe, replace(voting, variants=1)), tuner.dtype)
    stepper = Stepper(trainee, tasks, loader_threads=max(allotted_cores() - 1, 1))
    stepper.train(1)
    steps = max(int(TIMED_SECONDS[device.type] / seconds_for(partial(stepper.train, 1))), 1)
    examples = stepper.train(steps)  # records the graphs
    return f"offline: {examples / seconds_for(partial(stepper.train, steps)):.0f} samples/s"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.gpu_check", description=__doc__)
    parser.add_argument("--device", default="auto", help="auto (default), cpu, or a GPU such as cuda:1")
    parser.add_argument("--tasks", default="arc1-train", metavar="SOURCE", help="with answers (default: %(default)s)")
    options = parser.parse_args(argv)
    device, tasks = use_device(worker_devices(options.device)[0]), load_tasks(options.tasks)
    rehearsal = device.type == "cpu"
    print("A rehearsal on the CPU: it says nothing about a GPU." if rehearsal else torch.cuda.get_device_name(device))
    torch.set_num_threads(allotted_cores())
    failures = count_failures("solving", compare_scores(tasks, load_solutions(options.tasks), device))
    for name, model in models(rehearsal):
        failures += count_failures(name, compare(copy.deepcopy(model), tasks[0], device))
        tuner = tuner_of(model, device, {"views": 8} if rehearsal else {})
        for line in time_ttt(tuner, tasks[:3], whole_recipe=name == "vit-18m"):
            print(f"{name}: {line}", flush=True)
        print(f"{name}: {time_offline(tuner, tasks)}", flush=True)
    print(f"{failures} checks failed." if failures else "Every check passed.")
    return int(failures > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SolverError as error:
        sys.exit(f"error: {error}")
