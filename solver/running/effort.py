"""How much work a run spends on each task."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from solver.arc.errors import InputError

DEFAULT_SECONDS_PER_TASK = 20.0
SHORTEST_SHARE = 0.3  # seconds; when a budget leaves each task less, the last tasks are skipped instead
_UNITS = {"h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d*)?|\.\d+) ?([hms]) ?"


def parse_duration(text: str) -> float:
    """Seconds in `12h`, `90m`, `30s` or `1h30m`."""
    spelled = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", spelled):
        raise InputError(f"{text!r} is not a duration; give a number and a unit, such as 12h, 90m or 30s")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, spelled))


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Allowance(NamedTuple):
    """What one task gets: either seconds or steps."""

    seconds: float | None = None  # wall clock on one worker, prediction included
    steps: int | None = None  # for each run of each weight file
    whole_recipes: bool = False  # a model whose recipe has a length of its own runs that instead


@dataclass(frozen=True, kw_only=True)
class Effort:
    """At most one of the first three fields is set. With none, each task gets DEFAULT_SECONDS_PER_TASK."""

    budget: float | None = None  # seconds for the whole run
    seconds_per_task: float | None = None
    steps: int | None = None
    whole_recipes: bool = False  # with none set, a model whose recipe has a length of its own runs that

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.budget, self.seconds_per_task, self.steps)) > 1:
            raise InputError("give at most one of budget, seconds per task and steps")
        for name, seconds in (("the budget", self.budget), ("the time per task", self.seconds_per_task)):
            if seconds is not None and not 0 < seconds < math.inf:
                raise InputError(f"{name} is {seconds:g} seconds; it must be positive and finite")
        if self.steps is not None and self.steps < 0:
            raise InputError(f"the number of steps is {self.steps}; it cannot be negative")

    def seconds_left(self, elapsed: float) -> float:
        """For solving. The end of a budget is kept for a late task, the last write and the exit."""
        return math.inf if self.budget is None else self.budget - min(1.5 + 0.005 * self.budget, 120) - elapsed

    @property
    def follows_recipes(self) -> bool:
        return self.whole_recipes and (self.budget, self.seconds_per_task, self.steps) == (None, None, None)

    def allowance(self, elapsed: float, waiting: int, workers: int, tasks: int = 1) -> Allowance | None:
        """For the first of `waiting` jobs, of so many `tasks`, `elapsed` seconds into the run. None once time is up."""
        if self.steps is not None:
            return Allowance(steps=self.steps * tasks)
        if self.budget is None:
            seconds = self.seconds_per_task or DEFAULT_SECONDS_PER_TASK
            return Allowance(seconds * tasks, whole_recipes=self.follows_recipes)
        left = self.seconds_left(elapsed)
        if left < SHORTEST_SHARE:
            return None
        return Allowance(seconds=max(left / math.ceil(waiting / workers), SHORTEST_SHARE))

    def describe(self, tasks: int, workers: int) -> str:
        if self.follows_recipes:
            return "the whole recipe for each task; the progress bar tells how long that takes"
        if self.steps is not None:
            return f"{self.steps} steps per task"
        if self.budget is not None:
            return f"within {format_duration(self.budget)}"
        seconds = self.seconds_per_task or DEFAULT_SECONDS_PER_TASK
        return (
            f"{seconds:g} s per task, so about {format_duration(seconds * math.ceil(tasks / workers))} after start-up"
        )
