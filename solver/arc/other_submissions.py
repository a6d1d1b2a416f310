"""Submissions in other layouts than ARC Prize's one file, brought to its shape but not yet checked."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from solver.arc.errors import InputError
from solver.arc.files import files_below, read_json
from solver.arc.layouts import Kind, lists_attempts, sort_out
from solver.arc.parsing import MAX_PAIRS, describe

COLUMNS = ("output_id", "output")
_HEADER = re.compile(r"output[_ ]id", re.IGNORECASE)
_ROW_ID = re.compile(r"(.+)_([0-9]{1,9})")
_CELLS = {str(colour): colour for colour in range(10)}


def tasks_in(content: Any, file: Path) -> dict[str, Any]:
    """Of a whole submission, or of one task's file from ARC Prize's benchmarking harness."""
    if lists_attempts(content):
        return {file.stem: _in_test_order(content)}
    if not isinstance(content, dict):
        raise InputError(f"{file}: expected an object from task ids to lists of attempts, found {describe(content)}")
    return content


def _in_test_order(tests: list[Any]) -> list[Any]:
    """The harness leaves out a test that it got no reply to, and then only `pair_index` says which is which."""
    places = [_pair_index(test) for test in tests if test]
    if None in places or len(set(places)) < len(places):
        return tests
    return _listed(dict(zip(places, filter(None, tests), strict=True)))


def _pair_index(test: Any) -> Any:
    for attempt in test.values() if isinstance(test, dict) else ():
        match attempt:
            case {"metadata": {"pair_index": int(index)}} if 0 <= index < MAX_PAIRS:
                return index
    return None


def _listed(by_index: dict[int, Any]) -> list[Any]:
    return [by_index.get(index) for index in range(max(by_index) + 1)]


def read_folder(folder: Path, notices: list[str]) -> dict[str, Any]:
    """A file that cannot be read costs only its own task."""
    tasks: dict[str, tuple[Path, Any]] = {}
    passed_over, errors = [], []
    for file in files_below(folder):
        try:
            content = read_json(file) if file.suffix.lower() == ".json" else None
        except InputError as error:
            errors.append(error)
            continue
        if sort_out(content, file.stem)[0] is not Kind.SUBMISSION:
            passed_over.append(str(file.relative_to(folder)))
            continue
        for task_id, tests in tasks_in(content, file).items():
            earlier_file, earlier = tasks.setdefault(task_id, (file, tests))
            if earlier != tests:
                raise InputError(f"{file}, task {task_id}: differs from {earlier_file}; keep only one of them")
    if not tasks:
        raise errors[0] if errors else InputError(f"{folder}: holds no JSON file with attempts")
    notices += [f"passed over {error}" for error in errors]
    if passed_over:
        notices.append(f"passed over these files, which hold no attempts: {', '.join(passed_over)}")
    return {task_id: tests for task_id, (_, tests) in tasks.items()}


def is_table(text: str, file: Path) -> bool:
    if text.lstrip().startswith(("{", "[")):
        return False
    return file.suffix.lower() in (".csv", ".tsv") or bool(_HEADER.search(text))


def parse_table(text: str, file: Path, notices: list[str]) -> dict[str, Any]:
    """Kaggle 2020's: a row for each test input, such as `007bbfb7_0,|12|34| |5|`."""
    tasks: dict[str, dict[int, Any]] = {}
    passed_over = []
    for line, row_id, output in _rows(text, file):
        if not (match := _ROW_ID.fullmatch(row_id)):
            passed_over.append(f"line {line} ({describe(row_id)})")
            continue
        if (index := int(match[2])) >= MAX_PAIRS:
            raise InputError(f"{file}, line {line}: {row_id} is past the limit of {MAX_PAIRS} test inputs")
        grids = (grid.strip("|").split("|") for grid in output.split())
        test = {
            f"attempt_{number}": [[_CELLS.get(cell, cell) for cell in row] for row in grid]
            for number, grid in enumerate(grids, 1)
        }
        if tasks.setdefault(match[1], {}).setdefault(index, test) != test:
            raise InputError(f"{file}, line {line}: {row_id} has an earlier row with other attempts; keep only one")
    if not tasks:
        raise InputError(f"{file}: has no row whose output_id is a task's id and a test's number, such as 007bbfb7_0")
    if passed_over:
        notices.append(f"passed over these rows, whose output_id is not TASK_NUMBER: {', '.join(passed_over)}")
    return {task_id: _listed(tests) for task_id, tests in tasks.items()}


def _rows(text: str, file: Path) -> Iterator[tuple[int, str, str]]:
    """The line number and both columns of each row below the header, which also shows the delimiter."""
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        headers = ([cell.strip().lower().replace(" ", "_") for cell in row] for row in reader)
        try:
            if header := next((names for names in headers if {*COLUMNS} <= {*names}), None):
                for row in (row for row in reader if "".join(row).strip()):
                    if "".join(row[len(header) :]).strip():
                        raise InputError(
                            f"{file}, line {reader.line_num}: has more cells than the header; "
                            "attempts share one cell, with spaces between them"
                        )
                    cells = dict(zip(header, row, strict=False))
                    yield reader.line_num, cells.get(COLUMNS[0], "").strip(), cells.get(COLUMNS[1], "")
                return
        except csv.Error as error:
            raise InputError(f"{file}, line {reader.line_num}: not valid CSV: {error}") from None
    raise InputError(f"{file}: expected a header with the columns {' and '.join(COLUMNS)}, as in Kaggle 2020")
