"""The run record: a line of JSON for each finished task, beside the submission. docs/runs.md has the format."""

import base64
import errno
import json
import logging
import math
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solver.arc.errors import InputError, SolverError
from solver.arc.files import FileKind, PathLike
from solver.arc.submission import Candidate, Origin
from solver.arc.tasks import COLOURS, MAX_SIDE, Grid, digit_rows
from solver.methods.interface import Reach
from solver.methods.likelihood import Cells
from solver.methods.voting import NETWORK
from solver.solving.results import Status, TaskResult

log = logging.getLogger(__name__)

FORMAT, VERSION = "arc-solver-run", 1
_NUMBERS = {"steps": int, "views": int, "seconds": float, "predict_seconds": float}
_SEARCH_NUMBERS = "search_seconds", "search_work"  # absent where there was no search
_COLOUR_OF_DIGIT = bytes.maketrans(b"0123456789", bytes(range(COLOURS)))


class Entry(NamedTuple):
    task_id: str
    task_digest: str  # of its grids
    run_key: str  # of everything else that the result depends on
    result: TaskResult
    submitted: bool = True  # false if an earlier, better answer stayed in the submission


def record_path(submission: PathLike) -> Path:
    path = Path(submission)
    return path.parent / f"{path.name.removesuffix('.json')}.run.jsonl"


