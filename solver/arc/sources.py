"""Where tasks come from: files, folders and the built-in sets."""

import logging
import os
from collections.abc import Iterator, Sequence
from enum import Enum
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np

from solver.arc.errors import InputError
from solver.arc.files import read_json
from solver.arc.parsing import MAX_TASKS, parse_answers, parse_task, parse_tests, task_or_bad
from solver.arc.tasks import BadTask, Grid, Solutions, Task

log = logging.getLogger(__name__)

Source: TypeAlias = str | os.PathLike[str]

BUILT_IN = {  # name -> arckit's data version and split
    "arc1-train": ("arcagi_aa922be", "train"),
    "arc1-eval": ("arcagi_aa922be", "eval"),
    "arc2-train": ("arcagi2_f3283f7", "train"),
    "arc2-eval": ("arcagi2_f3283f7", "eval"),
}


class Kind(Enum):
    TASKS = 'tasks with "train" and "test" lists'
    PAIRS = "a bare list of pairs"
    ANSWERS = "test outputs"
    SUBMISSION = "a submission"
    OTHER = "no ARC data"


class Entry(NamedTuple):
    """What one file says about one task, not yet checked."""

    kind: Kind
    task_id: str
    value: Any
    where: str


@overload
def load_tasks(source: Source, only: Sequence[str] | None = None, limit: int | None = None) -> list[Task]: ...
@overload
def load_tasks(
    source: Source, only: Sequence[str] | None = None, limit: int | None = None, *, keep_bad: bool
) -> list[Task | BadTask]: ...
def load_tasks(
    source: Source, only: Sequence[str] | None = None, limit: int | None = None, *, keep_bad: bool = False
) -> list[Any]:
    """The tasks of a challenges file, a one-task file, a folder of those or a built-in set, in their order there.

    `only` keeps the tasks with these ids, and then `limit` the first so many. With `keep_bad`, a task that cannot be
    read is a `BadTask` in the list, where it would otherwise raise.
    """
    if limit is not None and limit < 1:
        raise InputError(f"the limit on tasks is {limit}; it must be at least 1")
    unreadable: dict[Path, InputError] | None = {} if keep_bad else None
    entries = list(read_entries(source, Kind.TASKS, unreadable=unreadable))
    ids = dict.fromkeys(entry.task_id for entry in entries)
    bad_files = [BadTask(file.stem, 0, str(error)) for file, error in (unreadable or {}).items()]
    tasks: dict[str, Task | BadTask] = {bad.id: bad for bad in bad_files if only is None or bad.id in only}
    if unknown := [task_id for task_id in only or () if task_id not in ids and task_id not in tasks]:
        raise InputError(f"{source}: has no task {', '.join(unknown)}")
    chosen = ids if only is None else set(only)
    wanted = set([task_id for task_id in ids if task_id in chosen][:limit])
    if len(wanted) > MAX_TASKS:
        raise InputError(f"{source}: has {len(wanted):,} tasks; the limit is {MAX_TASKS:,}")
    seen: dict[str, tuple[str, list[Grid]]] = {}
    for entry in (entry for entry in entries if entry.task_id in wanted):
        task = (task_or_bad if keep_bad else parse_task)(entry.task_id, entry.value, entry.where)
        if isinstance(task, Task):
            _check_repeat(entry, task.grids(), seen)
        if isinstance(task, Task) or entry.task_id not in seen:
            tasks[entry.task_id] = task
    return list(tasks.values())


def load_solutions(source: Source) -> Solutions:
    """The test outputs in a solutions file, in tasks that include theirs, in a folder of those or a built-in set."""
    entries = list(read_entries(source, Kind.ANSWERS, Kind.TASKS))
    answered = {entry.task_id for entry in entries if entry.kind is Kind.ANSWERS}
    seen: dict[str, tuple[str, list[Grid]]] = {}
    for entry in entries:
        if entry.kind is Kind.ANSWERS:
            _check_repeat(entry, parse_answers(entry.value, entry.where), seen)
        elif entry.task_id not in answered:
            _check_repeat(entry, parse_tests(entry.value, "output", entry.where), seen)
    return {task_id: grids for task_id, (_, grids) in seen.items()}


def _check_repeat(entry: Entry, grids: list[Grid], seen: dict[str, tuple[str, list[Grid]]]) -> None:
    where, earlier = seen.setdefault(entry.task_id, (entry.where, grids))
    if earlier is not grids and (len(earlier) != len(grids) or not all(map(np.array_equal, earlier, grids))):
        raise InputError(f"{entry.where}: differs from {where}, which has the same id; keep only one of them")


