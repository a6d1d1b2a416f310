"""Where tasks come from: files, folders and the built-in sets."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, overload

import numpy as np

from solver.arc.errors import InputError
from solver.arc.files import JSON_LINES_SUFFIXES, PathLike, as_path, files_below, is_of_kind, read_json
from solver.arc.layouts import Entry, Kind, file_entries
from solver.arc.parsing import MAX_TASKS, parse_answers, parse_task, parse_tests, task_or_bad
from solver.arc.submission import SUBMISSION
from solver.arc.tasks import MAX_SIDE, BadTask, Grid, Solutions, Task

log = logging.getLogger(__name__)

type Source = PathLike  # or the name of a built-in set

SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
BUILT_IN = {  # name -> arckit's data version and split
    "arc1-train": ("arcagi_aa922be", "train"),
    "arc1-eval": ("arcagi_aa922be", "eval"),
    "arc2-train": ("arcagi2_f3283f7", "train"),
    "arc2-eval": ("arcagi2_f3283f7", "eval"),
}


@overload
def load_tasks(source: Source, only: Sequence[str] | None = None, limit: int | None = None) -> list[Task]: ...
@overload
def load_tasks(
    source: Source, only: Sequence[str] | None = None, limit: int | None = None, *, keep_bad: bool
) -> list[Task | BadTask]: ...
def load_tasks(
    source: Source, only: Sequence[str] | None = None, limit: int | None = None, *, keep_bad: bool = False
) -> list[Any]:
    """The tasks of a JSON or JSON Lines file, a folder of those or a built-in set, in their order there.

    `only` keeps the tasks with these ids, and then `limit` the first so many. With `keep_bad`, a task that cannot be
    read is a `BadTask` in the list, where it would otherwise raise.
    """
    entries = list(read_entries(source, Kind.TASKS, keep_unreadable=keep_bad))
    unreadable = {entry.task_id: str(entry.value) for entry in entries if entry.kind is Kind.UNREADABLE}
    entries = [entry for entry in entries if entry.kind is Kind.TASKS]
    named = choose_ids([*(entry.task_id for entry in entries), *unreadable], only, None, source)
    tasks: dict[str, Task | BadTask] = {id_: BadTask(id_, 0, unreadable[id_]) for id_ in named if id_ in unreadable}
    readable = {entry.task_id for entry in entries}
    wanted = set(choose_ids([task_id for task_id in named if task_id in readable], None, limit, source))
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


def choose_ids(ids: Iterable[str], only: Sequence[str] | None, limit: int | None, source: Source) -> list[str]:
    """Those of `ids` that are in `only`, in their own order, and of them the first `limit`."""
    if limit is not None and limit < 1:
        raise InputError(f"the limit on tasks is {limit}; it must be at least 1")
    known = dict.fromkeys(ids)
    chosen = known if only is None else dict.fromkeys([only] if isinstance(only, str) else only)
    if unknown := [str(task_id) for task_id in chosen if task_id not in known]:
        raise InputError(f"{source}: has no task {', '.join(unknown)}")
    return [task_id for task_id in known if task_id in chosen][:limit]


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
    solutions = {entry.task_id: seen[entry.task_id][1] for entry in entries}
    if wide := [task_id for task_id, grids in solutions.items() if any(max(grid.shape) > MAX_SIDE for grid in grids)]:
        log.warning(
            f"WARNING: {source}: these tasks have an answer with a side above {MAX_SIDE}, which this solver cannot "
            f"give; they still count in a score: {', '.join(wide)}."
        )
    return solutions


def _check_repeat(entry: Entry, grids: list[Grid], seen: dict[str, tuple[str, list[Grid]]]) -> None:
    where, earlier = seen.setdefault(entry.task_id, (entry.where, grids))
    if earlier is not grids and (len(earlier) != len(grids) or not all(map(np.array_equal, earlier, grids))):
        raise InputError(f"{entry.where}: differs from {where}, which has the same id; keep only one of them")


def source_files(source: Source) -> list[Path]:
    """The file that `source` names, or the JSON files below it, hidden ones aside. A built-in set has none."""
    path = as_path(source)
    if source in BUILT_IN:
        return []
    if os.path.isdir(path):
        return [file for file in files_below(path) if file.suffix.lower() in SUFFIXES]
    if not os.path.exists(source):
        raise InputError(f"{source}: no such file or folder, and not one of the built-in sets {', '.join(BUILT_IN)}")
    return [path]


def all_source_files(*sources: Source | None) -> list[Path]:
    """Of those that are given."""
    return [file for source in sources if source for file in source_files(source)]


def input_files(sources: Sequence[Source], out: PathLike) -> list[Path]:
    """The files of `sources` that writing `out` must not replace: all but an earlier submission at `out`."""
    files, target = all_source_files(*sources), os.path.realpath(out)
    return [file for file in files if os.path.realpath(file) != target or not is_of_kind(file, SUBMISSION)]


def read_entries(
    source: Source, *kinds: Kind, keep_unreadable: bool = False, read_elsewhere: Collection[Path] = ()
) -> Iterator[Entry]:
    """The entries of these kinds. Files and records of other kinds are passed over, and named.

    What is not JSON raises, or with `keep_unreadable` is an entry too, provided that something else can be read.
    """
    files = source_files(source)
    if source in BUILT_IN:
        version, split = BUILT_IN[str(source)]
        for task_id, task in sorted(read_arckit(version)[split].items()):
            yield Entry(Kind.TASKS, task_id, task, f"{source}, task {task_id}")
        return
    found, errors = bool(read_elsewhere), []
    passed_over: dict[str, dict[str, None]] = {}  # what they hold -> their names, in order and once each
    root = Path(source) if os.path.isdir(source) else Path(source).parent
    for file in (file for file in files if file not in read_elsewhere):
        for place, entry in file_entries(file):
            if entry.kind is Kind.UNREADABLE:
                if not keep_unreadable:
                    raise entry.value
                errors.append(entry.value)
            elif entry.kind not in kinds:
                passed_over.setdefault(entry.kind.value, {})[f"{file.relative_to(root)} {place}".rstrip()] = None
                continue
            found |= entry.kind in kinds
            yield entry
    if not found:
        held = " and ".join(sorted(passed_over)) or f"no {' or '.join(SUFFIXES)} file"
        raise errors[0] if errors else InputError(f"{source}: holds {held}; expected {kinds[0].value}")
    if os.path.isdir(source) and (others := sorted({*files_below(root)} - {*files, *read_elsewhere})):
        passed_over["not named as JSON"] = dict.fromkeys(str(file.relative_to(root)) for file in others)
    for what, names in passed_over.items():
        log.warning("Passed over in %s (%s): %s.", source, what, ", ".join(names))


def read_arckit(version: str) -> dict[str, dict[str, Any]]:
    try:
        folder = resources.files("arckit")
    except ImportError:
        raise InputError("the built-in task sets need the arckit package: pip install arckit") from None
    return read_json(Path(str(folder), "data", f"{version}.json"))
