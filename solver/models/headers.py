"""What a weight file says about itself. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from solver.arc.errors import InputError
from solver.models.catalogue import FAMILIES
from solver.models.settings import Config

FORMAT = "arc-solver-weights"
FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Header:
    config: Config
    task_ids: list[str]  # the rows of the task tables
    training: list[dict[str, Any]]  # one record per run that shaped these weights, oldest first

    def metadata(self) -> dict[str, str]:
        described = {key: json.dumps(value) for key, value in asdict(self).items()}
        return {"format": FORMAT, "format_version": str(FORMAT_VERSION), "family": self.config.family, **described}


def shipped_weights() -> Path:
    """Inside the package when it is installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (package if (package / "weights").is_dir() else package.parent) / "weights" / "compact.safetensors"


def read_header(path: Path) -> Header:
    if not path.is_file():
        raise InputError(f"{path}: no such weight file")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"{path}: not a whole safetensors file ({error}); a VARC checkpoint needs import-varc first"
        ) from None
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path}: a safetensors file, but not one that this solver wrote")
    if metadata.get("format_version") != str(FORMAT_VERSION):
        raise InputError(
            f"{path}: has format version {metadata.get('format_version')}, and this solver reads "
            f"version {FORMAT_VERSION}; upgrade the solver"
        )
    if (family := metadata.get("family")) not in FAMILIES:
        raise InputError(f"{path}: holds a {family!r} model; this solver knows {', '.join(FAMILIES)}")
    try:
        config, task_ids, training = (json.loads(metadata[key]) for key in ("config", "task_ids", "training"))
        return Header(config=FAMILIES[family](**config), task_ids=task_ids, training=training)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its metadata is damaged or from a newer solver ({error!r})") from None
