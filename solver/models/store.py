"""Models to and from weight files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from solver.arc.errors import InputError, SolverError
from solver.arc.files import PathLike, write_atomically
from solver.models.families import build_model
from solver.models.headers import OPTIMISER_PREFIX, Header, read_header
from solver.models.interface import Model
from solver.models.migration import adapt_inputs, name_optimiser_state, shapes_for
from solver.models.settings import Config

NEW_TASK_PREFIX = "new_task."  # and a task table's name: the row that new tasks start from
UNTRAINED = "untrained"  # the one task of a model that has met none


def new_model(config: Config, seed: int) -> Model:
    """With random weights."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return build_model(config, [UNTRAINED])


def grown(model: Model, config: Config, seed: int) -> Model:
    """With the parts that `config` adds to the model's own, which get random weights."""
    if config == model.config:
        return model
    larger = new_model(config, seed)
    larger.set_tasks(model.task_ids)
    larger.load_state_dict(larger.state_dict() | model.state_dict())
    larger.new_task = model.new_task
    return larger


def save_model(
    model: Model, path: PathLike, training: list[dict[str, Any]], dtype: torch.dtype = torch.float32
) -> None:
    header = Header(config=model.config, task_ids=model.task_ids, training=training, inputs=model.config.inputs)
    weights = {name: tensor.to(dtype) for name, tensor in model.state_dict().items()}
    write_tensors(path, header, weights | {NEW_TASK_PREFIX + name: row for name, row in model.new_task.items()})


def write_tensors(path: PathLike, header: Header, tensors: dict[str, Tensor]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise SolverError(f"{path}: not written, because the weights are non-finite")
    write_atomically(Path(path), safetensors.torch.save(tensors, header.metadata()))


def load_model(path: PathLike) -> Model:
    """In float32."""
    header, tensors = read_header(path), safetensors.torch.load_file(path)
    with torch.device("meta"):  # the header may claim any size, so nothing is allocated by it
        model = build_model(header.config, header.task_ids)
    weights = {name: tensor for name, tensor in tensors.items() if not name.startswith(OPTIMISER_PREFIX)}
    expected = shapes_for(model, header.inputs)
    starts = {NEW_TASK_PREFIX + name: expected[name][1:] for name in model.task_tables}
    needs_starts = bool(starts.keys() & weights.keys()) or not header.task_ids
    _require_shapes(path, weights, expected | (starts if needs_starts else {}))

    weights = {name: tensor.to(torch.float32, copy=True) for name, tensor in weights.items()}
    model.new_task = {name.removeprefix(NEW_TASK_PREFIX): weights.pop(name) for name in starts if name in weights}
    adapted = {name: adapt_inputs(model, header.inputs, name, tensor) for name, tensor in weights.items()}
    model.load_state_dict(adapted, assign=True)
    return model


def load_optimiser_state(path: PathLike, model: Model) -> dict[str, Tensor]:
    """Of the checkpoint that `model` was loaded from, by "parameter.statistic"."""
    header, tensors = read_header(path), safetensors.torch.load_file(path)
    state = {key.removeprefix(OPTIMISER_PREFIX): tensors[key] for key in tensors if key.startswith(OPTIMISER_PREFIX)}
    shapes = shapes_for(model, header.inputs)
    try:
        if header.version == 1:
            state = name_optimiser_state(model, header.training[-1]["recipe"], state)
        for key, tensor in state.items():
            name = key.rpartition(".")[0]
            skipped = int(name in model.task_tables)  # only the tasks in training have rows here
            if tensor.ndim and tensor.shape[skipped:] != shapes[name][skipped:]:
                raise ValueError(key)
            state[key] = adapt_inputs(model, header.inputs, name, tensor, draw=False) if tensor.ndim else tensor
    except (LookupError, ValueError) as error:
        raise InputError(f"{path}: its optimiser state does not match its weights ({error!r})") from None
    return state


def _require_shapes(path: PathLike, found: Mapping[str, Tensor], expected: Mapping[str, tuple[int, ...]]) -> None:
    for name in {**expected, **found}:
        if name not in found or name not in expected:
            fault = "is missing" if name in expected else "has no place in it"
        elif found[name].shape != expected[name]:
            fault = f"is {list(found[name].shape)}, not {list(expected[name])}"
        elif not found[name].is_floating_point():
            fault = f"is of type {found[name].dtype}"
        else:
            continue
        raise InputError(f"{path}: does not match its own configuration: the tensor {name} {fault}")
