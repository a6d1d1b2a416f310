"""Split a recipe's passes until they fit the device's memory."""

import logging
from collections.abc import Callable

import torch
import torch.distributed as dist

from solver.arc.errors import SolverError
from solver.learning.backward import Backward
from solver.learning.memory import memory_errors
from solver.learning.precision import fast_dtype
from solver.models.interface import Model, Sampler
from solver.models.settings import Recipe

log = logging.getLogger(__name__)

MOST_HALVINGS = 8
HEADROOM = 0.15  # of a GPU's memory, for dearer batches, the optimisers' state and the graphs' inputs


def needs_fitting(device: torch.device) -> bool:
    """A host that runs out of memory tends to kill the process rather than say so."""
    return device.type == "cuda"


def fitting_recipe(model: Model, recipe: Recipe, sampler_for: Callable[[Recipe], Sampler]) -> Recipe:
    """Its steps are as large as those of `recipe`. All processes come to the same one."""
    halvings = 0
    while halvings <= MOST_HALVINGS and not _fits(model, sampler_for(recipe.split(halvings)), recipe.dropout):
        halvings += 1
    if dist.is_initialized():
        dist.all_reduce(most := torch.tensor(halvings), dist.ReduceOp.MAX)
        halvings = int(most)
    if halvings > MOST_HALVINGS:
        raise SolverError(
            f"the model does not fit the memory of {model.device}, even in 1/{2**MOST_HALVINGS} of a pass"
        )
    if halvings:
        log.warning(f"A pass does not fit the memory of {model.device}, so each is split into {2**halvings}.")
    return recipe.split(halvings)


def _fits(model: Model, sampler: Sampler, dropout: float) -> bool:
    device = model.device
    spare = int(HEADROOM * torch.cuda.get_device_properties(device).total_memory) if device.type == "cuda" else 0
    try:
        with memory_errors():
            weight = torch.zeros(spare // 4 + 1, device=device)[0]  # a view, which holds the headroom during the pass
            Backward(model, fast_dtype(device), dropout)(sampler(0).passes[0].to(device), weight)
    except MemoryError:
        return False
    finally:
        model.zero_grad()
    return True
