"""Fetch, read and convert a checkpoint of the VARC authors."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from solver.arc.errors import InputError, SolverError, one_line
from solver.arc.files import file_digest, prepare_output
from solver.models.headers import WEIGHTS
from solver.models.interface import Model
from solver.models.paper.checkpoints import convert
from solver.models.store import save_model

REPOSITORIES = {"vit": "VisionARC/offline_train_ViT", "unet": "VisionARC/offline_train_Unet"}
FILE_NAME = "checkpoint_best.pt"
TRAINING_IDS = Path(__file__).with_name("arc1-train.txt")  # the rows of the published task tables


def import_varc(source: str, out: Path) -> Model:
    """Write the checkpoint at the path `source`, or a published one by its short name, as a weight file."""
    published = source in REPOSITORIES and not Path(source).is_file()
    prepare_output(out, [] if published else [Path(source)], WEIGHTS)
    if out.exists() and out.stat().st_size:
        raise InputError(f"{out}: exists, and weights are never replaced; choose another --out")
    path = download(REPOSITORIES[source]) if published else Path(source)
    checkpoint = read_checkpoint(path)
    try:
        model = convert(checkpoint["model_state"], checkpoint["config"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if len(task_ids := TRAINING_IDS.read_text().split()) == len(model.task_ids):
        model.task_ids = task_ids
    facts = {key: checkpoint.get(key) for key in ("epoch", "best_eval_accuracy")}
    record = {"imported": REPOSITORIES[source] if published else path.name, "sha256": file_digest(path)}
    save_model(model, out, [record | {key: value for key, value in facts.items() if isinstance(value, int | float)}])
    return model


def download(repository: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise InputError("downloading needs the huggingface_hub package: pip install huggingface_hub") from None
    try:
        return Path(hf_hub_download(repository, FILE_NAME))
    except Exception as error:
        raise SolverError(
            f"{FILE_NAME} of the Hugging Face repository {repository} cannot be downloaded "
            f"({one_line(error)}); fetch it some other way and give its path"
        ) from None


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file, and not one of the names {', '.join(REPOSITORIES)}")
    try:
        # The published files were saved from a GPU.
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(f"{path}: not a checkpoint of tensors and plain values; nothing else is unpickled") from None
    except Exception as error:
        raise InputError(f"{path}: not a whole torch checkpoint ({type(error).__name__})") from None
    for member in ("model_state", "config"):
        if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get(member), dict):
            raise InputError(f'{path}: has no "{member}", so it is not a VARC checkpoint')
    if odd := [str(name) for name, value in checkpoint["model_state"].items() if not isinstance(value, Tensor)]:
        raise InputError(f"{path}: keys that hold no tensor: {', '.join(odd)}")
    return checkpoint
