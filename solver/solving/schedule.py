"""Which job comes next, how much time it gets, and what becomes of it after a failure. It reads no clock."""

import logging
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from solver.arc.tasks import Task
from solver.methods.ensemble import allot
from solver.methods.interface import Allowance, Findings, MethodConfig, Reach, Remedy
from solver.solving.effort import Effort
from solver.solving.messages import Order
from solver.solving.results import TaskResult
from solver.workers.faults import Failure, Fault

log = logging.getLogger(__name__)

ATTEMPTS = {Fault.INPUT: 1, Fault.MEMORY: 6}  # a method gives a job up at this many failures of one kind
USUAL_ATTEMPTS = 3
HABIT = 3  # a remedy that so many jobs in a row need is given to all later ones from the start
TIGHT_SECONDS = 120.0  # with less of a budget left, compiling the later methods might take much of it


class Probe(NamedTuple):
    """A job that only times a method."""

    part: int
    seconds: float


@dataclass(eq=False)
class Job:
    tasks: Sequence[Task]  # one, or several that are trained jointly
    cost: float = 1.0  # of a step on it, in any unit that all jobs share
    probe: Probe | None = None
    without: tuple[str, ...] = ()  # the methods that are left out
    repeat: int = 0  # above 0 for a further run on a task that has another job
    failures: list[Failure] = field(default_factory=list)
    given_up: list[Failure] = field(default_factory=list)  # those after which a method was not tried again
    earlier: Sequence[Findings] = ()  # what has been found for its tasks so far
    reached: Sequence[Reach] = ()  # by the runs that this one adds to
    whole: Allowance | None = None  # while its first method runs ahead of the others, that of them all
    rest: Allowance | None = None  # and afterwards, what is left to the others
    has_begun: bool = False
    is_over: bool = False

    def count(self, fault: Fault) -> int:
        """Of the failures of methods that are still in."""
        return sum(failure.fault is fault and failure.stage not in self.without for failure in self.failures)

    def remedy(self, usual: Remedy) -> Remedy:
        # A second death suggests that the system is killing the worker for its memory.
        halvings = self.count(Fault.MEMORY) + max(self.count(Fault.DIED) - 1, 0)
        return Remedy(usual.halvings + halvings, usual.float32 or self.count(Fault.NON_FINITE) > 0)


