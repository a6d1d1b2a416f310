"""What earlier runs have left in a submission and in the run record beside it."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from solver.arc.errors import InputError
from solver.arc.files import PathLike, read_json
from solver.arc.submission import Attempts, Submission, best_attempts, read_submission
from solver.arc.tasks import MAX_SIDE, BadTask, Task
from solver.solving.record import Entry, read_record, record_path
from solver.solving.request import Request
from solver.solving.results import Status, TaskResult

type Test = tuple[str, int]  # a task's id, and the number of one of its test inputs

FILLER = best_attempts([])
UNRECORDED = Status.SEARCHED  # the status that an answer of unknown making is taken to have


class Answer(NamedTuple):
    attempts: list[Attempts]
    status: Status  # of the result that gave them


@dataclass
class History:
    """All by task id."""

    submission: Submission  # as it is on disk, with fillers for attempts that are no grids
    foreign: bool = False  # whether the file holds anything that no run wrote and that no copy keeps
    reusable: dict[str, TaskResult] = field(default_factory=dict)  # what the request would give
    answers: dict[str, Answer] = field(default_factory=dict)  # that stand until the request has better ones
    last_runs: dict[str, tuple[str, str]] = field(default_factory=dict)  # the digest and key last submitted
    keys: dict[str, str] = field(default_factory=dict)  # of the runs that gave the results which the request adds to


def recall(request: Request, out: Path, fresh: bool = False, add: bool = False) -> History:
    """The submission says which answers stand. The record says how they came about, and has any that it lacks.

    A request that is to `add` takes over the results that stand, whatever their settings.
    """
    history, ids_of = History(_read_filled(out)), _ids_by_digest(request.tasks)
    latest: dict[str, Answer] = {}
    recorded: set[Test] = set()  # the submission's attempts that some result gives
    statuses: dict[Test, Status] = {}  # of those results that are for the grids which the task has now
    standing: dict[str, Entry] = {}
    changed: set[str] = set()  # the ids that the record knows with other grids
    for entry in read_record(record_path(out)):
        result, attempts = entry.result, entry.result.attempts
        if entry.submitted:
            history.last_runs[entry.task_id] = entry.task_digest, entry.run_key
        for task_id in {entry.task_id, *ids_of.get(entry.task_digest, ())}:
            tests = _given(task_id, attempts, history.submission.get(task_id, []))
            recorded.update(tests)
            if request.digests.get(task_id, entry.task_digest) != entry.task_digest:
                changed.add(task_id)
                continue
            if entry.submitted and result.answered and any(result.candidates):
                latest[task_id] = Answer(attempts, result.status)
                statuses |= dict.fromkeys(tests, result.status)
            if add and task_id in request.digests and entry.submitted and result.answered:
                on_file = history.submission.get(task_id, [])
                if on_file == attempts or not _answered_tests(history.submission, task_id):
                    standing[task_id] = entry
            if task_id in request.digests and entry.run_key == request.key and request.is_met_by(result) and not fresh:
                history.reusable[task_id] = replace(result, reused=True)

    if add:
        history.reusable = {task_id: replace(entry.result, reused=True) for task_id, entry in standing.items()}
        history.keys = {task_id: entry.run_key for task_id, entry in standing.items()}
    for task in request.entries:
        on_file, tests = history.submission.get(task.id, []), _answered_tests(history.submission, task.id)
        fits = isinstance(task, BadTask) or len(on_file) == len(task.test_inputs)
        if tests and fits and (task.id not in changed or statuses.keys() >= set(tests)):
            status = max((statuses.get(test, UNRECORDED) for test in tests), key=lambda status: status.rank)
            history.answers[task.id] = Answer(on_file, status)
        elif task.id in latest:
            history.answers[task.id] = latest[task.id]
        if isinstance(task, Task):
            if task.id in history.reusable and len(history.reusable[task.id].candidates) != len(task.test_inputs):
                del history.reusable[task.id]
            if not recorded.issuperset(tests):  # a repeated demo is answered from the start
                recorded.update(_given(task.id, TaskResult.unanswered(task, Status.SKIPPED).attempts, on_file))
    history.foreign = _is_foreign(out, history.submission, recorded)
    return history


def standing_results(path: PathLike, submission: Submission, tasks: Sequence[Task]) -> dict[str, TaskResult]:
    """For each task, the result in the record beside `path` whose answer stands in the submission."""
    ids_of = _ids_by_digest(tasks)
    return {
        task_id: entry.result
        for entry in read_record(record_path(path))
        for task_id in ids_of.get(entry.task_digest, ())
        if entry.submitted and explains(entry.result, submission.get(task_id))
    }


def explains(result: TaskResult, attempts: list[Attempts] | None) -> bool:
    return result.attempts == attempts


def copy_paths(out: Path) -> Iterator[Path]:
    """Where submissions of other making are kept, when a run replaces them."""
    return (out.with_name(f"{out.name.removesuffix('.json')}.kept-{number}.json") for number in count(1))


def _ids_by_digest(tasks: Sequence[Task]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for task in tasks:
        ids.setdefault(task.digest(), []).append(task.id)
    return ids


def _read_filled(path: Path) -> Submission:
    try:
        submission = read_submission(path, quietly=True)
    except InputError:
        return {}
    return {task_id: list(map(_filled, tests)) for task_id, tests in submission.items() if tests}


def answers_in(submission: Submission, task_ids: Collection[str]) -> Submission:
    """Of those of these tasks that have more than fillers."""
    filled = {task_id: list(map(_filled, submission.get(task_id, ()))) for task_id in task_ids}
    return {task_id: tests for task_id, tests in filled.items() if _answered_tests(filled, task_id)}


def _filled(attempts: Attempts) -> Attempts:
    return FILLER | {key: rows for key, rows in attempts.items() if max(len(rows), len(rows[0])) <= MAX_SIDE}


def _given(task_id: str, attempts: list[Attempts], on_file: list[Attempts]) -> list[Test]:
    """The tests at which the file has these very attempts."""
    pairs = enumerate(zip(attempts, on_file, strict=False))
    return [(task_id, test) for test, (ours, theirs) in pairs if ours == theirs != FILLER]


def _answered_tests(submission: Submission, task_id: str) -> list[Test]:
    return [(task_id, test) for test, attempts in enumerate(submission.get(task_id, ())) if attempts != FILLER]


def _is_foreign(out: Path, submission: Submission, recorded: set[Test]) -> bool:
    try:
        if read_json(out) != submission:
            return True
    except InputError:
        return False  # there is none, or it is empty
    unknown = {test for task_id in submission for test in _answered_tests(submission, task_id)} - recorded
    for copy in map(_read_filled, takewhile(os.path.lexists, copy_paths(out)) if unknown else ()):
        unknown -= {(name, n) for name, n in unknown if copy.get(name, [])[n : n + 1] == [submission[name][n]]}
    return bool(unknown)
