"""What a run produced."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median_low

from solver.arc.submission import Candidate, Submission, best_attempts
from solver.arc.tasks import Task
from solver.running.effort import format_duration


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
    seconds: float = 0.0  # in training and prediction
    error: str = ""

    @classmethod
    def unanswered(cls, task: Task, status: Status, error: str = "") -> "TaskResult":
        return cls(status, [[] for _ in task.test_inputs], error=error)


@dataclass
class Run:
    results: dict[str, TaskResult] = field(default_factory=dict)  # by task id, in the tasks' order
    seconds: float = 0.0
    startup_seconds: float | None = None  # from launch until the first worker had taken a warm-up step
    worker_seconds: float = 0.0  # the workers' lifetimes, added up

    @property
    def submission(self) -> Submission:
        return {task_id: list(map(best_attempts, result.candidates)) for task_id, result in self.results.items()}

    @property
    def answered(self) -> int:
        return sum(result.status in (Status.TRAINED, Status.UNTRAINED) for result in self.results.values())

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
            busy = sum(result.seconds for result in results) / self.worker_seconds
            lines.append(
                f"Time: {format_duration(self.seconds)}, of which start-up {self.startup_seconds:.1f} s; "
                f"{busy:.1%} of worker time went to training and prediction."
            )
        lines += [f"Task {task_id} failed: {result.error}" for task_id, result in self.results.items() if result.error]
        return "\n".join(lines)
