"""The ARC Prize submission format: task id -> one object per test input, each with two attempts."""

import json
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from solver.arc.errors import InputError
from solver.arc.files import FileKind, read_json, write_atomically
from solver.arc.parsing import describe, parse_grid
from solver.arc.tasks import Grid

log = logging.getLogger(__name__)

ATTEMPTS = ("attempt_1", "attempt_2")
FILLERS = ([[0]], [[1]])

Attempts: TypeAlias = dict[str, list[list[int]]]
Submission: TypeAlias = dict[str, list[Attempts]]


class Candidate(NamedTuple):
    grid: Grid
    share: float  # of the votes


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


def write_submission(submission: Submission, path: Path) -> None:
    write_encoded([encode_task(task_id, tests) for task_id, tests in submission.items()], path)


def encode_task(task_id: str, tests: list[Attempts]) -> bytes:
    """A task's part of the file, to be kept for the next write."""
    return json.dumps({task_id: tests}, separators=(",", ":"))[1:-1].encode()


def write_encoded(tasks: Iterable[bytes], path: Path) -> None:
    write_atomically(path, b"{%s}" % b",".join(tasks))


def read_submission(path: Path, quietly: bool = False) -> Submission:
    """Any solver's submission. An attempt that is no grid is left out, with a warning, and so counts as wrong."""
    content = read_json(path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected an object from task ids to lists of attempts, found {describe(content)}")
    faults: list[InputError] = []
    submission: Submission = {}
    for task_id, tests in content.items():
        if not isinstance(tests, list):
            raise InputError(
                f"{path}, task {task_id}: expected a list with one object per test, found {describe(tests)}"
            )
        where = f"{path}, task {task_id}, test"
        submission[task_id] = [_parse_attempts(test, f"{where}[{index}]", faults) for index, test in enumerate(tests)]
    if faults and not quietly:
        log.warning("%d attempts are not valid grids and count as wrong. The first: %s", len(faults), faults[0])
    return submission


def _parse_attempts(value: object, where: str, faults: list[InputError]) -> Attempts:
    if not isinstance(value, dict) or not value.keys() & set(ATTEMPTS):
        raise InputError(f'{where}: expected an object with "attempt_1" and "attempt_2", found {describe(value)}')
    attempts = {}
    for key in ATTEMPTS:
        try:
            attempts[key] = parse_grid(value.get(key), f"{where}.{key}").tolist()
        except InputError as error:
            faults.append(error)
    return attempts
