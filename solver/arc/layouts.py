"""Tell apart the layouts in which people publish ARC data. One glance decides; parsing finds the faults."""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from solver.arc.errors import InputError
from solver.arc.files import read_records

ID_KEYS = ("id", "task_id", "name")


class Kind(Enum):
    TASKS = 'tasks with "train" and "test" lists'
    PAIRS = "a bare list of pairs"
    ANSWERS = "test outputs"
    SUBMISSION = "a submission"
    OTHER = "no ARC data"
    UNREADABLE = "no valid JSON"


class Entry(NamedTuple):
    """What one file says about one task, not yet checked."""

    kind: Kind
    task_id: str
    value: Any  # the InputError, if it is UNREADABLE
    where: str


def file_entries(file: Path) -> Iterator[tuple[str, Entry]]:
    """Each with its place in the file: "line 3", "item 3", or "" for the whole. Every record gives at least one."""
    try:
        records = read_records(file)
    except InputError as error:
        records = [(0, error)]
    unit, content = "line", records[0][1]
    if all(number and _has(value, "input") and _has(value, "output") for number, value in records):
        records = [(0, [value for _, value in records])]  # one pair a line
    elif len(records) == 1 and isinstance(content, list) and any(_is_task(v) or _has_examples(v) for v in content):
        unit, records = "item", list(enumerate(content, 1))
    for number, value in records:
        place = f"{unit} {number}" if number else ""
        own_id = record_id(value, f"{file.stem}-{number}") if number else _file_id(file, value)
        kind, values = sort_out(value, own_id)
        for task_id, part in values:
            yield place, Entry(kind, task_id, part, ", ".join(filter(None, [str(file), place, f"task {task_id}"])))


def _file_id(file: Path, content: Any) -> str:
    return file.resolve().parent.name if file.name == "task.json" and isinstance(content, list) else file.stem


def record_id(record: Any, default: str) -> str:
    ids = (record.get(key) for key in ID_KEYS) if isinstance(record, dict) else ()
    return next((str(value) for value in ids if type(value) in (str, int) and value != ""), default)


def sort_out(content: Any, own_id: str) -> tuple[Kind, list[tuple[str, Any]]]:
    """What a JSON value holds, and its parts by task id. `own_id` is for a value that is about one task."""
    if isinstance(content, InputError):
        return Kind.UNREADABLE, [(own_id, content)]
    if _lists_pairs(content):
        return Kind.PAIRS, [(own_id, content)]
    if lists_attempts(content):
        return Kind.SUBMISSION, [(own_id, content)]
    if not isinstance(content, dict):
        return Kind.OTHER, [(own_id, content)]
    if _is_task(content):
        return Kind.TASKS, [(own_id, content)]
    if _has_examples(content):
        return Kind.PAIRS, [(own_id, content["examples"])]
    parts = list(content.items())
    if any(_is_task(value) for _, value in parts):
        return Kind.TASKS, parts
    if content.keys() == {"train", "eval"} and all(isinstance(split, dict) for _, split in parts):
        tasks = [item for _, split in parts for item in split.items()]
        return (Kind.TASKS, tasks) if tasks else (Kind.OTHER, [(own_id, content)])
    if any(lists_attempts(value) for _, value in parts):
        return Kind.SUBMISSION, parts
    if any(_lists_pairs(value) or _has_examples(value) for _, value in parts):
        return Kind.PAIRS, [(key, value["examples"] if _has(value, "examples") else value) for key, value in parts]
    if any(_depth(value) > 1 for _, value in parts):
        return Kind.ANSWERS, parts
    return Kind.OTHER, [(own_id, content)]


def lists_attempts(value: Any) -> bool:
    return isinstance(value, list) and any(_has(item, "attempt_1") or _has(item, "attempt_2") for item in value)


def _is_task(value: Any) -> bool:
    parts = [value.get(key) for key in ("train", "test")] if isinstance(value, dict) else [None]
    return all(isinstance(part, list) for part in parts) or any(map(_lists_pairs, parts))


def _has_examples(value: Any) -> bool:
    return _has(value, "examples") and _lists_pairs(value["examples"])


def _lists_pairs(value: Any) -> bool:
    """As objects, or as lists of two grids: one level deeper than a task's answers."""
    if not isinstance(value, list):
        return False
    return any(_has(item, "input") or (_depth(item) == 3 and len(item) == 2) for item in value)


def _has(value: Any, key: str) -> bool:
    return isinstance(value, dict) and key in value


def _depth(value: Any) -> int:
    """Of lists within lists, along their first items."""
    return 1 + _depth(value[0]) if isinstance(value, list) and value else 0
