"""How fast a weight file trains and predicts on this machine, and so what it would do with an allowance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from solver.arc.tasks import Task
from solver.methods.interface import Allowance, Forecast, Work
from solver.models.settings import TTTConfig

type Line = Callable[[float], float]  # a cost -> seconds


@dataclass(frozen=True)
class Speed:
    config: TTTConfig
    step: Line
    view: Line  # of all of a task's test inputs

    def forecast(self, tasks: Sequence[Task], allowance: Allowance, runs: int) -> Forecast:
        """For one of the `runs` that share an allowance."""
        voting = self.config.voting
        costs = [self.config.cost(task) for task in tasks]
        step = float(np.mean([self.step(cost.step) for cost in costs]))
        view = sum(self.view(cost.view) for cost in costs)
        views_per_step = voting.views_per_step / len(tasks)
        length = self.config.length(tasks)
        steps = length if allowance.whole_recipes and length else allowance.steps
        if steps is not None:
            views = sum(voting.views_of_run(part, len(tasks)) for part in voting.run_lengths(steps, len(tasks)))
            return Forecast(steps * step + views * view, steps, views)
        seconds, one_round = (allowance.seconds or 0) / runs, view * min(voting.round_views, voting.views)
        predicting = one_round + voting.reserve(seconds, one_round)
        timed_steps = max(seconds - predicting, 0) / (step + views_per_step * view)
        predicting = predicting if timed_steps else one_round
        return Forecast(max(seconds, one_round), timed_steps, predicting / view + timed_steps * views_per_step)


def fit_speed(config: TTTConfig, probes: Sequence[tuple[Task, Work]]) -> Speed:
    costs = [config.cost(task) for task, _ in probes]
    steps = [(work.seconds - work.predict_seconds) / work.steps for _, work in probes]
    views = [work.predict_seconds / work.views for _, work in probes]
    return Speed(config, _line([cost.step for cost in costs], steps), _line([cost.view for cost in costs], views))


def _line(costs: Sequence[float], seconds: Sequence[float]) -> Line:
    """By least squares, and never below half the shortest time seen."""
    (offset, slope), *_ = np.linalg.lstsq(np.column_stack([np.ones(len(costs)), costs]), np.array(seconds))
    return lambda cost: max(float(offset + slope * cost), min(seconds) / 2)
