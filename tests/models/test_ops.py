"""The CPU kernels against the plain torch that other devices run."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from solver import Pair
from solver.grids.views import draw_views
from solver.models.compact import ops
from solver.models.compact.batches import make_batch
from solver.models.compact.model import CODE_STARTS, FEATURES
from tests.helpers import TINY, dataset_of, random_grids, tiny_model

PRECISIONS = [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)]


@pytest.fixture(scope="module")
def batch():
    examples = dataset_of([Pair(grid, grid) for grid in random_grids(6)]).examples
    return make_batch(examples, np.arange(10), draw_views(np.random.default_rng(0), 10), landmarks=64, chunks=64)


def assert_same_values_and_gradients(fast, plain, inputs, others, tolerance):
    results = []
    for function in (fast, plain):
        leaves = [tensor.clone().requires_grad_() for tensor in inputs]
        out = function(*leaves, *others)
        torch.manual_seed(1)
        results.append([out, *torch.autograd.grad(out, leaves, torch.randn_like(out))])
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
def test_modulate(batch, dtype, tolerance):
    torch.manual_seed(0)
    inputs = torch.randn(len(batch.codes), 40, dtype=dtype), torch.randn(len(batch), 2, 40)
    assert_same_values_and_gradients(ops.modulate, ops.modulate_plain, inputs, [batch.owner], tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("pools", [0, 8])
def test_gather(batch, dtype, tolerance, pools):
    torch.manual_seed(0)
    own = torch.randn(len(batch.codes), 12, dtype=dtype)
    messages = torch.randn(len(own), 8 + pools * 12).round(decimals=1).to(dtype)  # rounded, so that maxima tie
    others = batch.far, batch.pools[:, :pools], 12
    assert_same_values_and_gradients(ops.gather, ops.gather_plain, (own, messages), others, tolerance)


@pytest.mark.parametrize("hidden", [1, 200])
def test_add_mlp(batch, hidden):
    torch.manual_seed(0)
    cells, keep = len(batch.codes) - 32, torch.nn.functional.dropout(torch.ones(len(batch.owner) - 1, hidden), 0.3)
    # Whole numbers, so that no rounding decides whether a unit is on.
    shapes = (cells, 64), (cells, 128), (hidden, 128), (64, hidden)
    inputs = [torch.randint(-2, 3, shape) / 8 for shape in shapes]
    assert "SparseMlp" in ops.add_mlp(inputs[0].clone().requires_grad_(), *inputs[1:], keep).grad_fn.name()
    assert_same_values_and_gradients(ops.add_mlp, ops.add_mlp_plain, inputs, [keep], 1e-4)


@pytest.mark.parametrize("seen_width", [128, 72])
def test_add_mlp_in_bfloat16_and_with_any_width_of_what_is_seen(seen_width):
    torch.manual_seed(0)
    shapes = (64, 64), (64, seen_width), (32, seen_width), (64, 32)
    inputs, keep = [torch.randint(-1, 2, shape) / 8 for shape in shapes], torch.randint(2, (2, 32)) * 2.0
    assert "SparseMlp" in ops.add_mlp(inputs[0].clone().requires_grad_(), *inputs[1:], keep).grad_fn.name()
    for dtype, tolerance in PRECISIONS:
        *tensors, mask = (tensor.to(dtype) for tensor in (*inputs, keep))
        assert_same_values_and_gradients(ops.add_mlp, ops.add_mlp_plain, tensors, [mask], tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
def test_embed(batch, dtype, tolerance):
    torch.manual_seed(0)
    keep, starts = torch.randint(2, (len(batch.owner), FEATURES)).to(dtype) * 2, torch.from_numpy(CODE_STARTS[:-1])
    fast, plain = (partial(function, batch.codes, starts) for function in (ops.embed, ops.embed_plain))
    assert_same_values_and_gradients(fast, plain, [torch.randn(8, FEATURES, dtype=dtype)], [keep], tolerance)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_an_mlp_does_not_hide_nan(dtype):
    x, weight = torch.zeros(32, 64, dtype=dtype), torch.ones(64, 64, dtype=dtype)
    assert ops.add_mlp(x, x + torch.nan, weight, weight, weight[:1]).isnan().all()


def test_the_whole_model_is_the_same_without_kernels(batch, monkeypatch):
    model = tiny_model(config=replace(TINY, width=64))
    torch.manual_seed(0)
    fast = model(batch, 0.2)
    monkeypatch.setattr(ops, "_is_sparse", lambda *given: False)
    monkeypatch.setattr(ops, "_has_kernels", lambda x: False)
    torch.manual_seed(0)
    plain = model(batch, 0.2)
    results = [[loss, *torch.autograd.grad(loss, list(model.parameters()))] for loss in (fast, plain)]
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-4)
