"""JSON values in, checked grids, pairs and tasks out. `where` names the file and the place for messages."""

import json
import math
from typing import Any

import numpy as np

from solver.arc.errors import InputError
from solver.arc.tasks import COLOURS, MAX_SIDE, BadTask, Grid, Pair, Task

MAX_TASKS = 100_000
MAX_PAIRS = 100  # demos of a task, and test inputs

_DIGITS = frozenset(range(COLOURS))


class OversizedGridError(InputError):
    """A grid that is too large to solve. Offline training skips such pairs."""


def describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"{'an empty' if not value else 'a'} {'list' if isinstance(value, list) else 'JSON object'}"
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:37] + "..."


def parse_list(value: Any, where: str, of: str, limit: float = math.inf) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise InputError(f"{where}: expected a list of one or more {of}, found {describe(value)}")
    if len(value) > limit:
        raise InputError(f"{where}: has {len(value):,} {of}; the limit is {limit}")
    return value


def field(value: Any, key: str, where: str) -> Any:
    if not isinstance(value, dict):
        raise InputError(f'{where}: expected an object with "{key}", found {describe(value)}')
    if key not in value:
        raise InputError(f'{where}: "{key}" is missing')
    return value[key]


def parse_grid(value: Any, where: str) -> Grid:
    rows = parse_list(value, where, "rows")
    width = len(parse_list(rows[0], f"{where}, row 0", "cells"))
    if max(len(rows), width) > MAX_SIDE:
        raise OversizedGridError(f"{where}: the grid is {len(rows)}x{width}; the limit is {MAX_SIDE}x{MAX_SIDE}")
    for index, row in enumerate(rows):
        parse_list(row, f"{where}, row {index}", "cells")
        if len(row) != width:
            raise InputError(
                f"{where}: row {index} has {len(row)} cells but row 0 has {width}; "
                "every row of a grid must be the same length"
            )
        if not ({*map(type, row)} <= {int, float} and _DIGITS.issuperset(row)):
            column = next(i for i, cell in enumerate(row) if type(cell) not in (int, float) or cell not in _DIGITS)
            raise InputError(
                f"{where}: row {index}, column {column} is {describe(row[column])}; a cell must be a whole number 0-9"
            )
    return np.array(rows, np.uint8)


def parse_pair(value: Any, where: str) -> Pair:
    return Pair(*(parse_grid(field(value, key, where), f"{where}.{key}") for key in Pair._fields))


def parse_task(task_id: str, value: Any, where: str) -> Task:
    """Test outputs, if there are any, are not looked at."""
    demos = parse_list(field(value, "train", where), f"{where}, train", "pairs", MAX_PAIRS)
    return Task(
        task_id,
        tuple(parse_pair(pair, f"{where}, train[{index}]") for index, pair in enumerate(demos)),
        tuple(parse_tests(value, "input", where)),
    )


def task_or_bad(task_id: str, value: Any, where: str) -> Task | BadTask:
    try:
        return parse_task(task_id, value, where)
    except InputError as error:
        tests = value.get("test") if isinstance(value, dict) else None
        return BadTask(task_id, min(len(tests), MAX_PAIRS) if isinstance(tests, list) and tests else 1, str(error))


def checked_task(task: Task) -> Task | BadTask:
    """A task that a program built, held to the rules of a file: the kernels trust their grids."""
    counts = len(task.demos), len(task.test_inputs)
    in_order = all(isinstance(demo, Pair) for demo in task.demos) and all(1 <= count <= MAX_PAIRS for count in counts)
    if in_order and all(map(_is_grid, task.grids())):
        return task
    value = {
        "train": [dict(zip(Pair._fields, map(_as_lists, demo), strict=False)) for demo in task.demos],
        "test": [{"input": _as_lists(grid)} for grid in task.test_inputs],
    }
    return task_or_bad(task.id, value, f"task {task.id}")


def _is_grid(grid: Any) -> bool:
    packed = isinstance(grid, np.ndarray) and (grid.dtype, grid.ndim) == (np.uint8, 2) and grid.flags.carray
    return bool(packed and grid.size and max(grid.shape) <= MAX_SIDE and grid.max() < COLOURS)


def _as_lists(grid: Any) -> Any:
    return [np.asarray(row).tolist() for row in grid]


def parse_tests(task: Any, key: str, where: str) -> list[Grid]:
    """The "input" or the "output" of each of a task's tests."""
    tests = parse_list(field(task, "test", where), f"{where}, test", "test inputs", MAX_PAIRS)
    places = (f"{where}, test[{index}]" for index in range(len(tests)))
    return [parse_grid(field(test, key, at), f"{at}.{key}") for test, at in zip(tests, places, strict=True)]


def parse_answers(value: Any, where: str) -> list[Grid]:
    """A task's entry in a solutions file."""
    return [
        parse_grid(grid, f"{where}, answer {index}") for index, grid in enumerate(parse_list(value, where, "grids"))
    ]
