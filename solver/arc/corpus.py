"""Training data: task sets, generated pairs as JSON, and packed `.npz` files."""

import io
import logging
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from solver.arc.errors import InputError
from solver.arc.pairs import PairTable
from solver.arc.parsing import OversizedGridError, field, parse_list, parse_pair
from solver.arc.sources import Entry, Kind, Source, read_entries, source_files
from solver.arc.tasks import COLOURS, MAX_SIDE, Pair

log = logging.getLogger(__name__)


def load_corpus(sources: Sequence[Source]) -> PairTable:
    """Every pair in `sources`. A solutions file among them adds the test pairs of the tasks that it answers."""
    tables: list[PairTable] = []
    tasks: list[Entry] = []
    answers: dict[str, Any] = {}
    groups: list[tuple[str, list[Pair]]] = []
    oversized: list[str] = []
    for source in sources:
        packed = packed_files(source)
        tables += map(_read_packed, packed)
        if packed and not set(source_files(source)) - set(packed):
            continue
        for entry in read_entries(source, Kind.TASKS, Kind.PAIRS, Kind.ANSWERS):
            if entry.kind is Kind.PAIRS:
                places = ((f"{entry.where}, pair[{index}]", pair) for index, pair in enumerate(entry.value))
                groups.append((entry.task_id, _parse_pairs(places, oversized)))
            elif entry.kind is Kind.ANSWERS:
                answers[entry.task_id] = entry.value
            else:
                tasks.append(entry)
    for entry in tasks:
        groups.append((entry.task_id, _parse_pairs(_task_pairs(entry, answers.get(entry.task_id)), oversized)))
    if oversized:
        log.info("Skipped %d pairs with a side above %d, such as %s.", len(oversized), MAX_SIDE, oversized[0])
    return PairTable.concatenate([*tables, PairTable.from_groups(groups)])


def packed_files(source: Source) -> list[Path]:
    path = Path(source)
    return sorted(path.rglob("*.npz")) if path.is_dir() else [path] if path.suffix == ".npz" else []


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


def _parse_pairs(places: Iterator[tuple[str, Any]], oversized: list[str]) -> list[Pair]:
    pairs = []
    for where, value in places:
        try:
            pairs.append(parse_pair(value, where))
        except OversizedGridError:
            oversized.append(where)
    return pairs


def pack_corpus(pairs: PairTable) -> bytes:
    """A freshly loaded corpus as the content of a packed file."""
    buffer = io.BytesIO()
    shapes = pairs.shapes.astype(np.uint8)
    np.savez_compressed(buffer, task_ids=np.array(pairs.group_ids), task=pairs.group, shapes=shapes, cells=pairs.cells)
    return buffer.getvalue()


def _read_packed(path: Path) -> PairTable:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            ids, task, shapes, cells = (file[name] for name in ("task_ids", "task", "shapes", "cells"))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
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
