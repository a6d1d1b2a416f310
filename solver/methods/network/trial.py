"""A device's proof that it can learn: a tiny task, through the very path that real ones take."""

import numpy as np
import torch

from solver.arc.errors import SolverError
from solver.arc.tasks import Pair, Task
from solver.learning.loop import by_steps
from solver.learning.memory import memory_errors
from solver.learning.precision import autocast
from solver.methods.network.fine_tuner import FineTuner
from solver.methods.network.ttt import Adaptation, TrainingRun

SIDE, DEMOS = 5, 3
LENGTHS = 32, 256  # in steps; the longer is tried only if the shorter has failed
LEFT_OF_LOSS = 0.9  # at most. A model that learns nothing keeps all of it
MOST_HALVINGS = 5


def check_learning(tuner: FineTuner) -> None:
    """Raises unless the loss falls. With less memory than its batch needs, the tuner gets a smaller one."""
    for halvings in range(MOST_HALVINGS + 1):
        tuner.use_fallback(halvings, float32=False)
        try:
            with memory_errors():
                return _learn(tuner)
        except MemoryError:
            if halvings == MOST_HALVINGS:
                raise


def _learn(tuner: FineTuner) -> None:
    side = min(SIDE, tuner.config.config.max_side)
    grids = np.random.default_rng(0).integers(1, 5, (DEMOS + 1, side, side), dtype=np.uint8)
    task = Task("trial", tuple(Pair(grid, grid + 4) for grid in grids[1:]), (grids[0],))
    for steps in LENGTHS:
        run = TrainingRun(Adaptation([task], seed=0), tuner)
        before = _loss(run)
        run.train(by_steps(steps))
        run.vote(run.final_rounds[0])
        if (after := _loss(run)) <= LEFT_OF_LOSS * before:
            return
    raise SolverError(
        f"it does not learn: in {steps} steps on a tiny task the loss went from {before:.3g} to {after:.3g}"
    )


def _loss(run: TrainingRun) -> float:
    """Always on the same batch."""
    model = run.trainer.model
    with torch.no_grad(), autocast(model.device, run.trainer.backward.dtype):
        return float(model(run.sampler(0).passes[0].to(model.device), 0.0))