def source_files(source: Source) -> list[Path]:
    """The file that `source` names, or the JSON files below it, hidden ones aside. A built-in set has none."""
    path = Path(source)
    if source in BUILT_IN:
        return []
    if path.is_dir():
        visible = (file for file in path.rglob("*") if not any(p.startswith(".") for p in file.relative_to(path).parts))
        return sorted(file for file in visible if file.suffix.lower() == ".json" and file.is_file())
    if not path.exists():
        raise InputError(f"{source}: no such file or folder, and not one of the built-in sets {', '.join(BUILT_IN)}")
    return [path]


def all_source_files(*sources: Source | None) -> list[Path]:
    """Of those that are given."""
    return [file for source in sources if source for file in source_files(source)]


def input_files(sources: Sequence[Source], out: Path) -> list[Path]:
    """The files of `sources` that writing `out` must not replace: all but an earlier submission at `out`."""
    files = all_source_files(*sources)
    return [file for file in files if file.resolve() != out.resolve() or classify(file)[0] is not Kind.SUBMISSION]


def read_entries(source: Source, *kinds: Kind, unreadable: dict[Path, InputError] | None = None) -> Iterator[Entry]:
    """The entries of these kinds. A folder's files of other kinds are passed over.

    A file that is not JSON is noted in `unreadable`, if that is given and some other file has entries.
    """
    if source in BUILT_IN:
        version, split = BUILT_IN[str(source)]
        for task_id, task in sorted(read_arckit(version)[split].items()):
            yield Entry(Kind.TASKS, task_id, task, f"{source}, task {task_id}")
        return
    files, passed_over = source_files(source), {}
    for file in files:
        try:
            kind, contents = classify(file)
        except InputError as error:
            if unreadable is None:
                raise
            unreadable[file] = error
            continue
        if kind not in kinds:
            passed_over[file] = kind
            continue
        for task_id, value in contents:
            yield Entry(kind, task_id, value, f"{file}, task {task_id}")
    if unreadable and len(unreadable) + len(passed_over) == len(files):
        raise next(iter(unreadable.values()))
    if len(passed_over) == len(files):
        found = " and ".join(sorted({kind.value for kind in passed_over.values()})) or "no JSON file"
        raise InputError(f"{source}: holds {found}; expected {kinds[0].value}")
    if passed_over:
        file, kind = next(iter(passed_over.items()))
        log.info("Passed over %d of the files in %s, such as %s (%s).", len(passed_over), source, file.name, kind.value)


def read_arckit(version: str) -> dict[str, dict[str, Any]]:
    try:
        folder = resources.files("arckit")
    except ImportError:
        raise InputError("the built-in task sets need the arckit package: pip install arckit") from None
    return read_json(Path(str(folder), "data", f"{version}.json"))


def classify(file: Path) -> tuple[Kind, list[tuple[str, Any]]]:
    """What a file holds, and its values by task id. One glance decides; parsing finds the faults."""
    content = read_json(file)
    own_id = file.resolve().parent.name if file.name == "task.json" and isinstance(content, list) else file.stem
    if _lists_objects_with(content, "input"):
        return Kind.PAIRS, [(own_id, content)]
    if not isinstance(content, dict):
        return Kind.OTHER, []
    if content.keys() == {"train", "eval"} and all(isinstance(split, dict) for split in content.values()):
        return Kind.TASKS, [item for split in content.values() for item in split.items()]
    if _is_task(content):
        return Kind.TASKS, [(own_id, content)]
    if any(map(_is_task, content.values())):
        return Kind.TASKS, list(content.items())
    if any(_lists_objects_with(value, "attempt_1") for value in content.values()):
        return Kind.SUBMISSION, list(content.items())
    if any(isinstance(value, list) and value and isinstance(value[0], list) for value in content.values()):
        return Kind.ANSWERS, list(content.items())
    return Kind.OTHER, []


def _is_task(value: Any) -> bool:
    parts = [value.get(key) for key in ("train", "test")] if isinstance(value, dict) else [None]
    return all(isinstance(part, list) for part in parts) or any(_lists_objects_with(part, "input") for part in parts)


def _lists_objects_with(value: Any, key: str) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and key in item for item in value)
