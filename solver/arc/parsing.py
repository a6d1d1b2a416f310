"""JSON values in, checked grids, pairs and tasks out. `where` names the file and the place for messages."""

import json
import math
from collections.abc import Mapping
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
    text = json.dumps(value, default=repr)
    return text if len(text) <= 40 else text[:37] + "..."


def plain(value: Any, levels: int = 8) -> Any:
    """A program's value as JSON would hold it: arrays and tuples become lists. No task is nested deeper."""
    if not levels or (type(value) is list and {*map(type, value)} <= {int}):
        return value
    if hasattr(value, "tolist"):
        return (
            plain(value.tolist(), levels - 1) if getattr(value, "dtype", None) == np.dtype(object) else value.tolist()
        )
    if isinstance(value, Mapping):
        return {key: plain(item, levels - 1) for key, item in value.items()}
    return [plain(item, levels - 1) for item in value] if isinstance(value, list | tuple) else value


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


def parse_grid(value: Any, where: str, any_size: bool = False) -> Grid:
    """`any_size` is for answers and attempts, which are only compared and drawn."""
    rows = parse_list(value, where, "rows")
    width = len(parse_list(rows[0], f"{where}, row 0", "cells"))
    if max(len(rows), width) > MAX_SIDE and not any_size:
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
    return Pair(*(parse_grid(field(_keyed(value), key, where), f"{where}.{key}") for key in Pair._fields))


def _keyed(pair: Any) -> Any:
    """A pair may be a list of its two grids."""
    return dict(zip(Pair._fields, pair, strict=True)) if isinstance(pair, list) and len(pair) == 2 else pair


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
    parts = task.demos, task.test_inputs
    in_order = all(isinstance(part, list | tuple) and 1 <= len(part) <= MAX_PAIRS for part in parts)
    if in_order and all(isinstance(demo, Pair) for demo in task.demos) and all(map(_is_grid, task.grids())):
        return task
    demos, inputs = map(plain, parts)
    tests = [{"input": grid} for grid in inputs] if isinstance(inputs, list) else inputs
    return task_or_bad(task.id, {"train": demos, "test": tests}, f"task {task.id}")


def _is_grid(grid: Any) -> bool:
    packed = isinstance(grid, np.ndarray) and (grid.dtype, grid.ndim) == (np.uint8, 2) and grid.flags.carray
    return bool(packed and grid.size and max(grid.shape) <= MAX_SIDE and grid.max() < COLOURS)


def parse_tests(task: Any, key: str, where: str) -> list[Grid]:
    """The "input" or the "output" of each of a task's tests."""
    tests = parse_list(field(task, "test", where), f"{where}, test", "test inputs", MAX_PAIRS)
    places = {f"{where}, test[{index}]": _keyed(test) for index, test in enumerate(tests)}
    return [parse_grid(field(test, key, at), f"{at}.{key}", any_size=key == "output") for at, test in places.items()]


def parse_answers(value: Any, where: str) -> list[Grid]:
    """A task's entry in a solutions file."""
    grids = parse_list(value, where, "grids")
    return [parse_grid(grid, f"{where}, answer {index}", any_size=True) for index, grid in enumerate(grids)]
