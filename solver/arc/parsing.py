"""JSON values in, checked grids, pairs and tasks out. `where` names the file and the place for messages."""

import json
from typing import Any

import numpy as np

from solver.arc.errors import InputError
from solver.arc.tasks import COLOURS, MAX_SIDE, Grid, Pair, Task

_DIGITS = frozenset(range(COLOURS))


class OversizedGridError(InputError):
    """A grid that is too large to solve. Offline training skips such pairs."""


def describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"{'an empty' if not value else 'a'} {'list' if isinstance(value, list) else 'JSON object'}"
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:37] + "..."


def parse_list(value: Any, where: str, of: str) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise InputError(f"{where}: expected a list of one or more {of}, found {describe(value)}")
    return value


def field(value: Any, key: str, where: str) -> Any:
    if not isinstance(value, dict):
        raise InputError(f'{where}: expected an object with "{key}", found {describe(value)}')
    if key not in value:
        raise InputError(f'{where}: "{key}" is missing')
    return value[key]


def parse_grid(value: Any, where: str) -> Grid:
    rows = parse_list(value, where, "rows")
    for index, row in enumerate(rows):
        parse_list(row, f"{where}, row {index}", "cells")
        if len(row) != len(rows[0]):
            raise InputError(
                f"{where}: row {index} has {len(row)} cells but row 0 has {len(rows[0])}; "
                "every row of a grid must be the same length"
            )
        if not ({*map(type, row)} <= {int, float} and _DIGITS.issuperset(row)):
            column = next(i for i, cell in enumerate(row) if type(cell) not in (int, float) or cell not in _DIGITS)
            raise InputError(
                f"{where}: row {index}, column {column} is {describe(row[column])}; a cell must be a whole number 0-9"
            )
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise OversizedGridError(f"{where}: the grid is {len(rows)}x{len(rows[0])}; the limit is {MAX_SIDE}x{MAX_SIDE}")
    return np.array(rows, np.uint8)


def parse_pair(value: Any, where: str) -> Pair:
    return Pair(*(parse_grid(field(value, key, where), f"{where}.{key}") for key in Pair._fields))


def parse_task(task_id: str, value: Any, where: str) -> Task:
    """Test outputs, if there are any, are not looked at."""
    demos = parse_list(field(value, "train", where), f"{where}, train", "pairs")
    return Task(
        task_id,
        tuple(parse_pair(pair, f"{where}, train[{index}]") for index, pair in enumerate(demos)),
        tuple(parse_tests(value, "input", where)),
    )


def checked_task(task: Task) -> Task:
    """A task that a program built, held to the rules of a file: the kernels trust their grids."""
    value = {
        "train": [
            {key: np.asarray(grid).tolist() for key, grid in Pair(*demo)._asdict().items()} for demo in task.demos
        ],
        "test": [{"input": np.asarray(grid).tolist()} for grid in task.test_inputs],
    }
    return parse_task(task.id, value, f"task {task.id}")


def parse_tests(task: Any, key: str, where: str) -> list[Grid]:
    """The "input" or the "output" of each of a task's tests."""
    tests = parse_list(field(task, "test", where), f"{where}, test", "test inputs")
    places = (f"{where}, test[{index}]" for index in range(len(tests)))
    return [parse_grid(field(test, key, at), f"{at}.{key}") for test, at in zip(tests, places, strict=True)]


def parse_answers(value: Any, where: str) -> list[Grid]:
    """A task's entry in a solutions file."""
    return [
        parse_grid(grid, f"{where}, answer {index}") for index, grid in enumerate(parse_list(value, where, "grids"))
    ]
