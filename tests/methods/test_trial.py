"""A GPU's trial, on the CPU with the faults that a GPU might have."""

import pytest
import torch

from solver import SolverError
from solver.learning.backward import Backward
from solver.learning.loop import Trainer
from solver.methods.network import trial
from solver.models.headers import shipped_weights
from solver.models.store import load_model
from tests.helpers import TINY, each_family, tiny_model, tuner_of


@each_family
def test_a_working_device_passes(config):
    small = {"batch_cells": 64} if config is TINY else {"batch": 2}
    trial.check_learning(tuner := tuner_of(tiny_model(config=config), variants=1, views=2, **small))
    assert tuner.model.task_ids == ["0"]


@pytest.mark.parametrize("broken", [(Trainer, "_update"), (torch.Tensor, "backward")])
def test_a_device_whose_steps_change_nothing_fails(monkeypatch, broken):
    monkeypatch.setattr(trial, "LENGTHS", (2, 4))
    monkeypatch.setattr(
        Backward, "clear", lambda self: [setattr(p, "grad", 0 * p.data) for p in self.model.parameters()]
    )
    monkeypatch.setattr(*broken, lambda *arguments: None)
    with pytest.raises(SolverError, match="does not learn: in 4 steps"):
        trial.check_learning(tuner_of(tiny_model(), views=2))


def test_a_device_with_little_memory_passes_with_a_smaller_batch():
    def limited(model, given):
        if len(given[0].codes) > 128:
            raise torch.OutOfMemoryError

    tuner = tuner_of(tiny_model(), views=2)
    tuner.model.register_forward_pre_hook(limited)
    trial.check_learning(tuner)
    assert tuner.config.recipe.batch_cells == 128


def test_the_shipped_weights_pass_at_once_with_their_loops(monkeypatch):
    monkeypatch.setattr(trial, "LENGTHS", trial.LENGTHS[:1])
    model = load_model(shipped_weights())
    assert model.config.loops
    trial.check_learning(tuner_of(model, loops=model.config.loops, batch_cells=128, views=2))
