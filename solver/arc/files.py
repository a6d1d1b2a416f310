"""Reading and writing whole files, with errors that name the file."""

import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solver.arc.errors import InputError, SolverError

type PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 256 << 20
MAX_NESTING = 64  # of lists and objects; an ARC file has 7 levels at most
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, found a value of type {type(path).__name__}")
    if path == "":  # as from an unset shell variable; Path would take it for the current folder
        raise InputError("expected a path, found an empty text")
    return Path(path)


def read_text(path: PathLike) -> str:
    """With each line's end as one newline."""
    path = as_path(path)
    try:
        content = b""
        if (size := path.stat().st_size) <= MAX_FILE_BYTES:
            with path.open("rb") as file:
                content = file.read(size or MAX_FILE_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not {error.encoding} text at byte {error.start}; save it in UTF-8") from None
    if not text or text.isspace():
        raise InputError(f"{path}: is empty")
    return text


def read_json(path: PathLike) -> Any:
    return parse_json(read_text(path), path)


def read_records(path: Path) -> list[tuple[int, Any]]:
    """The values of a JSON Lines file with their line numbers, or the one value of a JSON file as number 0.

    A line that is not JSON gives its InputError as its value, so that it need not spoil the others.
    """
    text = read_text(path)
    first, _, rest = text.strip().partition("\n")
    named_so = path.suffix.lower() in JSON_LINES_SUFFIXES
    if not (named_so or (rest and not isinstance(_parse_line(first, path, 1), InputError))):  # hubs name them .json too
        return [(0, parse_json(text, path))]
    lines = ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    if rest and first.strip() in ("{", "["):  # one value, indented by an editor
        return [(1, parse_json(text, path))]
    return [(number, _parse_line(line, path, number)) for number, line in lines]


def _parse_line(line: str, path: Path, number: int) -> Any:
    try:
        return parse_json(line, path, number)
    except InputError as error:
        return error


def parse_json(text: str, path: PathLike, line: int = 0) -> Any:
    """`text` is that line of the file, or else all of it."""
    try:
        if _nesting(text) > MAX_NESTING:
            raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        return json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        place, rest = f"line {line or error.lineno}, column {error.colno}", error.doc[error.pos : error.pos + 20]
        found = f"near {rest!r}" if rest else f"where the {'line' if line else 'file'} ends; is it cut short?"
        raise InputError(f"{path}: not valid JSON at {place}: {error.msg}, {found}") from None
    except ValueError as error:
        raise InputError(f"{path}: not usable JSON{f' at line {line}' if line else ''}: {error}") from None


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


def files_below(folder: Path) -> list[Path]:
    """At any depth and through links, hidden ones aside, sorted."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def file_digest(path: PathLike) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: PathLike, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    target = Path(path).resolve()
    partial = _partial(target)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise SolverError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _partial(target: Path) -> Path:
    return target.with_name(f".{target.name}.{os.getpid()}.partial")


class FileKind(NamedTuple):
    """What a command writes, and so the only kind of file that it may replace."""

    name: str  # with its article, as in "a submission"
    matches: Callable[[Path], bool]  # given a file that is not empty; raising InputError or OSError means no


def prepare_output(path: PathLike, inputs: Iterable[PathLike], kind: FileKind) -> None:
    """Refuse, before any work is done, an output that cannot be written, is one of `inputs` or is not of this kind."""
    target = Path(os.path.realpath(as_path(path)))
    if os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"{path}: the output must be a regular file, not a folder")
    if os.path.exists(path):
        _check_replaceable(Path(path), inputs, kind)
    elif os.path.islink(target):
        raise InputError(f"{path}: cannot be written: its links run in a circle")
    if blocker := next((above for above in target.parents if os.path.exists(above) and not above.is_dir()), None):
        raise InputError(f"{path}: cannot be written, as {blocker} is a file and not a folder")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _partial(target).touch()  # permissions alone miss a read-only mount, a full disk and too long a name
        _partial(target).unlink()
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _check_replaceable(path: Path, inputs: Iterable[PathLike], kind: FileKind) -> None:
    if not path.is_file():
        raise InputError(f"{path}: the output must be a regular file, not a device or a pipe")
    if any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise InputError(f"{path}: this file is an input of the run; choose another output")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path}: cannot be written: it is read-only")
    if path.stat().st_size and not is_of_kind(path, kind):
        raise InputError(f"{path}: is not {kind.name}, so it is not replaced; move it, or choose another output")


def is_of_kind(path: Path, kind: FileKind) -> bool:
    try:
        return kind.matches(path)
    except (InputError, OSError):
        return False
