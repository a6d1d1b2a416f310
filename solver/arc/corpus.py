"""Training data: task sets, generated pairs as JSON, and packed `.npz` files."""

import io
import logging
import lzma
import math
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from solver.arc.errors import InputError
from solver.arc.files import FileKind, as_path, files_below
from solver.arc.layouts import Entry, Kind
from solver.arc.pairs import PairTable
from solver.arc.parsing import OversizedGridError, field, parse_list, parse_pair
from solver.arc.sources import Source, read_entries
from solver.arc.tasks import COLOURS, MAX_SIDE, Pair

log = logging.getLogger(__name__)

# A packed file may unpack to this multiple of its size, or to this size. Real ones unpack to under 25 times theirs.
MAX_EXPANSION, ALWAYS_UNPACKED_BYTES = 1000, 64 << 20
PACKED_ARRAYS = ("task_ids", "task", "shapes", "cells")

type Group = tuple[str, list[Pair]]  # a task's id, and its pairs from one source


def load_corpus(sources: Sequence[Source] | Source) -> PairTable:
    """Every pair in `sources`. A solutions file among them adds the test pairs of the tasks that it answers."""
    return load_sources([sources] if isinstance(sources, str | os.PathLike) else sources)[0]


def load_sources(sources: Sequence[Source]) -> tuple[PairTable, list[int]]:
    """The corpus, and for each of its groups the index in `sources` of the one that it came from."""
    tables: list[tuple[int, PairTable]] = []
    tasks: list[tuple[int, Entry]] = []
    groups: list[tuple[int, Group]] = []
    answers: dict[str, Any] = {}
    oversized: Counter[str] = Counter()
    for origin, source in enumerate(sources):
        packed = packed_files(source)
        tables += [(origin, _read_packed(file)) for file in packed]
        for entry in read_entries(source, Kind.TASKS, Kind.PAIRS, Kind.ANSWERS, read_elsewhere=set(packed)):
            if entry.kind is Kind.PAIRS:
                pairs = parse_list(entry.value, entry.where, "pairs") if entry.value != [] else []
                places = ((f"{entry.where}, pair[{index}]", pair) for index, pair in enumerate(pairs))
                groups.append((origin, _group(entry.task_id, places, oversized)))
            elif entry.kind is Kind.ANSWERS:
                answers[entry.task_id] = entry.value
            else:
                tasks.append((origin, entry))
    for origin, entry in tasks:
        groups.append((origin, _group(entry.task_id, _task_pairs(entry, answers.get(entry.task_id)), oversized)))
    if oversized:
        counts = ", ".join(f"{count} of {task_id}" for task_id, count in oversized.items())
        log.warning("Passed over the pairs with a side above %d: %s.", MAX_SIDE, counts)
    if unused := sorted(answers.keys() - {entry.task_id for _, entry in tasks}):
        log.warning("Passed over the answers whose tasks were not given: %s.", ", ".join(unused))
    origins = [origin for origin, table in tables for _ in table.group_ids] + [origin for origin, _ in groups]
    parsed = PairTable.from_groups([group for _, group in groups])
    return PairTable.concatenate([*(table for _, table in tables), parsed]), origins


def packed_files(source: Source) -> list[Path]:
    path = as_path(source)
    return [file for file in (files_below(path) if os.path.isdir(path) else [path]) if file.suffix.lower() == ".npz"]


def _task_pairs(task: Entry, answers: Any) -> Iterator[tuple[str, Any]]:
    """Demos, the tests whose outputs are known, and any pairs under ARC-GEN's key."""
    field(task.value, "train", task.where)
    for key in ("train", "test", "arc-gen"):
        if key != "train" and not task.value.get(key):
            continue
        pairs = parse_list(task.value[key], f"{task.where}, {key}", "pairs")
        if key == "test" and answers is not None:
            if not isinstance(answers, list) or len(answers) != len(pairs):
                raise InputError(f"{task.where}: has {len(pairs)} test inputs, but not that many answers were given")
            inputs = (field(test, "input", f"{task.where}, test") for test in pairs)
            pairs = [{"input": grid, "output": answer} for grid, answer in zip(inputs, answers, strict=True)]
        for index, pair in enumerate(pairs):
            if key != "test" or not isinstance(pair, dict) or "output" in pair:
                yield f"{task.where}, {key}[{index}]", pair


def _group(task_id: str, places: Iterator[tuple[str, Any]], oversized: Counter[str]) -> Group:
    pairs = []
    for where, value in places:
        try:
            pairs.append(parse_pair(value, where))
        except OversizedGridError:
            oversized[task_id] += 1
    return task_id, pairs


def pack_corpus(pairs: PairTable) -> bytes:
    """A freshly loaded corpus as the content of a packed file."""
    buffer = io.BytesIO()
    shapes = pairs.shapes.astype(np.uint8)
    np.savez_compressed(buffer, task_ids=np.array(pairs.group_ids), task=pairs.group, shapes=shapes, cells=pairs.cells)
    return buffer.getvalue()


def _holds_packed_arrays(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist()) == {f"{name}.npy" for name in PACKED_ARRAYS}
    except zipfile.BadZipFile:
        return False


PACKED = FileKind("a file of packed pairs", _holds_packed_arrays)


def _read_arrays(path: Path) -> list[np.ndarray]:
    """numpy allocates what a header claims before it reads, so every claim is first held against the file."""
    with zipfile.ZipFile(path) as archive:
        members, size = [archive.getinfo(f"{name}.npy") for name in PACKED_ARRAYS], path.stat().st_size
        if (unpacked := sum(member.file_size for member in members)) > max(MAX_EXPANSION * size, ALWAYS_UNPACKED_BYTES):
            raise ValueError(f"its {size:,} bytes claim to hold {unpacked:,}; the limit is {MAX_EXPANSION} times")
        arrays = []
        for member in members:
            with archive.open(member) as stream:
                version_1 = npy.read_magic(stream) == (1, 0)
                shape, _, dtype = (npy.read_array_header_1_0 if version_1 else npy.read_array_header_2_0)(stream)
                claimed, held = math.prod(shape) * max(dtype.itemsize, 1), member.file_size - stream.tell()
                if claimed != held:
                    raise ValueError(f"the header of {member.filename} claims {claimed:,} bytes, but it has {held:,}")
                stream.seek(0)
                arrays.append(npy.read_array(stream))
        return arrays


def _read_packed(path: Path) -> PairTable:
    try:
        ids, task, shapes, cells = _read_arrays(path)
    except (
        OSError,
        ValueError,
        KeyError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: not a readable file of packed pairs: {error}") from None

    def check(name: str, array: np.ndarray, shape: tuple[int, ...], low: int, high: int) -> None:
        if array.shape != shape or array.dtype.kind not in "iu" or not array.size:
            raise InputError(
                f"{path}: {name} is {array.dtype} of shape {array.shape}; expected integers of shape {shape}"
            )
        if array.min() < low or array.max() > high:
            raise InputError(f"{path}: {name} runs from {array.min()} to {array.max()}; expected {low} to {high}")

    check("task", task, (task.size,), 0, ids.size - 1)
    check("shapes", shapes, (task.size, 4), 1, MAX_SIDE)
    check("cells", cells, (int(shapes.astype(np.int64).reshape(-1, 2).prod(axis=1).sum()),), 0, COLOURS - 1)
    return PairTable.from_packed(ids.astype(str).ravel().tolist(), task, shapes, cells.astype(np.uint8, copy=False))
