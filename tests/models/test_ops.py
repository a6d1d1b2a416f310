"""The CPU kernels against the plain torch that other devices run."""

import numpy as np
import pytest
import torch

from solver import Pair
from solver.grids.views import draw_views
from solver.models.compact import ops
from solver.models.compact.batches import make_batch
from tests.helpers import lessons_of, random_grids, tiny_model

PRECISIONS = [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)]


@pytest.fixture(scope="module")
def batch():
    examples = lessons_of([Pair(grid, grid) for grid in random_grids(6)]).examples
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
@pytest.mark.parametrize("pools", [0, 5])
def test_gather(batch, dtype, tolerance, pools):
    torch.manual_seed(0)
    own = torch.randn(len(batch.codes), 12, dtype=dtype)
    messages = torch.randn(len(own), 8 + pools * 12).round(decimals=1).to(dtype)  # rounded, so that maxima tie
    others = batch.far, batch.pools[:, :pools], 12
    assert_same_values_and_gradients(ops.gather, ops.gather_plain, (own, messages), others, tolerance)


def test_the_whole_model_is_the_same_without_kernels(batch, monkeypatch):
    model = tiny_model()
    fast = model(batch)
    monkeypatch.setattr(ops, "_has_kernels", lambda x: False)
    plain = model(batch)
    results = [[loss, *torch.autograd.grad(loss, list(model.parameters()))] for loss in (fast, plain)]
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-4)
