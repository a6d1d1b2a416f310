"""The ARC Prize submission format: task id -> one object per test input, each with two attempts."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from solver.arc.errors import InputError
from solver.arc.files import FileKind, PathLike, as_path, parse_json, read_json, read_text, write_atomically
from solver.arc.other_submissions import is_table, parse_table, read_folder, tasks_in
from solver.arc.parsing import describe, parse_grid, plain
from solver.arc.tasks import Grid

log = logging.getLogger(__name__)

ATTEMPTS = ("attempt_1", "attempt_2")
FILLERS = ([[0]], [[1]])

type Attempts = dict[str, list[list[int]]]
type Submission = dict[str, list[Attempts]]


class Origin(NamedTuple):
    """What one method has to say for a grid."""

    method: str  # "network", "search", "demo" where the test input repeats a demo's, or "file NAME" for another solver
    weight: float  # the grid's share of this method's votes; for another solver, the trust in that attempt
    program: tuple[str, ...] = ()  # the steps, in words, of the best program that gives the grid
    fits: bool = False  # whether that program gives every demo's output
    bits: float = 0.0  # its description length
    views: float = 0.0  # behind all the network's votes on the test input; one early in training is part of a view


@dataclass(frozen=True, eq=False)
class Candidate:
    """Unpacks as its grid and its share."""

    grid: Grid
    share: float  # of the votes, with an equal say for each method
    origins: tuple[Origin, ...] = ()  # weightiest first
    confidence: float | None = None  # the probability that it is right; None in a record from before there was one

    def __iter__(self) -> Iterator[Any]:
        return iter((self.grid, self.share))


def _holds_submission(path: Path) -> bool:
    """All of it must fit, so that notes which merely quote an attempt are not taken for one."""
    content = read_json(path)
    if not isinstance(content, dict) or not all(isinstance(tests, list) for tests in content.values() if tests):
        return False
    tests = [test for tests in content.values() for test in tests or () if test]
    return bool(tests or not content) and all(isinstance(test, dict) and test.keys() & {*ATTEMPTS} for test in tests)


SUBMISSION = FileKind("a submission", _holds_submission)


def best_attempts(candidates: Sequence[Candidate]) -> Attempts:
    """The first two candidates. Fillers stand in for missing ones, and the two attempts always differ."""
    grids = [candidate.grid.tolist() for candidate in candidates[:2]]
    grids += [[list(row) for row in filler] for filler in FILLERS if filler not in grids]
    return dict(zip(ATTEMPTS, grids, strict=False))


def write_submission(submission: Submission, path: PathLike) -> None:
    write_encoded([encode_task(task_id, tests) for task_id, tests in submission.items()], path)


def encode_task(task_id: str, tests: list[Attempts]) -> bytes:
    """A task's part of the file, to be kept for the next write."""
    return json.dumps({task_id: tests}, separators=(",", ":"))[1:-1].encode()


def write_encoded(tasks: Iterable[bytes], path: PathLike) -> None:
    write_atomically(path, b"{%s}" % b",".join(tasks))


def read_submission(path: PathLike, quietly: bool = False) -> Submission:
    """Any solver's submission: ARC Prize's JSON, Kaggle 2020's table, or a folder with a file for each task.

    A task that was given up has no tests, and an attempt that is no grid is left out. Both count as wrong.
    """
    path = as_path(path)
    notices: list[str] = []
    if os.path.isdir(path):
        content = read_folder(path, notices)
    elif is_table(text := read_text(path), path):
        content = parse_table(text, path, notices)
    else:
        content = tasks_in(parse_json(text, path), path)
    return _parse_submission(content, str(path), notices, quietly)


def as_submission(content: Mapping[str, Any], name: str) -> Submission:
    """A program's dict, checked as a file is. Grids may be arrays."""
    return _parse_submission(plain(content), name, [], quietly=False)


def _parse_submission(content: dict[str, Any], path: str, notices: list[str], quietly: bool) -> Submission:
    submission: Submission = {}
    faults: dict[str, InputError] = {}  # the first of each task
    for task_id, tests in content.items():
        where = f"{path}, task {task_id}"
        if tests and not isinstance(tests, list):
            raise InputError(f"{where}: expected a list with one object per test, found {describe(tests)}")
        errors: list[InputError] = []
        numbered = enumerate(tests or [])
        submission[task_id] = [_parse_attempts(test, f"{where}, test[{index}]", errors) for index, test in numbered]
        if errors:
            faults[task_id] = errors[0]
    if given_up := [task_id for task_id, tests in content.items() if not (tests and all(tests))]:
        notices.append(f"these tasks have no attempt at a test input, which counts as wrong: {', '.join(given_up)}")
    if faults:
        notices.append(
            f"these tasks have attempts that are not valid grids and count as wrong: {', '.join(faults)}. "
            f"The first: {next(iter(faults.values()))}"
        )
    if beyond := [task_id for task_id, tests in content.items() if any(t and "attempt_3" in t for t in tests or ())]:
        notices.append(f"only two attempts count, so the third attempts of these tasks do not: {', '.join(beyond)}")
    for notice in () if quietly else notices:
        log.warning("WARNING: %s: %s.", path, notice)
    return submission


def _parse_attempts(value: Any, where: str, faults: list[InputError]) -> Attempts:
    if not value:
        return {}
    if not isinstance(value, dict) or not value.keys() & set(ATTEMPTS):
        raise InputError(f'{where}: expected an object with "attempt_1" and "attempt_2", found {describe(value)}')
    attempts = {}
    for key in (key for key in ATTEMPTS if key in value):
        grid = value[key].get("answer", value[key]) if isinstance(value[key], dict) else value[key]
        try:
            attempts[key] = parse_grid(grid, f"{where}.{key}", any_size=True).tolist()
        except InputError as error:
            faults.append(error)
    return attempts
