import copy
from itertools import islice

import numpy as np
import pytest
import torch

from solver.learning import loop
from solver.learning.dataloader import feed
from solver.learning.loop import by_clock, by_steps
from solver.learning.precision import FIRST_SCALE, fast_dtype
from solver.models.compact.muon import Muon
from solver.models.interface import Stream
from tests.helpers import TINY, TINY_VIT, dataset_of, each_family, make_task, tiny_model, tuner_of

CPU = torch.device("cpu")


def set_up(config=TINY, dtype=torch.float32, **settings):
    quick = {"batch_cells": 128} if config is TINY else {"rate": 3e-3, "batch": 3}
    trainer = tuner_of(tiny_model(config=config), dtype, **quick | settings).begin(["t0"], seed=0)
    examples = dataset_of(make_task("t", np.flipud, 0)[0].demos).examples
    return trainer, trainer.model.sampler(examples, trainer.recipe, Stream(0))


@each_family
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_loss_falls_in_every_precision(config, dtype):
    trainer, sampler = set_up(config, dtype, **({} if config is TINY else {"pass_size": 3}))
    steps, factor = (50, 0.5) if config is TINY else (12, 0.9)
    losses = [step.loss for step in trainer.run(feed(sampler, CPU, threads=0), by_steps(steps))]
    assert len(losses) == trainer.steps == steps
    assert losses[-1] < factor * losses[0]


@each_family
def test_every_trained_parameter_has_one_optimiser_and_gets_a_gradient(config):
    trainer, sampler = set_up(config)
    trainer.warm_up(sampler)
    held = [id(p) for optimiser in trainer.optimisers for group in optimiser.param_groups for p in group["params"]]
    assert sorted(held) == sorted(id(p) for p in trainer.model.parameters() if p.grad is not None)
    assert len(held) == sum(p.requires_grad for p in trainer.model.parameters())


def test_batches_drawn_ahead_by_threads_are_the_same_batches():
    _, sampler = set_up()
    plain, threaded = ([d.passes[0].codes for d in islice(feed(sampler, CPU, threads), 9)] for threads in (0, 3))
    torch.testing.assert_close(plain, threaded)
    assert not torch.equal(plain[0], plain[1])


def test_the_gradient_is_clipped_after_its_scale_is_taken_out():
    trainer, sampler = set_up(TINY_VIT, torch.float16, clip_norm=0.01)
    next(trainer.run(feed(sampler, CPU, threads=0), by_steps(1)))
    assert torch.cat([p.grad.flatten() for p in trainer.model.parameters()]).norm() == pytest.approx(0.01, rel=1e-3)


def test_a_step_that_overflows_in_float16_is_skipped_and_halves_the_scale():
    trainer, sampler = set_up(dtype=torch.float16, weight_decay=0)
    steps = trainer.run(feed(sampler, CPU, threads=0), by_steps(9))
    next(steps)
    before = copy.deepcopy([list(trainer.model.parameters()), trainer.optimiser_state()])
    scale = trainer._scaler.get_scale()
    for parameter in trainer.model.parameters():
        parameter.register_hook(lambda grad: grad * torch.inf)
    next(steps)
    torch.testing.assert_close([list(trainer.model.parameters()), trainer.optimiser_state()], before, rtol=0, atol=0)
    assert trainer._scaler.get_scale() == scale / 2 == FIRST_SCALE / 2


def test_a_step_is_given_up_when_the_end_comes_between_its_passes():
    trainer, sampler = set_up(TINY_VIT, pass_size=1)
    before, progress = trainer.model.head.weight.clone(), iter([0.5, 1.0])
    assert not list(trainer.run(feed(sampler, CPU, threads=0), lambda steps: next(progress)))
    assert torch.equal(trainer.model.head.weight, before)


def test_the_compact_schedule_rises_holds_and_ends_at_zero():
    recipe = TINY.ttt_recipe(on_gpu=False).changed({"warmup": 0.1, "decay": 0.5})
    assert [recipe.rate_factor(at) for at in (0, 0.05, 0.3, 0.75, 1)] == [0, 0.5, 1, 0.5, 0]
    assert recipe.changed({"decay": 0}).rate_factor(0.99) == 1


def test_the_clock_paces_from_what_is_done_to_the_deadline(monkeypatch):
    monkeypatch.setattr(loop.time, "monotonic", iter([100, 100, 105, 110, 200]).__next__)
    pace = by_clock(deadline=110, done=0.5)
    assert [pace(0) for _ in range(4)] == [0.5, 0.75, 1, 1]


def test_muon_matches_torchs():
    torch.manual_seed(0)
    starts = [torch.randn(shape) for shape in [(16, 40), (16, 40), (24, 8)]]
    ours, theirs = ([torch.nn.Parameter(start.clone()) for start in starts] for _ in range(2))
    optimisers = Muon(ours, 0.1, 0.95, 0.05), torch.optim.Muon(theirs, lr=0.1, weight_decay=0.05)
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