class Schedule:
    """Times are seconds from launch."""

    def __init__(self, jobs: Sequence[Job], effort: Effort, methods: Sequence[MethodConfig] = ()) -> None:
        self.effort, self.methods = effort, methods
        # If a budget does not reach every task, it is better spent on the cheap ones.
        self.waiting = deque(jobs if effort.budget is None else sorted(jobs, key=lambda job: job.cost))
        self._waiting_cost = sum(job.cost for job in jobs)
        self._usual, self._in_a_row = Remedy(), 0
        self._overrun = 0.0  # the most by which a job has outlasted its seconds

    @property
    def _shortest(self) -> float:
        """When a budget leaves each task fewer seconds than this, the last tasks are skipped instead."""
        return min((method.shortest_seconds for method in self.methods), default=0.0)

    def has_work(self, now: float) -> bool:
        return bool(self.waiting) and self.effort.solving_seconds - now >= self._shortest

    def methods_of(self, job: Job) -> list[MethodConfig]:
        return [method for method in self.methods if method.name not in job.without]

    def can_begin(self, loaded: Collection[str]) -> bool:
        """Whether a worker with these methods can take the next job, or at least run its first method ahead."""
        job = self.waiting[0]
        has = [method.name in loaded for method in (self.methods if job.probe else self.methods_of(job))]
        return all(has) or (has[0] and len(job.tasks) == 1 and not (job.failures or job.probe))

    def take(
        self, now: float, device: str, others_free_at: Sequence[float], loaded: Collection[str] | None = None
    ) -> tuple[Job, Order]:
        """For a worker that has `loaded` these methods; by default, all."""
        job = self.waiting.popleft()
        self._waiting_cost -= job.cost
        job.has_begun, job.whole, without, part = True, None, job.without, None
        if job.probe:
            allowance, part = Allowance(job.probe.seconds), job.probe.part
        elif fixed := self.effort.fixed_allowance(len(job.tasks), device):
            allowance = job.rest or fixed
        else:
            allowance = self._share(job, now, others_free_at)
        names = [method.name for method in self.methods_of(job)]
        if loaded is not None and not set(names) <= set(loaded):
            job.whole, without = allowance, (*without, *names[1:])
            allowance = allot(allowance, 1, 0, len(names), 0.0) or allowance
        remedy = job.remedy(self._usual)
        return job, Order(job.tasks, allowance, remedy, part, without, job.earlier, job.repeat, job.reached)

    def _share(self, job: Job, now: float, others_free_at: Sequence[float]) -> Allowance:
        """This worker's time left, split by cost between `job` and the further jobs that it can expect."""
        end = self.effort.solving_seconds
        own = end - now
        shortest = min((method.shortest_seconds for method in self.methods_of(job)), default=0.0)
        everyones = own + sum(max(end - max(free_at, now), 0) for free_at in others_free_at)
        further = max(int((len(self.waiting) + 1) * own / everyones + 0.5) - 1, 0)
        if not further:  # no later job can make up for an overrun, and a late answer is lost
            return Allowance(max(own - self._overrun, min(shortest, own)))
        further_cost = self._waiting_cost * further / len(self.waiting)
        return Allowance(max(own * job.cost / (job.cost + further_cost), min(shortest, own)), may_settle=True)

    def retry(self, job: Job, failure: Failure) -> bool:
        """Note the failure, and put the job back unless every method has had all its attempts.

        One that has hung goes last, since the longer wait for it may take all the time that is left.
        """
        job.failures.append(failure)
        if job.count(failure.fault) >= ATTEMPTS.get(failure.fault, USUAL_ATTEMPTS):
            names = [method.name for method in self.methods_of(job)]
            if failure.stage not in names or len(names) == 1:
                return False
            job.without += (failure.stage,)
            job.given_up.append(failure)
        self._put_back(job, first=not job.count(Fault.HUNG))
        return True

    def cancel(self, job: Job) -> None:
        if job in self.waiting:
            self.waiting.remove(job)
            self._waiting_cost -= job.cost
        job.is_over = True

    def succeeded(self, job: Job, order: Order, results: Sequence[TaskResult], now: float) -> None:
        """A job whose first method ran ahead comes back for the others: at once or, if time is tight, after all."""
        seconds = sum(result.seconds for result in results)
        self._overrun = max(self._overrun, seconds - (order.allowance.seconds or seconds))
        job.is_over, methods = True, self.methods_of(job)
        if job.whole and (rest := allot(job.whole, 1, 1, len(methods), seconds)):
            job.cost *= (rest.seconds or 1) / (job.whole.seconds or 1)
            job.without, job.rest, job.has_begun, job.is_over = (*job.without, methods[0].name), rest, False, False
            self._put_back(job, first=self.effort.solving_seconds - now > TIGHT_SECONDS)
        elif not job.whole:
            self._learn_remedy(order)

    def _put_back(self, job: Job, first: bool) -> None:
        self.waiting.insert(0 if first else len(self.waiting), job)
        self._waiting_cost += job.cost

    def _learn_remedy(self, order: Order) -> None:
        needed = order.remedy.halvings > self._usual.halvings or order.remedy.float32 > self._usual.float32
        self._in_a_row = self._in_a_row + 1 if needed else 0
        if self._in_a_row == HABIT:
            self._usual, self._in_a_row = order.remedy, 0
            changes = [f"1/{2**order.remedy.halvings} of the batch"] * bool(order.remedy.halvings)
            log.warning("From now on, every task gets %s.", " and ".join(changes + ["float32"] * order.remedy.float32))
