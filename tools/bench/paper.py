"""ViT-18M's test-time training, packed against dense."""

from functools import partial
from statistics import fmean
from typing import Any
from unittest import mock

import torch.nn.functional as F
from tqdm import tqdm

from solver import load_tasks
from solver.learning.precision import dtype_name
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.ttt import warm_up
from solver.models.catalogue import PRESETS
from solver.models.paper import attention, vit
from solver.models.paper.config import ViTConfig
from solver.models.store import new_model
from tools.bench.stepping import Stepper, tuner_of, use_device
from tools.bench.workload import seconds_for

TASKS = 12


def paper(device_name: str, config: Any = PRESETS["vit-18m"]) -> dict[str, Any]:
    """Steps of 8 views with dropout, clipping and Adam, packed and dense in turn on each task.

    `speedup` is over the dense model in plain torch. On the CPU the packed one also has a faster dropout, so
    `packing_speedup` gives the dense one that too. A dense step costs the same whatever its views, so fewer are timed.
    """
    assert isinstance(config, ViTConfig)
    device = use_device(device_name)
    on_gpu = device.type == "cuda"
    packed_steps, dense_steps = (40, 40) if on_gpu else (3, 1)
    packed = tuner_of(new_model(config, seed=0), device)
    dense = tuner_of(vit.ViT(config, packed.model.task_ids), device)
    for tuner in (packed, dense):
        warm_up(tuner)

    def step_seconds(tuner: FineTuner, seed: int, steps: int) -> float:
        stepper = Stepper(tuner, [tasks[seed]], seed)
        if on_gpu:
            stepper.train(steps)  # records the graphs
        return seconds_for(partial(stepper.train, steps)) / steps

    tasks = load_tasks("arc1-eval", limit=TASKS)
    rows: list[dict[str, Any]] = []
    same_dropout = []
    for seed, task in enumerate(tqdm(tasks, unit="task", leave=False, disable=None)):
        with mock.patch.object(vit, "drop", F.dropout), mock.patch.object(attention, "drop", F.dropout):
            slow = step_seconds(dense, seed, dense_steps)
        fast = step_seconds(packed, seed, packed_steps)
        rows.append({"task": task.id, "dense_seconds": slow, "packed_seconds": fast, "speedup": slow / fast})
        if seed % 6 == 0:
            same_dropout.append(step_seconds(dense, seed, dense_steps))
    slow, fast = (fmean(row[key] for row in rows) for key in ("dense_seconds", "packed_seconds"))
    return {
        "dtype": dtype_name(packed.dtype),
        "dense_seconds": slow,
        "packed_seconds": fast,
        "speedup": slow / fast,
        "packing_speedup": fmean(same_dropout) / fast,
        "rows": rows,
    }
