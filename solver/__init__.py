"""An offline ARC-AGI solver: program search and test-time training of a small vision model, in one vote."""

import time

__version__ = "0.2.0"

# When this process began, on the clock of `time.monotonic`: taken before any slow import, less the work done so far.
LAUNCHED = time.monotonic() - time.process_time()

from solver.arc.errors import InputError, SolverError
from solver.arc.scoring import Score, score
from solver.arc.sources import load_solutions, load_tasks
from solver.arc.submission import Candidate, Origin, read_submission
from solver.arc.tasks import BadTask, Pair, Task
from solver.solving.merging import merge
from solver.solving.results import Run, Status, TaskResult
from solver.solving.run import solve

__all__ = [
    "BadTask",
    "Candidate",
    "InputError",
    "Origin",
    "Pair",
    "Run",
    "Score",
    "SolverError",
    "Status",
    "Task",
    "TaskResult",
    "__version__",
    "load_solutions",
    "load_tasks",
    "merge",
    "read_submission",
    "score",
    "solve",
]
