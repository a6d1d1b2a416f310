"""Muon (Jordan et al., 2024): momentum, with each matrix's update made nearly orthogonal.

`torch.optim.Muon` iterates on one whole matrix at a time. This one iterates on the far smaller Gram matrices, all
of a size at once, and can orthogonalise bands of a matrix one by one, at a cost in proportion to their height.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

COEFFICIENTS = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5


def whitening(grams: Tensor) -> Tensor:
    """From (B, M, M) `x @ x.mT`, the matrices whose product with `x` is what Newton-Schulz iteration makes of it.

    It needs float32: the iteration magnifies the rounding errors of `grams` some 200,000 times.
    """
    linear, cubic, quintic = COEFFICIENTS
    squares = grams.diagonal(dim1=1, dim2=2).sum(1).clamp(min=1e-24)[:, None, None]
    grams, factors = grams / squares, None
    for iteration in range(ITERATIONS):
        factor = torch.baddbmm(grams, grams, grams, beta=cubic, alpha=quintic)
        factor.diagonal(dim1=1, dim2=2).add_(linear)
        factors = factor * squares.rsqrt() if factors is None else factor @ factors
        if iteration < ITERATIONS - 1:
            grams = factor @ grams @ factor
    assert factors is not None
    return factors


class Muon(torch.optim.Optimizer):
    """A step overwrites the gradients."""

    # A GradScaler then hands over `found_inf` as a tensor, where it would otherwise wait to read it.
    _step_supports_amp_scaling = True

    def __init__(
        self, matrices: Iterable[nn.Parameter], lr: float, momentum: float, weight_decay: float, band: int = 0
    ) -> None:
        """`band` is the number of rows, or of a tall matrix's columns, that are orthogonalised together; 0 for all."""
        by_height = defaultdict(list)
        for matrix in matrices:
            side = min(matrix.shape)
            by_height[band if band and not side % band else side].append(matrix)
        groups = [{"params": group, "height": height} for height, group in by_height.items()]
        super().__init__(groups, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            matrices, height = group["params"], group["height"]
            updates = [_bands(self._with_momentum(matrix, group["momentum"]), height) for matrix in matrices]
            factors = whitening(torch.cat([update @ update.mT for update in updates])).split(list(map(len, updates)))
            for matrix, factor, update in zip(matrices, factors, updates, strict=True):
                rate = group["lr"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
                kept = 1 - group["lr"] * group["weight_decay"]
                _bands(matrix, height).baddbmm_(factor, update, beta=kept, alpha=-rate)

    def _with_momentum(self, matrix: Tensor, momentum: float) -> Tensor:
        grad, state = matrix.grad, self.state[matrix]
        assert grad is not None
        if (overflowed := getattr(self, "found_inf", None)) is not None:
            grad.masked_fill_(overflowed.bool(), 0)
        if not state:
            state["velocity"] = torch.zeros_like(grad)
        return grad.lerp_(state["velocity"].lerp_(grad, 1 - momentum), momentum)


def _bands(matrix: Tensor, height: int) -> Tensor:
    """A view: (M, N) or (N, M), with M <= N -> (M / height, height, N)."""
    return (matrix.T if len(matrix) > matrix.shape[1] else matrix).unflatten(0, (-1, height))
