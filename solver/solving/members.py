"""The submissions that join a vote, as files, dicts or runs."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from solver.arc.errors import InputError
from solver.arc.files import PathLike, as_path
from solver.arc.submission import Submission, as_submission, read_submission
from solver.arc.tasks import BadTask, Task
from solver.solving.results import Run

log = logging.getLogger(__name__)

type Source = PathLike | Run | Mapping[str, Any]


class Member(NamedTuple):
    name: str  # as the `method` of an origin
    submission: Submission
    path: Path | None = None
    run: Run | None = None


def read_members(sources: Iterable[Source] | Source, entries: Sequence[Task | BadTask]) -> list[Member]:
    """A file that is named twice counts once. Refuses a submission that has answers, but to none of these tasks."""
    single = isinstance(sources, str | Mapping) or not isinstance(sources, Iterable)
    members: dict[str, Member] = {}
    for number, source in enumerate([sources] if single else sources, 1):  # type: ignore[arg-type]
        member = _read(source, f"submission {number}")
        if not (member.path and any(one.path and one.path.samefile(member.path) for one in members.values())):
            names = (member.name + f" ({copy})" * (copy > 1) for copy in count(1))
            name = next(name for name in names if name not in members)
            members[name] = member._replace(name=name, submission=_fitted(member, entries))
    return list(members.values())


def _read(source: Any, name: str) -> Member:
    if isinstance(source, Run):
        return Member(name, source.submission, run=source)
    if isinstance(source, Mapping):
        return Member(name, as_submission(source, name))
    submission, path = read_submission(source), Path(os.path.abspath(as_path(source)))
    return Member(f"file {path.name}", submission, path)


def _fitted(member: Member, entries: Sequence[Task | BadTask]) -> Submission:
    submission, where = member.submission, member.path or member.name
    if submission and not any(entry.id in submission for entry in entries):
        raise InputError(f"{where}: has none of the tasks, such as {entries[0].id}; it has {next(iter(submission))}")
    tasks = (entry for entry in entries if isinstance(entry, Task))
    if longer := [task.id for task in tasks if len(submission.get(task.id, ())) > len(task.test_inputs)]:
        log.warning("WARNING: %s: has more answers than test inputs in these tasks: %s.", where, ", ".join(longer))
    return submission
