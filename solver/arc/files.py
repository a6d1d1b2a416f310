"""Reading and writing whole files, with errors that name the file."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from solver.arc.errors import InputError, SolverError

MAX_FILE_BYTES = 256 << 20
MAX_NESTING = 64  # of lists and objects; an ARC file has 7 levels at most

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def read_json(path: Path) -> Any:
    try:
        content = b""
        if (size := path.stat().st_size) <= MAX_FILE_BYTES:
            with path.open("rb") as file:
                content = file.read(size or MAX_FILE_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    if not content:
        raise InputError(f"{path}: is empty")
    try:
        text = content.decode(json.detect_encoding(content))
        if _nesting(text) > MAX_NESTING:
            raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        return json.loads(text, object_pairs_hook=_unique_keys)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: is not {error.encoding} text at byte {error.start}; save it as JSON in UTF-8"
        ) from None
    except json.JSONDecodeError as error:
        place, rest = f"line {error.lineno}, column {error.colno}", error.doc[error.pos : error.pos + 20]
        found = f"near {rest!r}" if rest else "where the file ends; is it cut short?"
        raise InputError(f"{path}: not valid JSON at {place}: {error.msg}, {found}") from None
    except ValueError as error:
        raise InputError(f"{path}: not usable JSON: {error}") from None


def _nesting(text: str) -> int:
    brackets = np.frombuffer(_STRING.sub("", text).encode().translate(None, _NOT_BRACKETS), np.int8)
    return int(((brackets & 2) - 1).cumsum(dtype=np.int32).max(initial=0))  # only [ and { have that bit


def _unique_keys(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would silently drop a task."""
    mapping: dict[str, Any] = {}
    for key, value in items:
        if key in mapping:
            raise ValueError(f"the key {key!r} appears twice in one object")
        mapping[key] = value
    return mapping


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise SolverError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


def prepare_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of `inputs`."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: the output must be a regular file, not a folder or a device")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path}: this file is an input of the run; choose another output")
    folder = path.resolve().parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: its folder cannot be made: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{path}: its folder is not writable")
