"""What the engine needs from a method: given tasks, an effort and a seed, weighted candidate grids with their origin.

A `MethodConfig` lives in the parent process, which imports neither torch nor numba. A worker opens it into a `Method`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from solver.arc.submission import Candidate
from solver.arc.tasks import Task
from solver.methods.likelihood import Likelihood

if TYPE_CHECKING:
    from solver.learning.loop import Step
    from solver.methods.network.ttt import TrainingRun
    from solver.programs.search import Solution


class Allowance(NamedTuple):
    """What one job gets: either seconds or steps."""

    seconds: float | None = None  # wall clock on one worker, prediction included
    steps: int | None = None  # for each run of each weight file; the search does a fixed amount of work for each
    whole_recipes: bool = False  # a model whose recipe has a length of its own runs that instead
    may_settle: bool = False  # end early if the votes agree


class Remedy(NamedTuple):
    """How a job departs from the usual settings, after failures."""

    halvings: int = 0  # of the batch
    float32: bool = False


class Work(NamedTuple):
    """What was spent on one task."""

    steps: int = 0
    views: int = 0  # of each test input
    seconds: float = 0.0
    predict_seconds: float = 0.0  # the part of those in prediction
    search_seconds: float = 0.0  # and the part in search
    search_work: float = 0.0  # repeatable, in units of about a millisecond


class Reach(NamedTuple):
    """How far one search of a task got. Each starts from nothing, so of several only the greatest counts."""

    revision: int = 0  # of the search's code
    ended: bool = False  # it had nothing more to try
    work: float = 0.0
    seconds: float = 0.0


class Findings(NamedTuple):
    """On one task."""

    candidates: list[list[Candidate]]  # for each test input, best first; their origins hold the weights
    work: Work = Work()
    likelihoods: Sequence[Likelihood] = ()  # for each test input, or for none
    reach: Reach = Reach()


class Assignment(NamedTuple):
    tasks: Sequence[Task]  # one, or several that are trained jointly
    allowance: Allowance  # for all of them together
    seed: int = 0
    remedy: Remedy = Remedy()
    probe: int | None = None  # only time this part of the method
    earlier: Sequence[Findings] = ()  # for each task, the vote of the methods that went before
    reached: Sequence[Reach] = ()  # for each task, by the runs that this one adds to


class Watcher:
    """Is told how the work goes, in its time. This one takes no notice."""

    def turn_of(self, method: str) -> None: ...

    def beat(self) -> None:
        """After every pass, every view and every slice of search."""

    def searched(self, solutions: Sequence["Solution"]) -> None:
        """A task's programs, best first."""

    def began(self, run: "TrainingRun") -> None: ...

    def stepped(self, run: "TrainingRun", step: "Step") -> None: ...

    def trained(self, run: "TrainingRun") -> None: ...


class Method(ABC):
    """Loaded on a device, with its kernels compiled."""

    name: ClassVar[str]
    precision = ""  # of its arithmetic, if it has a choice

    @abstractmethod
    def propose(self, assignment: Assignment, watcher: Watcher) -> list[Findings]:
        """For each task."""

    def gpu_bytes(self) -> int:
        """The most that it has held."""
        return 0


class Forecast(NamedTuple):
    seconds: float
    steps: float = 0.0
    views: float = 0.0  # of each test input
    search_seconds: float = 0.0


type Forecaster = Callable[[Sequence[Task], Allowance], Forecast]
type Timings = Sequence[Sequence[tuple[Task, Work]]]  # for each part of a method, what its probes took


class MethodConfig(ABC):
    """A method's settings, parsed and checked."""

    name: ClassVar[str]
    trains: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = False
    shortest_seconds: ClassVar[float]  # that are worth giving it for a task
    steps_down: ClassVar[tuple[str, ...]] = ()  # ever safer ways to run on a GPU, in words

    def stepped_down(self, steps: int) -> Self:
        """After so many of `steps_down`."""
        return self

    @property
    def gains_from_runs(self) -> bool:
        """Whether a spare core is better spent on a further run on a task than on a further thread."""
        return False

    @abstractmethod
    def description(self) -> dict[str, Any]:
        """All that its candidates depend on beyond the assignment, with the `revision` of its code."""

    @abstractmethod
    def open(self, device: str, threads: int) -> AbstractContextManager[Method]: ...

    @abstractmethod
    def forecaster(self, timings: Timings, on_gpu: bool) -> Forecaster: ...

    def probe_seconds(self) -> list[float]:
        """For each of its parts that has a speed of its own, how long a dry run should time it on a task."""
        return [0.5]

    def costs(self, tasks: Sequence[Task], on_gpu: bool) -> np.ndarray:
        """How much time each task needs, in proportion to the others. The mean is 1."""
        return np.ones(len(tasks))
