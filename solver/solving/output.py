"""Keep a run's answers on disk, from before its first task to after its last, and take up those of earlier runs."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from solver.arc.errors import InputError, SolverError
from solver.arc.submission import ATTEMPTS, Submission, best_attempts, encode_task, read_submission, write_encoded
from solver.solving import record
from solver.solving.request import Request
from solver.solving.results import Run, Status, TaskResult

log = logging.getLogger(__name__)

SAVE_SECONDS, TASKS_PER_SAVE_SECOND = 1.0, 400  # between writes of the submission: a longer file is written less often
TEST_BYTES = 4096  # in a submission, at most: two 30x30 attempts


def recall(request: Request, out: Path, fresh: bool = False) -> tuple[dict[str, TaskResult], Submission]:
    """The recorded results that this very request would give, and the best other answers known for its tasks."""
    wanted = set(request.digests.values())
    finished = Status.UNTRAINED if request.effort.steps == 0 else Status.TRAINED
    same: dict[str, TaskResult] = {}
    latest: dict[str, TaskResult] = {}
    other_tasks = set()  # the ids that the record knows with other grids
    for task_id, digest, key, result in record.read_record(record.record_path(out)):
        if digest != request.digests.get(task_id):
            other_tasks.add(task_id)
        if digest in wanted and key == request.key and result.status is finished and not fresh:
            same[digest] = replace(result, reused=True)
        elif digest in wanted and any(result.candidates):
            latest[digest] = replace(result, candidates=[test[:2] for test in result.candidates])

    try:
        submitted = read_submission(out, quietly=True)
    except InputError:
        submitted = {}
    reused, earlier, filler = {}, {}, best_attempts([])
    for task in request.tasks:
        digest, tests = request.digests[task.id], len(task.test_inputs)
        if digest in same and len(same[digest].candidates) == tests:
            reused[task.id] = same[digest]
            continue
        unrecorded = [] if task.id in other_tasks else submitted.get(task.id, [])
        attempts = list(map(best_attempts, latest[digest].candidates)) if digest in latest else unrecorded
        if len(attempts) == tests and any(test and test != filler for test in attempts):
            earlier[task.id] = [{key: test.get(key, filler[key]) for key in ATTEMPTS} for test in attempts]
    return reused, earlier


class OutputWriter:
    """Once the first submission is written, a failed write is tried again later, and only the last one raises."""

    def __init__(self, request: Request, run: Run, out: Path, fresh: bool) -> None:
        self._request, self._run, self._out = request, run, out
        reused, run.earlier = recall(request, out, fresh)
        run.results.update(reused)
        self._encoded = {task_id: encode_task(task_id, attempts) for task_id, attempts in run.submission.items()}
        self._unrecorded: list[bytes] = []
        self._introduction = record.encode_settings(request.key, request.description)
        self._interval = max(SAVE_SECONDS, len(self._encoded) / TASKS_PER_SAVE_SECOND)
        # The record must leave room for the largest submission twice over, the old file and the new.
        self._room = 2 * TEST_BYTES * sum(len(result.candidates) for result in run.results.values())
        self._changed, self._due, self._warned = True, 0.0, set[str]()
        self._write()

    def note(self, task_id: str) -> None:
        """The run has a new result for this task."""
        request = self._request
        self._encoded[task_id], self._changed = encode_task(task_id, self._run.attempts(task_id)), True
        entry = record.Entry(task_id, request.digests[task_id], request.key, self._run.results[task_id])
        self._unrecorded.append(record.encode(entry))
        if len(self._unrecorded) == 1:
            self._record()

    def save_if_due(self) -> None:
        if (self._changed or self._unrecorded) and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._interval
            try:
                self.save()
            except SolverError as error:
                self._warn(error)

    def save(self) -> None:
        try:
            self._write()  # first, for it matters more if there is room for only one
        finally:
            self._record()

    def _write(self) -> None:
        if self._changed:
            write_encoded(self._encoded.values(), self._out)
            self._changed = False

    def _record(self) -> None:
        if self._unrecorded:
            try:
                record.append(record.record_path(self._out), [self._introduction, *self._unrecorded], self._room)
            except SolverError as error:
                self._warn(error)
            else:
                self._introduction, self._unrecorded = b"", []

    def _warn(self, error: SolverError) -> None:
        if str(error) not in self._warned:
            self._warned.add(str(error))
            log.warning("WARNING: %s. Going on, and trying again as answers arrive.", error)
