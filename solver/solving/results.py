"""What a run produced."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median_low

from solver.arc.drawing import Strip, draw
from solver.arc.submission import Attempts, Candidate, Submission, best_attempts
from solver.solving.effort import format_duration

DRAWN_CANDIDATES, DRAWN_TASKS = 5, 20  # in a notebook


class Status(StrEnum):
    TRAINED = "trained"
    UNTRAINED = "answered without training"  # no step was asked for, or there was time for none
    FAILED = "failed"
    SKIPPED = "skipped"  # the run ended first


@dataclass(frozen=True)
class TaskResult:
    status: Status
    candidates: list[list[Candidate]]  # for each test input, best first; empty if failed or skipped
    steps: int = 0
    views: int = 0  # of each test input
    seconds: float = 0.0  # in training and prediction
    predict_seconds: float = 0.0  # the part of those in prediction
    error: str = ""
    faults: tuple[str, ...] = ()  # what went wrong in each failed attempt
    reused: bool = False  # taken from the record of an earlier run

    @classmethod
    def unanswered(cls, tests: int, status: Status, error: str = "") -> "TaskResult":
        return cls(status, [[] for _ in range(tests)], error=error)

    @property
    def answered(self) -> bool:
        return self.status in (Status.TRAINED, Status.UNTRAINED)

    def strips(self, prefix: str = "") -> list[Strip]:
        """The leading candidates of each test input."""
        return [
            (
                f"{prefix}Test {number}: {self.status}",
                [(f"{x.share:.0%} of votes", x.grid) for x in test[:DRAWN_CANDIDATES]],
            )
            for number, test in enumerate(self.candidates, 1)
        ] or [(f"{prefix}{self.status}", [])]

    def _repr_svg_(self) -> str:
        return draw(self.strips())


@dataclass
class Run:
    results: dict[str, TaskResult] = field(default_factory=dict)  # by task id, in the tasks' order
    earlier: Submission = field(default_factory=dict)  # answers that stand where this run has none
    seconds: float = 0.0
    startup_seconds: float | None = None  # from launch until the first worker was ready
    worker_seconds: float = 0.0  # the workers' lifetimes, added up
    busy_seconds: float = 0.0  # the part of those spent on tasks that were answered
    notes: list[str] = field(default_factory=list)  # what went wrong beyond any one task

    def attempts(self, task_id: str) -> list[Attempts]:
        earlier = self.earlier.get(task_id)
        tests = enumerate(self.results[task_id].candidates)
        return [
            earlier[test] if earlier and not candidates else best_attempts(candidates) for test, candidates in tests
        ]

    @property
    def submission(self) -> Submission:
        return {task_id: self.attempts(task_id) for task_id, result in self.results.items() if result.candidates}

    @property
    def answered(self) -> int:
        return sum(result.answered for result in self.results.values())

    @property
    def trained(self) -> int:
        return sum(result.status is Status.TRAINED for result in self.results.values())

    def _repr_svg_(self) -> str:
        shown = list(self.results.items())[:DRAWN_TASKS]
        strips = [strip for task_id, result in shown for strip in result.strips(f"{task_id}. ")]
        return draw([*strips, (f"{len(shown)} of {len(self.results)} tasks shown", [])])

    def why_none_trained(self) -> str:
        failed = [result.error for result in self.results.values() if result.faults and not result.answered]
        if failed:
            return f"{len(failed)} failed, most with {Counter(failed).most_common(1)[0][0]}"
        if self.startup_seconds is None:
            return " ".join(self.notes) or "the budget ended during start-up"
        return "no task had time for a step; give the run more time"

    def summary(self) -> str:
        results = self.results.values()
        counts = Counter(result.status for result in results)
        shown = [status for status in Status if counts[status] or status is not Status.UNTRAINED]
        lines = [f"Tasks: {', '.join(f'{counts[status]} {status}' for status in shown)}."]
        if steps := [result.steps for result in results if result.status is Status.TRAINED]:
            lines.append(
                f"Steps: {sum(steps)} in all; per task {min(steps)} to {max(steps)}, median {median_low(steps)}."
            )
        if self.startup_seconds is not None:
            lines.append(
                f"Time: {format_duration(self.seconds)}, of which start-up {self.startup_seconds:.1f} s; "
                f"{self.busy_seconds / self.worker_seconds:.1%} of worker time went to training and prediction."
            )
        kept = sum(not all(self.results[task_id].candidates) for task_id in self.earlier)
        tallies = {
            "Reused from the run record": sum(result.reused for result in results),
            "Answered after a retry": sum(result.answered and bool(result.faults) for result in results),
            "Left with the answers of an earlier run, for want of new ones": kept,
        }
        lines += [f"{what}: {count} task{'s' * (count > 1)}." for what, count in tallies.items() if count]
        failures = [
            f"Task {task_id} failed: {result.error}" for task_id, result in self.results.items() if result.error
        ]
        return "\n".join(lines + self.notes + failures)