def _holds_record(path: Path) -> bool:
    """Even one whose first line was cut short."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    return f'"{FORMAT}"'.encode() in head or _line({}).startswith(head)


RECORD = FileKind("a run record", _holds_record)


def _line(content: Mapping[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, "version": VERSION, **content}, separators=(",", ":")).encode() + b"\n"


def encode_settings(run_key: str, settings: Mapping[str, Any]) -> bytes:
    return _line({"run": run_key, "settings": settings})


def encode(entry: Entry) -> bytes:
    result = entry.result
    content = {
        "run": entry.run_key,
        "id": entry.task_id,
        "task": entry.task_digest,
        "status": result.status.name.lower(),
        "settled": result.settled,
    }
    candidates = [list(map(_encode_candidate, test)) for test in result.candidates]
    details = {name: getattr(result, name) for name in (*_NUMBERS, "error", "faults")}
    details |= {name: value for name in _SEARCH_NUMBERS if (value := getattr(result, name))}
    details |= {"round": result.round} if result.round else {}
    details |= {"partial": True} if result.partial else {}
    details |= {"reach": result.reach._asdict()} if result.reach.work else {}
    details |= {} if entry.submitted else {"submitted": False}
    likelihoods = [list(map(_encode_cells, test)) for test in result.likelihoods]
    return _line(content | details | {"candidates": candidates} | ({"likelihoods": likelihoods} if likelihoods else {}))


def _encode_cells(cells: Cells) -> dict[str, Any]:
    surprises = base64.b64encode(cells.surprises.tobytes()).decode()
    return {"views": cells.views, "shape": cells.surprises.shape[:2], "surprises": surprises}


def _encode_candidate(candidate: Candidate) -> dict[str, Any]:
    origins = [
        {"method": method, "weight": float(weight)}
        | ({"program": program, "fits": fits, "bits": bits} if program or fits or bits else {})
        | ({"views": views} if views else {})
        for method, weight, program, fits, bits, views in candidate.origins
    ]
    content = {"share": float(candidate.share), "grid": digit_rows(candidate.grid), "origins": origins}
    return content if candidate.confidence is None else content | {"confidence": candidate.confidence}


def decode(line: bytes) -> Entry | None:
    """None for a line of settings. Raises ValueError for a damaged line, and InputError for one of a later version."""
    try:
        content = json.loads(line)
        if content["format"] != FORMAT:
            raise ValueError("another format")
        if content["version"] != VERSION:
            raise InputError(f"has version {content['version']}, and this solver reads version {VERSION}; upgrade it")
        if "settings" in content:
            return None
        numbers = {name: kind(content[name]) for name, kind in _NUMBERS.items()}
        numbers |= {name: float(content.get(name, 0)) for name in _SEARCH_NUMBERS}
        likelihoods = tuple(tuple(map(_decode_cells, test)) for test in content.get("likelihoods", ()))
        if likelihoods and len(likelihoods) != len(content["candidates"]):
            raise ValueError("not one likelihood for each test input")
        result = TaskResult(
            Status[content["status"].upper()],
            [[_decode_candidate(one, numbers["views"]) for one in test] for test in content["candidates"]],
            error=str(content["error"]),
            faults=tuple(map(str, content["faults"])),
            round=int(_amount(content.get("round", 0))),
            partial=bool(content.get("partial")),
            likelihoods=likelihoods,
            reach=_decode_reach(content["reach"]) if "reach" in content else Reach(),
            **numbers,
        )
        submitted = bool(content.get("submitted", True))
        return Entry(str(content["id"]), str(content["task"]), str(content["run"]), result, submitted)
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(repr(error)) from None


def _decode_reach(content: Mapping[str, Any]) -> Reach:
    return Reach(int(content["revision"]), bool(content["ended"]), *map(_amount, (content["work"], content["seconds"])))


def _decode_cells(content: Mapping[str, Any]) -> Cells:
    (height, width), views = content["shape"], _amount(content["views"])
    surprises = np.frombuffer(base64.b64decode(content["surprises"]), np.uint8).reshape(height, width, COLOURS)
    if not views:
        raise ValueError("no views")
    return Cells(views, surprises)


def _decode_candidate(content: Mapping[str, Any], views: float) -> Candidate:
    """One that names no origins is from a solver that had only the network, and that took so many views."""
    share, confidence = _amount(content["share"]), content.get("confidence")
    origins = content.get("origins", [{"method": NETWORK, "weight": share, "views": views}])
    confidence = None if confidence is None else _amount(confidence)
    return Candidate(_grid(content["grid"]), share, tuple(map(_decode_origin, origins)), confidence)


def _decode_origin(content: Mapping[str, Any]) -> Origin:
    weight, program = _amount(content["weight"]), tuple(map(str, content.get("program", ())))
    bits, views = _amount(content.get("bits", 0)), _amount(content.get("views", 0))
    return Origin(str(content["method"]), weight, program, bool(content.get("fits")), bits, views)


def _amount(value: Any) -> float:
    if not 0 <= value < math.inf:
        raise ValueError("not an amount")
    return float(value)


def _grid(rows: list[str]) -> Grid:
    digits = bytearray("".join(rows), "ascii")
    if len({*map(len, rows)}) != 1 or max(len(rows), len(rows[0])) > MAX_SIDE or not digits.isdigit():
        raise ValueError("not a grid")
    return np.ndarray((len(rows), len(rows[0])), np.uint8, digits.translate(_COLOUR_OF_DIGIT))


def read_record(path: Path) -> Iterator[Entry]:
    """Oldest first. A line that a kill or a full disk cut short is passed over."""
    damaged = 0
    try:
        with path.open("rb") as file:
            for line in filter(bytes.strip, file):
                try:
                    entry = decode(line)
                except InputError as error:
                    raise InputError(f"{path}: {error}") from None
                except ValueError:
                    entry, damaged = None, damaged + 1
                if entry:
                    yield entry
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if damaged:
        log.warning("%s: passed over %d damaged line%s.", path, damaged, "s" * (damaged > 1))


def append(path: Path, new_lines: Sequence[bytes], spare_bytes: int) -> None:
    """Unless that would leave less than `spare_bytes` free on the disk."""
    try:
        if shutil.disk_usage(path.parent).free < spare_bytes + sum(map(len, new_lines)):
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        lines = b"".join(new_lines)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise SolverError(f"{path}: cannot be written: {error.strerror}") from None
