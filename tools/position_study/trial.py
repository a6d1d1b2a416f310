"""Train one model on one task, and test it."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from solver.arc.tasks import Pair
from solver.learning.precision import autocast, fast_dtype
from solver.models.compact.muon import Muon
from tools.position_study.data import Split
from tools.position_study.plan import PRETRAINED, Arm, Scale
from tools.position_study.pretrained import Pretrained
from tools.position_study.tokens import MOST_TOKENS, PAD, encode
from tools.position_study.transformer import Layer, Transformer, Translator

SORTED_BATCHES = 8  # are drawn together and sorted by length, to save padding
TEST_BATCH, WARM_UP = 50, 0.05


class Trial(NamedTuple):
    arm: Arm
    task_id: str
    seed: int
    pretrained: str | None  # the model's name, if the arm has one


def run_trial(trial: Trial, scale: Scale, pairs: Split, device: str) -> dict[str, float]:
    """`scale` is the trial's own. Its seed sets the starting weights and the batches, alike in every arm."""
    start, arm = time.process_time(), trial.arm
    torch.manual_seed(trial.seed)
    model: Translator
    where, dtype = torch.device(device), torch.float32
    if arm.size == PRETRAINED:
        model = Pretrained(arm, str(trial.pretrained), scale.dropout)
        dtype = torch.bfloat16 if fast_dtype(where) == torch.bfloat16 else dtype  # T5 overflows in float16
    else:
        model = Transformer(arm, scale.shape(arm.size))
    optimisers = _optimisers(model.to(device).train(), scale)
    peaks = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    batches = _batches(pairs.training, scale.batch, np.random.default_rng(trial.seed))
    for progress, batch in zip((np.arange(scale.steps) + 0.5) / scale.steps, batches, strict=False):
        for group, peak in peaks if scale.scheduled else ():
            group["lr"] = peak * min(progress / WARM_UP, 1, 2 * (1 - progress))
        model.zero_grad()
        with autocast(where, dtype):
            loss = model(*_tokens(batch, arm, device))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.step()
    longest = min(2 * encode([pair.output for pair in pairs.training], arm.bracketed).shape[1], MOST_TOKENS)
    with autocast(where, dtype):
        scores = _test(model.eval(), pairs.held_out, arm, longest, device)
    return scores | {"pairs": len(pairs.training), "cpu_seconds": time.process_time() - start}


def _optimisers(model: Translator, scale: Scale) -> list[torch.optim.Optimizer]:
    layers = [module for module in model.modules() if isinstance(module, Layer) and scale.matrix_rate]
    matrices = dict.fromkeys(weight for layer in layers for weight in layer.parameters() if weight.ndim == 2)
    adam = torch.optim.AdamW([one for one in model.parameters() if one not in matrices], scale.rate, fused=True)
    return [adam, Muon(matrices, scale.matrix_rate, momentum=0.9, weight_decay=0.05, band=32)] if matrices else [adam]


def _tokens(pairs: Sequence[Pair], arm: Arm, device: str) -> list[Tensor]:
    return [encode(grids, arm.bracketed).to(device) for grids in zip(*pairs, strict=True)]


def _by_length(pairs: Sequence[Pair], size: int) -> list[list[Pair]]:
    ordered = sorted(pairs, key=lambda pair: pair.input.size)
    return [ordered[first : first + size] for first in range(0, len(ordered), size)]


def _batches(pairs: Sequence[Pair], size: int, rng: np.random.Generator) -> Iterator[list[Pair]]:
    while True:
        batches = _by_length([pairs[row] for row in rng.integers(len(pairs), size=size * SORTED_BATCHES)], size)
        yield from (batches[index] for index in rng.permutation(len(batches)))


@torch.no_grad()
def _test(model: Translator, pairs: list[Pair], arm: Arm, longest: int, device: str) -> dict[str, float]:
    """Exact match by decoding from the input alone, in percent, and the loss given the true beginnings."""
    exact, loss = 0.0, 0.0
    for batch in _by_length(pairs, TEST_BATCH):
        source, target = _tokens(batch, arm, device)
        written = model.write(source, longest)
        written = F.pad(written, (0, target.shape[1] - written.shape[1]), value=PAD)  # or cut to that length
        exact += (written == target).all(1).sum().item()
        loss += len(batch) * model(source, target).item()
    return {"exact": 100 * exact / len(pairs), "loss": loss / len(pairs)}
