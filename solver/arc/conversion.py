"""Tasks as programs hold them, turned into checked `Task`s."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from solver.arc.errors import InputError
from solver.arc.layouts import Kind, record_id, sort_out
from solver.arc.parsing import MAX_TASKS, checked_task, plain, task_or_bad
from solver.arc.sources import load_tasks
from solver.arc.tasks import BadTask, Task

EXPECTED = (
    "expected a path, the name of a built-in set, a Task, an arckit task, "
    'a dict with "train" and "test", a dict from ids to tasks, or a list of those'
)


def as_tasks(given: object) -> list[Task | BadTask]:
    """The tasks in whatever `solve` was handed. One that breaks the rules of a file becomes a `BadTask`.

    A dict that names no id is called "task", or in a list "task-1" and so on by its place.
    """
    found = _tasks_in(given, "task")
    if found is None:
        if not isinstance(given, Iterable) or isinstance(given, Mapping | bytes | np.ndarray):
            raise InputError(f"the tasks are {_type_of(given)}; {EXPECTED}")
        found = _tasks_in_each(given)
    tasks = list(islice(found, MAX_TASKS + 1))  # a generator may have no end
    if not 1 <= len(tasks) <= MAX_TASKS:
        raise InputError(f"there are {'too many' if tasks else 'no'} tasks; there must be from 1 to {MAX_TASKS:,}")
    return tasks


def _tasks_in_each(items: Iterable[object]) -> Iterator[Task | BadTask]:
    for index, item in enumerate(items):
        found = _tasks_in(item, f"task-{index + 1}")
        if found is None:
            raise InputError(f"tasks[{index}] is {_type_of(item)}; {EXPECTED}")
        yield from found


def _tasks_in(given: Any, default_id: str) -> Iterable[Task | BadTask] | None:
    if isinstance(given, str | os.PathLike):
        return load_tasks(given, keep_bad=True)
    if _is_task_object(given):
        return [_task(given.id, given)]
    if isinstance(getattr(given, "tasks", None), list):  # arckit's TaskSet
        return _tasks_in_each(given.tasks)
    if not isinstance(given, Mapping):
        return None
    if any(map(_is_task_object, given.values())):
        return (_task(task_id, value) for task_id, value in given.items())
    content = plain(given)
    kind, values = sort_out(content, record_id(content, default_id))
    return (_task(task_id, value) for task_id, value in values) if kind is Kind.TASKS else None


def _is_task_object(value: object) -> bool:
    """arckit's are known by their fields, as it need not be installed."""
    return isinstance(value, Task | BadTask) or all(hasattr(value, name) for name in ("id", "train", "test"))


def _task(task_id: object, value: Any) -> Task | BadTask:
    name = str(task_id)
    if isinstance(value, BadTask):
        return value._replace(id=name)
    if isinstance(value, Task):
        return checked_task(value if value.id == name else Task(name, value.demos, value.test_inputs))
    if _is_task_object(value):
        value = {"train": value.train, "test": value.test}
    return task_or_bad(name, plain(value), f"task {name}")


def _type_of(value: object) -> str:
    return "a dict that holds no task" if isinstance(value, Mapping) else f"of type {type(value).__name__}"
