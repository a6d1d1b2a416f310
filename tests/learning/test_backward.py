"""What CUDA graphs rely on, as far as the CPU can show it."""

import copy

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from solver import Pair
from solver.learning.backward import Backward, ReplayedBackward
from solver.learning.errors import GraphError
from solver.methods.network import fine_tuner
from solver.methods.network.ttt import solve_tasks
from solver.models.compact import ops
from solver.models.interface import Stream
from tests.helpers import TINY_VIT, dataset_of, each_family, make_task, random_grid, tiny_model, tuner_of

SMALL = {"batch_cells": 256, "batch": 4, "pass_size": 2, "dropout": 0}


def traced(work):
    """Like a CUDA graph, a trace repeats operations on fixed memory and runs none of the Python in between."""
    work()
    return make_fx(work)()


def sampler_of(model, few_shapes=True):
    rng = np.random.default_rng(0)
    examples = dataset_of(*([Pair(random_grid(rng, 7), random_grid(rng, 7))] for _ in range(3))).examples
    return model.sampler(examples, model.config.ttt_recipe(on_gpu=False).changed(SMALL), Stream(0, 0, 1, few_shapes))


def gradients(backward, draw):
    backward.clear()
    losses = [backward(batch, torch.tensor(3.0)) for batch in draw.passes]
    return [sum(losses), *(parameter.grad for parameter in backward.model.parameters())]


@each_family
def test_replays_of_padded_batches_give_the_gradients_of_plain_passes(config, monkeypatch):
    monkeypatch.setattr(ops, "_has_kernels", lambda x: False)
    model = tiny_model(config=config)
    plain = Backward(copy.deepcopy(model), torch.float32, 0.0)
    replayed = ReplayedBackward(model, torch.float32, 0.0, traced)
    for step in range(5):
        expected = gradients(plain, sampler_of(model, few_shapes=False)(step))
        assert_close(gradients(replayed, sampler_of(model)(step)), expected, rtol=1e-3, atol=1e-5)
    assert 1 <= len(replayed.recordings) <= 2


def test_recordings_are_made_once_and_serve_every_later_task(monkeypatch):
    def solve(tasks):
        tuner = tuner_of(tiny_model(config=TINY_VIT), views=4, batch=4, dropout=0, rate=0.01)
        for task in tasks:
            solve_tasks([tuner], [task], 0, steps=3)
        return tuner.model.head.weight

    def counted(work):
        recorded.append(work)
        return traced(work)

    tasks, recorded = [make_task("a", np.flipud, 0)[0], make_task("b", np.transpose, 1, demos=2, side=6)[0]], []
    expected = solve(tasks[1:])
    monkeypatch.setattr(fine_tuner, "fastest_backward", lambda *settings: ReplayedBackward(*settings[:3], counted))
    assert_close(solve(tasks), expected, rtol=0, atol=1e-4)
    assert len(recorded) == 1


@pytest.mark.parametrize(
    ("said", "kind"), [("not permitted when capturing", GraphError), ("out of memory", MemoryError)]
)
def test_a_failed_recording_asks_for_a_new_process_or_a_smaller_batch(said, kind):
    def failing(work):
        raise RuntimeError(said)

    model = tiny_model(config=TINY_VIT)
    with pytest.raises(kind, match=said):
        gradients(ReplayedBackward(model, torch.float32, 0.0, failing), sampler_of(model)(0))


@each_family
def test_a_pass_off_the_cpu_reads_no_value_back_and_mixes_no_devices(config):
    """The meta device has shapes but no values, so either mistake raises."""
    model = tiny_model(config=config)
    batch = sampler_of(model)(0).passes[0].to(torch.device("meta"))
    model.to("meta")(batch, 0.1).backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters() if parameter.requires_grad)
