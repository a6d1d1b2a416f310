"""An endless stream of training batches on a device."""

import itertools
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from solver.models.interface import Batch, Sampler


def feed(
    sampler: Sampler, device: torch.device, seed: Sequence[int], threads: int, first_step: int = 0
) -> Generator[Batch, None, None]:
    """A batch depends only on `seed` and its step. With `threads` above 0, that many draw ahead of the consumer."""

    def draw(step: int) -> Batch:
        return sampler(np.random.default_rng([*seed, step])).pinned_for(device)

    steps = itertools.count(first_step)
    if not threads:
        yield from (draw(step).to(device) for step in steps)
        return
    with ThreadPoolExecutor(threads) as pool:
        ahead = deque(pool.submit(draw, next(steps)) for _ in range(threads + 1))
        for step in steps:
            ahead.append(pool.submit(draw, step))
            yield ahead.popleft().result().to(device)
