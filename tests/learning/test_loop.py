from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from solver.learning import loop
from solver.learning.feeding import feed
from solver.learning.loop import Learner, by_clock, by_steps, rate_factor
from solver.learning.muon import Muon
from solver.learning.precision import fast_dtype
from tests.helpers import lessons_of, make_task, tiny_model

CPU = torch.device("cpu")


def set_up(dtype=torch.float32):
    model = tiny_model()
    recipe = replace(model.ttt_recipe(), batch_cells=128)
    sampler = model.sampler(lessons_of(make_task("t", np.flipud, 0)[0].demos).examples, recipe)
    return Learner(model, recipe, dtype), sampler


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_loss_falls_in_every_precision(dtype):
    learner, sampler = set_up(dtype)
    losses = [step.loss for step in learner.run(feed(sampler, CPU, [0], threads=0), by_steps(50))]
    assert len(losses) == learner.steps == 50
    assert losses[-1] < 0.5 * losses[0]


def test_batches_drawn_ahead_by_threads_are_the_same_batches():
    _, sampler = set_up()
    plain, threaded = ([b.codes for b in islice(feed(sampler, CPU, [3], threads), 9)] for threads in (0, 3))
    torch.testing.assert_close(plain, threaded)
    assert not torch.equal(plain[0], plain[1])


def test_the_schedule_rises_holds_and_ends_at_zero():
    recipe = replace(tiny_model().ttt_recipe(), warmup=0.1, decay=0.5)
    assert [rate_factor(at, recipe) for at in (0, 0.05, 0.3, 0.75, 1)] == [0, 0.5, 1, 0.5, 0]
    assert rate_factor(0.99, replace(recipe, decay=0)) == 1


def test_the_clock_paces_from_what_is_done_to_the_deadline(monkeypatch):
    monkeypatch.setattr(loop.time, "monotonic", iter([100, 100, 105, 110, 200]).__next__)
    pace = by_clock(deadline=110, done=0.5)
    assert [pace(0) for _ in range(4)] == [0.5, 0.75, 1, 1]


def test_muon_matches_torchs():
    torch.manual_seed(0)
    starts = [torch.randn(shape) for shape in [(16, 40), (16, 40), (24, 8)]]
    ours, theirs = ([torch.nn.Parameter(start.clone()) for start in starts] for _ in range(2))
    optimisers = Muon(ours, 0.1, 0.95, 0.05, torch.float32), torch.optim.Muon(theirs, lr=0.1, weight_decay=0.05)
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0.01)  # torch's works in bfloat16
    assert (ours[0] - starts[0]).abs().max() > 0.1


@pytest.mark.parametrize(
    ("capability", "dtype"), [((6, 0), torch.float32), ((7, 5), torch.float16), ((8, 9), torch.bfloat16)]
)
def test_a_gpu_gets_bfloat16_only_where_it_is_native(monkeypatch, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert fast_dtype(torch.device("cuda:0")) == dtype
