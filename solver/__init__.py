"""An offline ARC-AGI solver: test-time training of a small vision model, then a vote over views."""

import time

# When this process began, on the clock of `time.monotonic`: taken before any slow import, less the work done so far.
LAUNCHED = time.monotonic() - time.process_time()

from solver.arc.errors import InputError, SolverError
from solver.arc.scoring import Score, score
from solver.arc.sources import load_solutions, load_tasks
from solver.arc.submission import read_submission
from solver.arc.tasks import BadTask, Pair, Task
from solver.solving.results import Run, Status, TaskResult
from solver.solving.run import solve

__all__ = [
    "BadTask",
    "InputError",
    "Pair",
    "Run",
    "Score",
    "SolverError",
    "Status",
    "Task",
    "TaskResult",
    "load_solutions",
    "load_tasks",
    "read_submission",
    "score",
    "solve",
]
