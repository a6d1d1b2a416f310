"""How much work a run is asked to spend."""

import math
import re
from dataclasses import dataclass

from solver.arc.errors import InputError
from solver.methods.interface import Allowance

DEFAULT_SECONDS_PER_TASK = 20.0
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


@dataclass(frozen=True, kw_only=True)
class Effort:
    """At most one of the first three fields is set. With none, each task gets DEFAULT_SECONDS_PER_TASK."""

    budget: float | None = None  # seconds for the whole run
    seconds_per_task: float | None = None
    steps: int | None = None
    recipes_on: tuple[str, ...] = ()  # the kinds of device on which whole recipes are the default instead

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.budget, self.seconds_per_task, self.steps)) > 1:
            raise InputError("give at most one of budget, seconds per task and steps")
        for name, seconds in (("the budget", self.budget), ("the time per task", self.seconds_per_task)):
            if seconds is not None and not 0 < seconds < math.inf:
                raise InputError(f"{name} is {seconds:g} seconds; it must be positive and finite")
        if self.steps is not None and self.steps < 0:
            raise InputError(f"the number of steps is {self.steps}; it cannot be negative")

    @property
    def solving_seconds(self) -> float:
        """From launch. The end of a budget is kept for a late task, the last write and the exit."""
        return math.inf if self.budget is None else self.budget - min(1.5 + 0.005 * self.budget, 120)

    @property
    def waiting_seconds(self) -> float:
        """From launch until a late task is given up."""
        return math.inf if self.budget is None else (self.solving_seconds + self.budget) / 2

    def fixed_allowance(self, tasks: int, device: str) -> Allowance | None:
        """For a job of so many tasks. None under a budget, where it depends on the other jobs."""
        if self.budget is not None:
            return None
        if self.steps is not None:
            return Allowance(steps=self.steps * tasks)
        if self.seconds_per_task is not None:
            return Allowance(self.seconds_per_task * tasks, may_settle=True)
        whole_recipes = device.startswith(self.recipes_on)
        return Allowance(DEFAULT_SECONDS_PER_TASK * tasks, whole_recipes=whole_recipes, may_settle=True)

    def describe(self, tasks: int, devices: list[str]) -> str:
        allowance = self.fixed_allowance(1, devices[0])
        if allowance is None:
            return f"within {format_duration(self.budget or 0)}"
        if allowance.whole_recipes:
            return "the whole recipe for each task; --dry-run tells how long that takes"
        if allowance.seconds is None:
            return f"{allowance.steps} steps per task"
        in_all = allowance.seconds * math.ceil(tasks / len(devices))
        return f"{allowance.seconds:g} s per task, so at most {format_duration(in_all)} after start-up"
