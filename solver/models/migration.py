"""Bring the tensors of an older file up to today's model."""

import zlib
from collections.abc import Mapping

import torch
from torch import Tensor

from solver.models.interface import Model
from solver.models.settings import Changes, Inputs


def shapes_for(model: Model, inputs: Inputs) -> dict[str, tuple[int, ...]]:
    """What the model's tensors are in a file that was trained on `inputs`."""
    shapes = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
    for name, axis in model.input_axes(inputs).items():
        shapes[name][axis.dim] = axis.length
    return {name: tuple(shape) for name, shape in shapes.items()}


def adapt_inputs(model: Model, inputs: Inputs, name: str, tensor: Tensor, draw: bool = True) -> Tensor:
    """From a file's `inputs` to the model's: the parameter `name` or, without `draw`, a statistic of its gradient.

    Whatever reads an input that the file lacks is zero, so no logit changes.
    """
    if inputs == model.config.inputs or not (theirs := model.input_axes(inputs).get(name)):
        return tensor
    ours = model.input_axes(model.config.inputs)[name]
    stored = dict(zip(theirs.segments, tensor.split(list(theirs.segments.values()), ours.dim), strict=True))
    parts = []
    for segment, length in ours.segments.items():
        part = tensor.new_zeros(*tensor.shape[: ours.dim], length, *tensor.shape[ours.dim + 1 :])
        if segment in stored and stored[segment].shape == part.shape:  # padding may differ
            part = stored[segment]
        elif draw and ours.spread:
            generator = torch.Generator().manual_seed(zlib.crc32(f"{name} {segment}".encode()))
            part.uniform_(-ours.spread, ours.spread, generator=generator)
        parts.append(part)
    return torch.cat(parts, ours.dim)


def name_optimiser_state(model: Model, recipe: Changes, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Format 1 keyed it "optimiser.index.statistic", in an order that depends on the recipe."""
    names = {parameter: name for name, parameter in model.named_parameters()}
    by_number = {
        f"{which}.{index}": names[parameter]
        for which, optimiser in enumerate(model.optimisers(model.config.offline_recipe(False).changed(recipe)))
        for index, parameter in enumerate(one for group in optimiser.param_groups for one in group["params"])
    }
    keys = {key: key.rpartition(".") for key in state}
    return {f"{by_number[number]}.{statistic}": state[key] for key, (number, _, statistic) in keys.items()}
