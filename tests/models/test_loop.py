"""The compact model's loop, and what a long run on a GPU adds."""

import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from solver import InputError, Pair
from solver.learning.backward import Backward
from solver.methods.network.ttt import solve_tasks
from solver.models.interface import Stream
from solver.models.settings import offline_method, ttt_configs
from solver.models.store import grown
from tests.helpers import LOOPED, TINY, dataset_of, make_task, random_grid, tiny_model, tuner_of


def sampler_of(model, **settings):
    rng = np.random.default_rng(0)
    examples = dataset_of(*([Pair(random_grid(rng, 7), random_grid(rng, 7))] for _ in range(3))).examples
    recipe = model.config.ttt_recipe(on_gpu=False).changed({"batch_cells": 256} | settings)
    return model.sampler(examples, recipe, Stream(0, few_shapes=True))


@torch.no_grad()
def test_neither_growing_a_loop_nor_a_further_round_of_it_changes_the_earlier_drafts():
    plain = tiny_model()
    batch = sampler_of(plain)(0).passes[0]
    once, thrice = (grown(plain, LOOPED.changed({"loops": loops}), seed=0).drafts(batch) for loops in (1, 3))
    assert [len(once), len(thrice)] == [2, 4]
    assert_close(once[:1], plain.drafts(batch), rtol=0, atol=0)
    assert_close(thrice[:2], once, rtol=0, atol=0)
    assert not torch.allclose(thrice[2], thrice[1])


@pytest.mark.parametrize(("stored", "loops"), [(2, 0), (0, 2)])
def test_the_loop_is_trained_only_if_the_tuner_runs_it(stored, loops):
    model = tiny_model(config=LOOPED.changed({"loops": stored}))
    before = copy.deepcopy(model.loop.state_dict())
    solve_tasks([tuner_of(model, views=1, loops=loops)], [make_task("flip", np.flipud, 0)[0]], 0, steps=3)
    assert {torch.equal(before[name], after) for name, after in model.loop.state_dict().items()} == {not loops}


@pytest.mark.parametrize(("changes", "on_cpu", "on_gpu"), [({}, 0, 3), ({"loops": 1}, 1, 1), ({"loops": 0}, 0, 0)])
def test_only_a_gpu_loops_unless_the_user_says_otherwise(changes, on_cpu, on_gpu):
    stored = [LOOPED.changed({"loops": 3})]
    assert [ttt_configs(stored, changes, gpu)[0].config.loops for gpu in (False, True)] == [on_cpu, on_gpu]


def test_weights_can_gain_a_loop_but_not_change_theirs():
    assert offline_method(TINY, {"loop": "fn", "loops": 2}, False, has_weights=True)[0].loop == "fn"
    assert offline_method(LOOPED, {"loop": "na", "loop_hidden": "32"}, False, has_weights=True)[0] == LOOPED
    with pytest.raises(InputError, match="loop cannot be set here"):
        offline_method(LOOPED, {"loop": "fn"}, False, has_weights=True)
    with pytest.raises(InputError, match="has no loop"):
        TINY.adjusted({"loops": 1})


def test_fading_moves_its_share_of_the_embeddings_evenly_towards_the_mean():
    sampler = sampler_of(tiny_model(), fade=0.25, batch_cells=4096)
    shares = torch.cat([sampler(step).passes[0].shares.flatten() for step in range(20)])
    faded = shares[shares < 1]
    assert len(faded) / len(shares) == pytest.approx(0.25, abs=0.04)
    assert faded.mean() == pytest.approx(0.5, abs=0.05)


def test_the_repeated_parts_compile_whole_and_once_for_each_kind():
    def record(graph, inputs):
        graphs.append(graph)
        return graph

    model, graphs = tiny_model(config=LOOPED), []
    compiled = copy.deepcopy(model)
    for part in compiled.repeated_parts():
        part.compile(backend=record, fullgraph=True, dynamic=False)
    for step in range(2):
        for one in model, compiled:
            Backward(one, torch.float32, 0.0)(sampler_of(model)(step).passes[0], torch.ones(()))
    assert len(graphs) == 5
    assert_close(*([weight.grad for weight in one.parameters()] for one in (model, compiled)), rtol=1e-3, atol=1e-4)
