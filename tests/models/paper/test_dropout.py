import numpy as np
import pytest
import torch

from solver.models.paper.dropout import drop, keep_hashed
from tools.plain import canvas as plain


def test_the_kernel_matches_numpy():
    rng = np.random.default_rng(0)
    for dtype in (np.int16, np.int32) * 10:
        words, keys = rng.integers(-999, 999, rng.integers(1, 3000), dtype), rng.integers(2**32, size=3).tolist()
        keep_hashed(words, *keys, out := np.empty_like(words))
        np.testing.assert_array_equal(out, plain.keep_hashed(words, *keys))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_gradient_goes_through_the_same_mask_and_scale(dtype):
    x = torch.ones(30, 40, dtype=dtype).T.requires_grad_()
    dropped = drop(x, 0.5)
    dropped.sum().backward()
    assert dropped.unique().tolist() == [0, 2]
    assert torch.equal(x.grad, dropped)


def test_masks_have_the_right_odds_follow_the_seed_and_are_independent():
    torch.manual_seed(0)
    first, second = ((drop(torch.ones(1024, 512), 0.1) == 0).float() for _ in range(2))
    torch.manual_seed(0)
    assert torch.equal(first, (drop(torch.ones(1024, 512), 0.1) == 0).float())
    assert first.mean() == pytest.approx(0.1, abs=0.002)
    for other in (second, first.roll(1, 0), first.roll(1, 1), first.roll(2, 1)):
        assert (first * other).mean() == pytest.approx(0.01, abs=0.0006)
