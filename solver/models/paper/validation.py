"""The VARC authors' measure of offline weights, with which an imported file can be checked."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from solver.arc.errors import InputError
from solver.arc.pairs import PairTable
from solver.arc.tasks import Pair, Solutions, Task
from solver.models.interface import Model, require_finite
from solver.models.paper.canvas import BACKGROUND, draw_canvases, draw_placements
from solver.models.paper.canvas_model import CanvasModel

SCALE = 2


@torch.no_grad()
def exact_matches(model: Model, tasks: Sequence[Task], solutions: Solutions) -> Iterator[bool]:
    """For each test pair: whether the task's offline token gives every target pixel, in float32 and with no TTT."""
    if not isinstance(model, CanvasModel):
        raise InputError(f"this check is for VARC's models, and these weights hold a {model.config.family} one")
    if unknown := [task.id for task in tasks if task.id not in model.task_ids]:
        raise InputError(f"the weights have no token for {len(unknown)} of the tasks, such as {unknown[0]}")
    for task in tasks:
        row = np.array([model.task_ids.index(task.id)])
        for pair in map(Pair, task.test_inputs, solutions[task.id]):
            size = np.maximum(pair.input.shape, pair.output.shape)
            if size.max() > model.config.max_side:
                yield False
                continue
            placements = draw_placements(np.random.default_rng(0), size[None], model.config.max_side, SCALE, "none")
            canvases = draw_canvases(PairTable.from_groups([(task.id, [pair])]), placements, model.config.canvas)
            batch = model.make_batch(row, *canvases, weight=0.0, few_shapes=model.device.type != "cpu")
            logits, target = model.logits_and_target(batch.to(model.device))
            yield bool((require_finite(logits).argmax(-1) == target)[target != BACKGROUND].all())
