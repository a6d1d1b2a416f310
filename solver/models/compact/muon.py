"""Muon (Jordan et al., 2024): momentum, with each matrix's update made nearly orthogonal.

`torch.optim.Muon` iterates on one whole matrix at a time. This one iterates on the far smaller Gram matrices, all
of a size at once, and can orthogonalise bands of a matrix one by one, at a cost in proportion to their height.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from solver.models.compact.newton_schulz import COEFFICIENTS, ITERATIONS, SQUARES, add_orthogonalised
from solver.models.compact.vectors import lanes

KERNEL_THREADS = 2  # the CPU's kernel uses one thread; with more than this, torch's products are faster
TILE = 32 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 16  # two registers
SKEW = 16  # added to the kernel's rows, so that a column does not fall into a few sets of the cache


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
            matrices, kept = group["params"], 1 - group["lr"] * group["weight_decay"]
            updates = [self._with_momentum(matrix, group["momentum"]) for matrix in matrices]
            rates = [-group["lr"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5 for matrix in matrices]
            has_kernel = matrices[0].is_cpu and torch.get_num_threads() <= KERNEL_THREADS
            (descend if has_kernel else descend_plain)(matrices, updates, group["height"], kept, rates)

    def _with_momentum(self, matrix: Tensor, momentum: float) -> Tensor:
        grad, state = matrix.grad, self.state[matrix]
        assert grad is not None
        if not state:
            state["velocity"] = torch.zeros_like(grad)
        if (found_inf := getattr(self, "found_inf", None)) is None:
            return grad.lerp_(state["velocity"].lerp_(grad, 1 - momentum), momentum)
        # The scaler expects a step that overflowed to be skipped: the velocity stays, and there is no update.
        overflowed, velocity = found_inf.bool(), state["velocity"]
        torch.where(overflowed, velocity, grad, out=grad)
        return grad.lerp_(velocity.lerp_(grad, 1 - momentum), momentum).masked_fill_(overflowed, 0)


def descend_plain(matrices: list[Tensor], updates: list[Tensor], height: int, kept: float, rates: list[float]) -> None:
    """Each matrix becomes `kept` times itself, plus its rate times its update, orthogonalised in bands."""
    banded = [_bands(update, height) for update in updates]
    factors = whitening(torch.cat([update @ update.mT for update in banded])).split(list(map(len, banded)))
    for matrix, factor, update, rate in zip(matrices, factors, banded, rates, strict=True):
        _bands(matrix, height).baddbmm_(factor, update, beta=kept, alpha=rate)


def descend(matrices: list[Tensor], updates: list[Tensor], height: int, kept: float, rates: list[float]) -> None:
    """The same on the CPU."""
    for matrix, update, rate in zip(matrices, updates, rates, strict=True):
        wide, wide_update = (_wide(one.detach()).contiguous().numpy() for one in (matrix, update))
        room = _room(height, wide.shape[1], threading.get_ident())
        add_orthogonalised(wide, wide_update, height, np.float32(kept), np.float32(rate), lanes(TILE), *room)
        if not _wide(matrix).is_contiguous():
            _wide(matrix).copy_(torch.from_numpy(wide))


@lru_cache(32)
def _room(height: int, width: int, thread: int) -> list[np.ndarray]:
    """What the kernel works in. torch aligns it to cache lines."""
    side, length = (-(-size // TILE) * TILE for size in (height, width))
    shapes = (2, side, length + SKEW), (length, side + SKEW), (SQUARES, side, side + SKEW)
    return [torch.zeros(shape).numpy() for shape in shapes]


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if len(matrix) > matrix.shape[1] else matrix


def _bands(matrix: Tensor, height: int) -> Tensor:
    """A view: (M, N) or (N, M), with M <= N -> (M / height, height, N)."""
    return _wide(matrix).unflatten(0, (-1, height))
