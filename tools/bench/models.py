"""Each family's training steps and prediction, as a share of the machine's rate of matrix products."""

import copy
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.utils import flop_counter

from solver import Task
from solver.arc.corpus import load_corpus
from solver.learning.backward import Backward
from solver.learning.dataloader import feed
from solver.learning.precision import dtype_name
from solver.methods.network.variants import TaskVariants
from solver.models.catalogue import PRESETS
from solver.models.compact.inputs import stock
from solver.models.examples import Dataset
from solver.models.headers import shipped_weights
from solver.models.interface import Model, Stream
from solver.models.store import load_model, new_model
from solver.workers.devices import allotted_cores
from tools.bench.stepping import Stepper, product_rate, tuner_of, use_device
from tools.bench.workload import seconds_for, small_and_large

_ATEN = torch.ops.aten
# torch has no formula for the CPU's fused attention.
_CPU_ATTENTION = {
    _ATEN._scaled_dot_product_flash_attention_for_cpu: lambda *shapes, **_: flop_counter.sdpa_flop_count(*shapes[:3]),
    _ATEN._scaled_dot_product_flash_attention_for_cpu_backward: (
        lambda *shapes, **_: flop_counter.sdpa_backward_flop_count(*shapes[:4])
    ),
}


def compact(device: str) -> dict[str, Any]:
    return time_model(load_model(shipped_weights()), device, calls=40)


def vit(device: str) -> dict[str, Any]:
    return {"model": "vit-18m"} | time_model(new_model(PRESETS["vit-18m"], 0), device, 1 if device == "cpu" else 40)


def unet(device: str) -> dict[str, Any]:
    name, calls = ("unet-7m", 1) if device == "cpu" else ("unet-55m", 10)
    return {"model": name} | time_model(new_model(PRESETS[name], 0), device, calls)


def time_model(model: Model, device_name: str, calls: int) -> dict[str, Any]:
    device = use_device(device_name)
    tuner = tuner_of(model, device)
    peak, rows = product_rate(device, tuner.dtype), []
    for size, task in small_and_large().items():
        for unit, work in ("step", Stepper.train), ("view", Stepper.predict):
            flops, count = _count_flops(copy.deepcopy(model), task, partial(work, count=calls))
            stepper = Stepper(tuner, [task])
            if device.type == "cuda":
                work(stepper, calls)  # records the graphs
            seconds = seconds_for(partial(work, stepper, calls))
            each = seconds / (calls if unit == "step" else count)
            rates = {"gflops": flops / seconds / 1e9, "share_of_peak": flops / seconds / peak}
            rows.append({"task": size, "unit": unit, "ms": 1000 * each} | rates)
    return {"dtype": dtype_name(tuner.dtype), "peak_gflops": peak / 1e9, "rows": rows}


def _count_flops(model: Model, task: Task, work: Callable[[Stepper], int]) -> tuple[int, int]:
    """Of the products in `work`, and what it returns."""
    stepper = Stepper(tuner_of(model, model.device), [task])
    trainer = stepper.trainer
    trainer.backward = Backward(model, trainer.backward.dtype, trainer.recipe.dropout)  # a graph would hide them
    with flop_counter.FlopCounterMode(display=False, custom_mapping=_CPU_ATTENTION) as counter:
        count = work(stepper)
    return counter.get_total_flops(), count


def feed_rate(device: str) -> dict[str, Any]:
    """How fast the compact model's offline batches of a GPU's size are drawn, by the number of threads."""
    pairs, config = load_corpus(["arc1-train"]), PRESETS["compact"]
    recipe: Any = config.offline_recipe(on_gpu=True)
    sampler = new_model(config, 0).sampler(Dataset(pairs, pairs.task_ids()).examples, recipe, Stream(0))
    sampler(0)
    rows = []
    for threads in sorted({1, allotted_cores()}):
        start = time.perf_counter()
        with closing(feed(sampler, torch.device("cpu"), threads)) as draws:
            examples = [drawn.examples for drawn in islice(draws, 30 * threads)]
            seconds = time.perf_counter() - start
        cells = len(examples) * recipe.batch_cells
        rows.append(
            {"threads": threads, "cells_per_second": cells / seconds, "samples_per_second": sum(examples) / seconds}
        )
    return {"rows": rows}


def batch_rate(device: str, steps: int = 100) -> dict[str, Any]:
    """Test-time batches of a GPU's size that one thread draws in a second: described afresh, and from a stock.

    Making the stock is included.
    """
    model, rows = new_model(config := PRESETS["compact"], 0), []

    def draw(task: Task, count: int) -> int:
        examples = TaskVariants([task], 1, np.random.default_rng(0)).examples
        sampler = model.sampler(examples, config.ttt_recipe(on_gpu=True), Stream(0, few_shapes=True))
        return sum(sampler(step).examples for step in range(count))

    for size, task in small_and_large().items():
        rates = {}
        for name, most_cells in (("afresh", 0), ("stocked", stock.MOST_CELLS)):
            with mock.patch.object(stock, "MOST_CELLS", most_cells):
                draw(task, 1)
                start, samples = time.process_time(), draw(task, steps)
                rates[name] = steps / (time.process_time() - start)
        speedup = {"stocked_samples": samples / steps * rates["stocked"], "speedup": rates["stocked"] / rates["afresh"]}
        rows.append({"task": size} | rates | speedup)
    return {"rows": rows}
