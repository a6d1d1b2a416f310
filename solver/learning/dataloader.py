"""An endless stream of training batches on a device."""

import itertools
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from solver.models.interface import Draw, Sampler

QUEUED_STEPS = 3  # how far a GPU may lag behind; more would make the clock lie about the work done


def feed(sampler: Sampler, device: torch.device, threads: int, first_step: int = 0) -> Generator[Draw, None, None]:
    """With `threads` above 0, that many draw ahead of the consumer."""
    on_gpu = device.type == "cuda"

    def draw(step: int) -> Draw:
        drawn = sampler(step)
        if not on_gpu:
            return drawn
        with torch.cuda.device(device):  # a new thread would otherwise pin through the first GPU
            return drawn._replace(passes=[batch.map(Tensor.pin_memory) for batch in drawn.passes])

    def moved(drawn: Draw) -> Draw:
        return drawn._replace(passes=[batch.to(device) for batch in drawn.passes])

    steps = itertools.count(first_step)
    if not threads:
        yield from (moved(draw(step)) for step in steps)
        return
    queued: deque[torch.cuda.Event] = deque()
    with ThreadPoolExecutor(threads) as pool:
        ahead = deque(pool.submit(draw, next(steps)) for _ in range(threads + 1))
        for step in steps:
            ahead.append(pool.submit(draw, step))
            yield moved(ahead.popleft().result())
            if on_gpu:
                queued.append(torch.cuda.current_stream(device).record_event())
                if len(queued) > QUEUED_STEPS:
                    queued.popleft().synchronize()
