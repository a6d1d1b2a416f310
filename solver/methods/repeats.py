"""A test input that is also a demo's input has its answer in the task."""

import numpy as np

from solver.arc.submission import Candidate
from solver.arc.tasks import Task
from solver.methods.voting import DEMO, credited, vote


def repeated_demos(task: Task) -> list[list[Candidate]]:
    """For each test input, the outputs of the demos that have it as their input: usually none."""
    outputs = ([out for given, out in task.demos if np.array_equal(given, grid)] for grid in task.test_inputs)
    return [credited(vote(grids, [1.0] * len(grids)), DEMO) for grids in outputs]


def is_from_demo(candidate: Candidate) -> bool:
    return any(origin.method == DEMO for origin in candidate.origins)
