"""What a run produced."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import zip_longest
from statistics import fmean, median_low
from typing import Any, Self

from solver.arc.drawing import Strip, draw
from solver.arc.submission import ATTEMPTS, Attempts, Candidate, Submission, best_attempts
from solver.arc.tasks import BadTask, Task
from solver.methods import mixing
from solver.methods.confidence import rank
from solver.methods.interface import Findings, Reach, Work
from solver.methods.likelihood import Likelihood
from solver.methods.repeats import is_from_demo, repeated_demos
from solver.solving.effort import format_duration

DRAWN_CANDIDATES, DRAWN_TASKS = 5, 20  # in a notebook
FIRST = ATTEMPTS[0]


class Status(StrEnum):
    TRAINED = "trained"
    SEARCHED = "searched"  # by the search alone: the network was not chosen, had no time for a step, or gave up
    MERGED = "merged"  # from several submissions
    UNTRAINED = "answered without training"  # no step was asked for, or there was time for none
    FAILED = "failed"
    SKIPPED = "skipped"  # the run ended first

    @property
    def rank(self) -> int:
        """Of the answers that such a result tends to have; 0 for none."""
        return {Status.TRAINED: 3, Status.SEARCHED: 2, Status.MERGED: 2, Status.UNTRAINED: 1}.get(self, 0)


@dataclass(frozen=True)
class TaskResult:
    status: Status
    candidates: list[list[Candidate]]  # for each test input, best first
    steps: int = 0
    views: int = 0  # of each test input
    seconds: float = 0.0  # in all methods
    predict_seconds: float = 0.0  # the part of those in prediction
    error: str = ""  # why the task, or one method on it, was given up
    faults: tuple[str, ...] = ()  # what went wrong in each failed attempt
    reused: bool = False  # taken from the record of an earlier run
    search_seconds: float = 0.0  # the part of `seconds` in search
    search_work: float = 0.0  # repeatable, in units of about a millisecond
    round: int = 0  # of the last run that added to it; runs in different rounds draw different random numbers
    partial: bool = False  # a method has yet to have its turn
    likelihoods: Sequence[Likelihood] = field(default=(), repr=False, compare=False)  # the network's, of any answer
    reach: Reach = field(default=Reach(), repr=False)  # of the longest search

    @classmethod
    def of(cls, findings: Findings, status: Status | None = None, **details: Any) -> Self:
        """By default, the status follows from the work."""
        candidates, work, likelihoods, reach = findings
        untrained = work.views and not work.search_work
        status = status or (Status.TRAINED if work.steps else Status.UNTRAINED if untrained else Status.SEARCHED)
        return cls(status, candidates, **work._asdict(), likelihoods=likelihoods, reach=reach, **details)

    @classmethod
    def unanswered(cls, task: Task | BadTask, status: Status, error: str = "") -> Self:
        """It has no candidates, but for a test input that repeats a demo."""
        candidates = repeated_demos(task) if isinstance(task, Task) else [[] for _ in range(task.tests)]
        return cls(
            status, rank(task, candidates) if isinstance(task, Task) and any(candidates) else candidates, error=error
        )

    @classmethod
    def before_solving(cls, task: Task | BadTask) -> Self:
        if isinstance(task, BadTask):
            return cls.unanswered(task, Status.FAILED, task.error)
        return cls.unanswered(task, Status.SKIPPED)

    @property
    def answered(self) -> bool:
        return self.status.rank > 0

    @property
    def settled(self) -> bool:
        """Whether every first attempt is so likely to be right that more time is better spent elsewhere."""
        return mixing.is_sure(self.candidates)

    @property
    def attempts(self) -> list[Attempts]:
        return list(map(best_attempts, self.candidates))

    @property
    def lacks_confidence(self) -> bool:
        """As one does that an earlier version recorded."""
        return any(test[0].confidence is None for test in self.candidates if test)

    @property
    def expected_score(self) -> float:
        """The share of its test inputs that either attempt should get right, by their confidence."""
        chances = [sum(one.confidence or 0 for one in test[: len(ATTEMPTS)]) for test in self.candidates]
        return fmean(chances) if chances else 0.0

    @property
    def findings(self) -> Findings:
        return Findings(self.candidates, self.work, self.likelihoods, self.reach)

    @property
    def work(self) -> Work:
        return Work._make(getattr(self, name) for name in Work._fields)

    @property
    def has_program(self) -> bool:
        """Whether some program fits every demo."""
        return any(origin.fits for test in self.candidates for candidate in test for origin in candidate.origins)

    def strips(self, prefix: str = "") -> list[Strip]:
        """The leading candidates of each test input."""
        return [
            (
                f"{prefix}Test {number}: {self.status}",
                [(_caption(one), one.grid) for one in test[:DRAWN_CANDIDATES]],
            )
            for number, test in enumerate(self.candidates, 1)
        ] or [(f"{prefix}{self.status}", [])]

    def _repr_svg_(self) -> str:
        return draw(self.strips())


def _caption(candidate: Candidate) -> str:
    return f"{candidate.share:.0%} of votes" if candidate.confidence is None else f"{candidate.confidence:.0%} likely"


@dataclass
class Run:
    results: dict[str, TaskResult] = field(default_factory=dict)  # by task id, in the tasks' order
    earlier: Submission = field(default_factory=dict)  # answers that stand where this run has none
    outranked: set[str] = field(default_factory=set)  # tasks whose earlier answers had more work than this run's
    other_tasks: int = 0  # that the submission file keeps from earlier runs
    seconds: float = 0.0
    startup_seconds: float | None = None  # from launch until the first worker was ready
    devices: list[str] = field(default_factory=list)  # of the workers at the end, but for those beside GPUs
    compiled: bool = False  # whether start-up included compiling kernels
    worker_seconds: float = 0.0  # the workers' lifetimes, added up
    busy_seconds: float = 0.0  # the part of those spent on tasks that were answered
    notes: list[str] = field(default_factory=list)  # what went wrong beyond any one task
    trusts: dict[str, float] = field(default_factory=dict)  # in each other solver, from 0 to 1

    def attempts(self, task_id: str) -> list[Attempts]:
        result, attempts = self.results[task_id], []
        weak = not result.answered or task_id in self.outranked
        for candidates, earlier in zip_longest(result.candidates, self.earlier.get(task_id, [])):
            own = best_attempts(candidates or [])
            corrects = candidates and earlier and is_from_demo(candidates[0]) and own[FIRST] != earlier[FIRST]
            attempts.append(earlier if earlier and (weak or not candidates) and not corrects else own)
        return attempts

    @property
    def submission(self) -> Submission:
        """Of this run's tasks."""
        return {task_id: attempts for task_id in self.results if (attempts := self.attempts(task_id))}

    @property
    def answered(self) -> int:
        return sum(result.answered for result in self.results.values())

    @property
    def trained(self) -> int:
        return sum(result.status is Status.TRAINED for result in self.results.values())

    @property
    def expected_score(self) -> float:
        """pass@2 on this run's tasks, by the attempts' confidence. An earlier answer that stands counts as 0."""
        own = (result for task_id, result in self.results.items() if not self._keeps_earlier(task_id))
        return sum(result.expected_score for result in own) / max(len(self.results), 1)

    def _keeps_earlier(self, task_id: str) -> bool:
        return task_id in self.earlier and self.attempts(task_id) != self.results[task_id].attempts

    def _repr_svg_(self) -> str:
        shown = list(self.results.items())[:DRAWN_TASKS]
        strips = [strip for task_id, result in shown for strip in result.strips(f"{task_id}. ")]
        return draw([*strips, (f"{len(shown)} of {len(self.results)} tasks shown", [])])

    def why_none_trained(self) -> str:
        failed = [result.error for result in self.results.values() if result.faults and not result.answered]
        if failed:
            return f"{len(failed)} failed, most with {Counter(failed).most_common(1)[0][0]}"
        if self.compiled:
            return "the time went on compiling kernels, which only a first run needs; run it again, or for longer"
        if self.startup_seconds is None:
            return " ".join(self.notes) or "the budget ended during start-up"
        return "no task had time for a step; give the run more time"

    def summary(self) -> str:
        results = self.results.values()
        counts = Counter(result.status for result in results)
        untrained = counts[Status.SEARCHED] or counts[Status.MERGED]
        always = Status.FAILED, Status.SKIPPED, *([] if untrained else [Status.TRAINED])
        lines = [f"Tasks: {', '.join(f'{counts[one]} {one}' for one in Status if counts[one] or one in always)}."]
        if steps := [result.steps for result in results if result.status is Status.TRAINED]:
            lines.append(
                f"Steps: {sum(steps)} in all; per task {min(steps)} to {max(steps)}, median {median_low(steps)}."
            )
        if searched := [result for result in results if result.search_work]:
            lines.append(
                f"Search: {sum(result.search_seconds for result in searched):.1f} s in all; "
                f"tasks with a program that fits: {sum(result.has_program for result in searched)} of {len(searched)}."
            )
        if self.startup_seconds is not None:
            lines.append(
                f"Time: {format_duration(self.seconds)}, of which start-up {self.startup_seconds:.1f} s"
                f"{', compiling kernels' * self.compiled}; "
                f"{self.busy_seconds / self.worker_seconds:.1%} of worker time went to solving."
            )
        kept = sum(map(self._keeps_earlier, self.earlier))
        lines.append(
            f"Expected score: {self.expected_score:.1%}{' without the answers of earlier runs' * bool(kept)}; "
            f"settled tasks: {sum(result.settled for result in results)} of {len(results)}."
        )
        lines += [f"Trust in {name}: {trust:.0%}." for name, trust in self.trusts.items()]
        tallies = {
            "Reused from the run record": sum(result.reused for result in results),
            "Answered after a retry": sum(result.answered and bool(result.faults) for result in results),
            "Left with the answers of an earlier run, for want of better ones": kept,
            "Kept in the submission from other runs": self.other_tasks,
        }
        lines += [f"{what}: {count} task{'s' * (count > 1)}." for what, count in tallies.items() if count]
        failures = [
            f"Task {task_id}{' was answered, but' if result.answered else ' failed:'} {result.error}"
            for task_id, result in self.results.items()
            if result.error
        ]
        return "\n".join(lines + self.notes + failures)
