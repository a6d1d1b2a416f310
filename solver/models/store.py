"""Models to and from weight files."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from solver.arc.errors import InputError, SolverError, one_line
from solver.arc.files import write_atomically
from solver.models.headers import Header, read_header
from solver.models.interface import Model
from solver.models.settings import Config

OPTIMISER_PREFIX = "optimiser."  # a checkpoint is a weight file that also has tensors with this prefix


def new_model(config: Config, seed: int) -> Model:
    """With random weights."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return config.build(["untrained"])


def save_model(
    model: Model, path: Path, training: list[dict[str, Any]], optimiser_state: dict[str, Tensor] | None = None
) -> None:
    header = Header(config=model.config, task_ids=model.task_ids, training=training)
    tensors = model.state_dict() | {OPTIMISER_PREFIX + name: value for name, value in (optimiser_state or {}).items()}
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise SolverError(f"{path}: not written, because training has made the weights non-finite")
    write_atomically(path, safetensors.torch.save(tensors, header.metadata()))


def load_model(path: Path, config: Config | None = None) -> Model:
    """`config` stands in for the file's own, and may differ from it in the adjustable fields."""
    header = read_header(path)
    tensors = safetensors.torch.load_file(path)
    try:
        model = (config or header.config).build(header.task_ids)
        model.load_state_dict({name: value for name, value in tensors.items() if not name.startswith(OPTIMISER_PREFIX)})
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: does not match its own configuration: {one_line(error)}") from None
    return model


def load_optimiser_state(path: Path) -> dict[str, Tensor]:
    tensors = safetensors.torch.load_file(path).items()
    return {name.removeprefix(OPTIMISER_PREFIX): value for name, value in tensors if name.startswith(OPTIMISER_PREFIX)}
