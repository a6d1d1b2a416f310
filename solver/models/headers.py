"""What a weight file says about itself. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from solver.arc.errors import InputError
from solver.arc.files import FileKind, PathLike
from solver.models.catalogue import FAMILIES
from solver.models.settings import Config, Inputs

FORMAT = "arc-solver-weights"
FORMAT_VERSION = 2
READABLE_VERSIONS = "1", "2"
FORMAT_1_INPUTS = Path(__file__).with_name("format1.json")  # by family: what all files of that format were trained on

OPTIMISER_PREFIX = "optimiser."  # a checkpoint is a weight file that also has tensors with this prefix


@dataclass(frozen=True, kw_only=True)
class Header:
    config: Config
    task_ids: list[str]  # the rows of the task tables
    training: list[dict[str, Any]]  # one record per run that shaped these weights, oldest first
    inputs: Inputs
    version: int = FORMAT_VERSION

    def metadata(self) -> dict[str, str]:
        described = {key: json.dumps(value) for key, value in asdict(self).items() if key != "version"}
        return {"format": FORMAT, "format_version": str(self.version), "family": self.config.family, **described}


def shipped_weights() -> Path:
    """Inside the package when it is installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (package if (package / "weights").is_dir() else package.parent) / "weights" / "compact.safetensors"


def read_header(path: PathLike) -> Header:
    metadata, _ = _open(Path(path))
    if (version := metadata.get("format_version")) not in READABLE_VERSIONS:
        raise InputError(
            f"{path}: has format version {version}, and this solver reads up to version {FORMAT_VERSION}; "
            "upgrade the solver"
        )
    if (family := metadata.get("family")) not in FAMILIES:
        raise InputError(f"{path}: holds a {family!r} model; this solver knows {', '.join(FAMILIES)}")
    if version == "1":
        metadata = {"inputs": json.dumps(json.loads(FORMAT_1_INPUTS.read_bytes()).get(family, {}))} | metadata
    try:
        config, task_ids, training, inputs = (
            json.loads(metadata[key]) for key in ("config", "task_ids", "training", "inputs")
        )
        header = Header(
            config=FAMILIES[family](**config),
            task_ids=_list_of(str, task_ids),
            training=_list_of(dict, training),
            inputs={kind: _list_of(str, inputs[kind]) for kind in {**FAMILIES[family].inputs, **inputs}},
            version=int(version),
        )
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: its metadata is damaged or from a newer solver ({error!r})") from None
    _check_inputs(path, header)
    return header


def _open(path: Path) -> tuple[dict[str, str], list[str]]:
    """The metadata and the tensors' names, of a file that some version of this solver wrote."""
    if not path.is_file():
        raise InputError(f"{path}: no such weight file")
    try:
        with safe_open(path, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"{path}: not a whole safetensors file ({error}); a VARC checkpoint needs import-varc first"
        ) from None
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path}: a safetensors file, but not one that this solver wrote")
    return metadata, names


def _list_of[Item](kind: type[Item], value: Any) -> list[Item]:
    if not isinstance(value, list) or not all(isinstance(item, kind) for item in value):
        raise TypeError(f"expected a list of {kind.__name__}")
    return value


def _check_inputs(path: PathLike, header: Header) -> None:
    for kind, names in header.inputs.items():
        known = set(header.config.inputs.get(kind, []))
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"{path}: was trained on {kind} that this solver does not know: {', '.join(unknown)}; "
                "upgrade the solver"
            )
        if len(set(names)) < len(names):
            raise InputError(f"{path}: its metadata is damaged: it names one of its {kind} twice")


def _holds_weights_alone(path: Path) -> bool:
    return not any(name.startswith(OPTIMISER_PREFIX) for name in _open(path)[1])


WEIGHTS = FileKind("a weight file", _holds_weights_alone)
CHECKPOINT = FileKind("a checkpoint", lambda path: bool(_open(path)))  # before the first step it has weights alone
