"""Keep a run's answers on disk, from before its first task to after its last, and lose none of an earlier run's."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path

from solver.arc.errors import SolverError
from solver.arc.files import PathLike, prepare_output, write_atomically
from solver.arc.submission import SUBMISSION, encode_task, write_encoded
from solver.solving import record
from solver.solving.history import copy_paths, recall
from solver.solving.request import Request
from solver.solving.results import Run
from solver.workers.locks import exclusive

log = logging.getLogger(__name__)

SAVE_SECONDS, TASKS_PER_SAVE_SECOND = 1.0, 400  # between writes of the submission: a longer file is written less often
TEST_BYTES = 4096  # in a submission, at most: two 30x30 attempts


@contextmanager
def open_output(
    request: Request, run: Run, out: PathLike, fresh: bool, inputs: Sequence[Path], add: bool = False
) -> Iterator["OutputWriter"]:
    """Takes into `run` what earlier runs left at `out`, and saves it however the block ends."""
    prepare_output(out, [*inputs, *request.weights], SUBMISSION)
    prepare_output(record.record_path(out), request.weights, record.RECORD)
    with exclusive(out):
        writer = OutputWriter(request, run, Path(out), fresh, add)
        try:
            yield writer
        finally:
            writer.save()


class OutputWriter:
    """Once the first submission is written, a failed write is tried again later, and only the last one raises."""

    def __init__(self, request: Request, run: Run, out: Path, fresh: bool, add: bool) -> None:
        self._request, self._run, self._out = request, run, out
        history = recall(request, out, fresh, add)
        # Added votes are filed under the run that they add to, so that repeating that run does not undo them.
        self._keys = dict.fromkeys(request.digests, request.key) | history.keys
        # An earlier answer outranks only a result that, for want of time or by a fault, falls short of its aim.
        aim = request.least_rank if fresh else request.aim.rank
        self._ranks_needed = {task_id: min(answer.status.rank, aim) for task_id, answer in history.answers.items()}
        run.earlier = {task_id: answer.attempts for task_id, answer in history.answers.items()}
        run.results.update(history.reusable)
        self._unrecorded: list[bytes] = []
        for task_id in history.reusable:
            self._compare(task_id)
            last = history.last_runs.get(task_id) == (request.digests[task_id], self._keys[task_id])
            if not last and task_id not in run.outranked:
                self._unrecorded.append(self._line(task_id))  # so that the record ends with the run that stands

        unrelated = history.foreign and history.submission.keys().isdisjoint(run.results)
        submission = ({} if unrelated else history.submission) | run.submission
        run.other_tasks = len(submission.keys() - run.results.keys())
        self._encoded = {task_id: encode_task(task_id, attempts) for task_id, attempts in submission.items()}
        self._introduction = record.encode_settings(request.key, request.description)
        self._interval = max(SAVE_SECONDS, len(self._encoded) / TASKS_PER_SAVE_SECOND)
        # The record must leave room for the largest submission twice over, the old file and the new.
        self._room = 2 * TEST_BYTES * sum(map(len, submission.values()))
        self._changed, self._due, self._warned = True, 0.0, set[str]()
        if history.foreign:
            self._keep_copy()
        self._write()
        self._record()

    def note(self, *task_ids: str) -> None:
        """The run has new results for these tasks."""
        waiting = bool(self._unrecorded)
        for task_id in task_ids:
            self._compare(task_id)
            self._encoded[task_id], self._changed = encode_task(task_id, self._run.attempts(task_id)), True
            if task_id in self._keys:
                self._unrecorded.append(self._line(task_id))
        if not waiting:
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

    def _compare(self, task_id: str) -> None:
        if self._run.results[task_id].status.rank < self._ranks_needed.get(task_id, 0):
            self._run.outranked.add(task_id)
        else:
            self._run.outranked.discard(task_id)

    def _line(self, task_id: str) -> bytes:
        request, submitted = self._request, task_id not in self._run.outranked
        result = self._run.results[task_id]
        return record.encode(record.Entry(task_id, request.digests[task_id], self._keys[task_id], result, submitted))

    def _keep_copy(self) -> None:
        copy = next(filterfalse(os.path.lexists, copy_paths(self._out)))
        write_atomically(copy, self._out.read_bytes())
        self._run.notes.append(f"{self._out} had answers that the run record lacks; the old file is kept as {copy}.")
        log.warning(self._run.notes[-1])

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
