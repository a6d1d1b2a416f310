"""Muon (Jordan et al., 2024): momentum, with each matrix's update made nearly orthogonal.

`torch.optim.Muon` handles one matrix at a time and always in bfloat16. This one stacks matrices of equal shape,
which matters when they are small, and works in the precision that the device is fast in. It can also orthogonalise
bands of a matrix's rows one by one, at a cost in proportion to their height.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

COEFFICIENTS = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5


def orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """(B, M, N): push all singular values towards 1 by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).to(dtype)
    x = x.mT if tall else x
    linear, cubic, quintic = COEFFICIENTS
    for _ in range(ITERATIONS):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x.mT if tall else x


class Muon(torch.optim.Optimizer):
    # A GradScaler then hands over `found_inf` as a tensor, where it would otherwise wait to read it.
    _step_supports_amp_scaling = True

    def __init__(
        self,
        matrices: Iterable[nn.Parameter],
        lr: float,
        momentum: float,
        weight_decay: float,
        dtype: torch.dtype,
        band: int = 0,
    ) -> None:
        """`band` is the number of rows that are orthogonalised together; 0 for all."""
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})
        self._dtype, self._band = dtype, band

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            matrices = group["params"]
            grads = torch.stack([matrix.grad for matrix in matrices])
            if (overflowed := getattr(self, "found_inf", None)) is not None:
                grads.masked_fill_(overflowed.bool(), 0)
            state = self.state[matrices[0]]
            if not state:
                state["velocity"] = torch.zeros_like(grads)
            velocity = state["velocity"].lerp_(grads, 1 - group["momentum"])
            rows, columns = matrices[0].shape
            band = self._band if self._band and rows <= columns and not rows % self._band else rows
            bands = grads.lerp_(velocity, group["momentum"]).view(-1, band, columns)
            updates = orthogonalise(bands, self._dtype).reshape_as(grads).float()
            if group["weight_decay"]:
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            rate = group["lr"] * max(1, rows / columns) ** 0.5
            torch._foreach_add_(matrices, updates.unbind(), alpha=-rate)
