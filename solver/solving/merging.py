"""Make one submission of several, ours or anyone's."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

from solver.arc.conversion import as_tasks
from solver.arc.errors import InputError
from solver.arc.files import PathLike, as_path
from solver.arc.tasks import Task
from solver.methods.ensemble import combine
from solver.solving.effort import Effort
from solver.solving.history import answers_in, explains, standing_results
from solver.solving.judge import Judge
from solver.solving.members import Member, Source, read_members
from solver.solving.output import open_output
from solver.solving.request import Request, checked_entries
from solver.solving.results import Run, Status, TaskResult


def merge(
    submissions: Iterable[Source] | Source, tasks: object, *, out: PathLike | None = None, inputs: Sequence[Path] = ()
) -> Run:
    """Hold one vote among `submissions`: paths, dicts in ARC Prize's format, or what `solve` returned.

    A run of ours, or a file with its run record beside it, brings all its votes. Any other brings its attempts.
    `tasks` are as for `solve`. With `out`, which may be none of `inputs`, the result is written with a run record.
    """
    entries = checked_entries(as_tasks(tasks))
    request = Request(entries=entries, effort=Effort(), methods=())
    if not (members := read_members(submissions, entries)):
        raise InputError("there are no submissions to merge")
    run = Run({entry.id: TaskResult.before_solving(entry) for entry in entries})
    # A task that cannot be read cannot be judged, so it takes the attempts of the first submission that has any.
    unread = {entry.id for entry in entries} - request.digests.keys()
    first = {key: tests for one in reversed(members) for key, tests in answers_in(one.submission, unread).items()}
    read = [*inputs, *(member.path for member in members if member.path)]
    with nullcontext() if out is None else open_output(request, run, as_path(out), True, read) as writer:
        run.earlier |= first
        votes = [_recorded(member, request.tasks) for member in members]
        for task in request.tasks:
            results = [own[task.id] for own in votes if task.id in own]
            found = combine(task, [one.findings for one in (run.results[task.id], *results)])
            if any(found.candidates) or any(any(member.submission.get(task.id, ())) for member in members):
                rounds = max((result.round for result in results), default=0)
                run.results[task.id] = TaskResult.of(found, Status.MERGED, round=rounds)
        rest = [_part(member, request.digests.keys() - own.keys()) for member, own in zip(members, votes, strict=True)]
        Judge(request.tasks, run, [member for member in rest if member.submission], adds=True).review()
        run.notes += [
            f"Votes from {member.name}: {len(own)} task{'s' * (len(own) > 1)}."
            for member, own in zip(members, votes, strict=True)
            if own
        ]
        if writer:
            writer.note(*request.digests, *first)
    return run


def _recorded(member: Member, tasks: Sequence[Task]) -> dict[str, TaskResult]:
    """The results that give the member's attempts."""
    if member.path:
        results = standing_results(member.path, member.submission, tasks)
    else:
        results = member.run.results if member.run else {}
    return {
        task.id: result
        for task in tasks
        if (result := results.get(task.id))
        and len(result.candidates) == len(task.test_inputs)
        and explains(result, member.submission.get(task.id))
    }


def _part(member: Member, task_ids: Collection[str]) -> Member:
    return member._replace(submission={key: tests for key, tests in member.submission.items() if key in task_ids})
