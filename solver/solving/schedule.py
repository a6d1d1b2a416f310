"""Which job comes next, how much time it gets, and what becomes of it after a failure. It reads no clock."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from solver.arc.tasks import Task
from solver.methods.interface import Allowance, MethodConfig, Remedy
from solver.solving.effort import Effort
from solver.solving.messages import Order
from solver.workers.faults import Failure, Fault

log = logging.getLogger(__name__)

ATTEMPTS = {Fault.INPUT: 1, Fault.MEMORY: 6}  # a method gives a job up at this many failures of one kind
USUAL_ATTEMPTS = 3
HABIT = 3  # a remedy that so many jobs in a row need is given to all later ones from the start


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
    failures: list[Failure] = field(default_factory=list)

    def count(self, fault: Fault) -> int:
        """Of the failures of methods that are still in."""
        return sum(failure.fault is fault and failure.stage not in self.without for failure in self.failures)

    def error(self) -> str:
        """Why methods were left out, if that was for failures."""
        last = {failure.stage: failure for failure in self.failures if failure.stage in self.without}
        return "; ".join(f"the {method} gave up: {failure}" for method, failure in last.items())

    def remedy(self, usual: Remedy) -> Remedy:
        # A second death suggests that the system is killing the worker for its memory.
        halvings = self.count(Fault.MEMORY) + max(self.count(Fault.DIED) - 1, 0)
        return Remedy(usual.halvings + halvings, usual.float32 or self.count(Fault.NON_FINITE) > 0)


class Schedule:
    """Times are seconds from launch."""

    def __init__(self, jobs: Sequence[Job], effort: Effort, methods: Sequence[MethodConfig] = ()) -> None:
        self.effort, self._methods = effort, {method.name for method in methods}
        # When a budget leaves each task fewer seconds than this, the last tasks are skipped instead.
        self._shortest = min((method.shortest_seconds for method in methods), default=0.0)
        # If a budget does not reach every task, it is better spent on the cheap ones.
        self.waiting = deque(jobs if effort.budget is None else sorted(jobs, key=lambda job: job.cost))
        self._waiting_cost = sum(job.cost for job in jobs)
        self._usual, self._in_a_row = Remedy(), 0
        self._overrun = 0.0  # the most by which a job has outlasted its seconds

    def has_work(self, now: float) -> bool:
        return bool(self.waiting) and self.effort.solving_seconds - now >= self._shortest

    def take(self, now: float, device: str, others_free_at: Sequence[float]) -> tuple[Job, Order]:
        job = self.waiting.popleft()
        self._waiting_cost -= job.cost
        if job.probe:
            allowance, part = Allowance(job.probe.seconds), job.probe.part
        else:
            fixed, part = self.effort.fixed_allowance(len(job.tasks), device), None
            allowance = fixed or self._share(job, now, others_free_at)
        return job, Order(job.tasks, allowance, job.remedy(self._usual), part, job.without)

    def _share(self, job: Job, now: float, others_free_at: Sequence[float]) -> Allowance:
        """This worker's time left, split by cost between `job` and the further jobs that it can expect."""
        end = self.effort.solving_seconds
        own = end - now
        everyones = own + sum(max(end - max(free_at, now), 0) for free_at in others_free_at)
        further = max(int((len(self.waiting) + 1) * own / everyones + 0.5) - 1, 0)
        if not further:  # no later job can make up for an overrun, and a late answer is lost
            return Allowance(max(own - self._overrun, self._shortest))
        further_cost = self._waiting_cost * further / len(self.waiting)
        return Allowance(max(own * job.cost / (job.cost + further_cost), self._shortest), may_settle=True)

    def retry(self, job: Job, failure: Failure) -> bool:
        """Note the failure, and put the job first in line unless every method has had all its attempts."""
        job.failures.append(failure)
        if job.count(failure.fault) >= ATTEMPTS.get(failure.fault, USUAL_ATTEMPTS):
            if failure.stage not in self._methods or not self._methods - {*job.without, failure.stage}:
                return False
            job.without += (failure.stage,)
        self.waiting.appendleft(job)
        self._waiting_cost += job.cost
        return True

    def drop(self, method: str) -> None:
        """No worker has it any more."""
        self._methods.discard(method)

    def succeeded(self, order: Order, seconds: float) -> None:
        self._overrun = max(self._overrun, seconds - (order.allowance.seconds or seconds))
        needed = order.remedy.halvings > self._usual.halvings or order.remedy.float32 > self._usual.float32
        self._in_a_row = self._in_a_row + 1 if needed else 0
        if self._in_a_row == HABIT:
            self._usual, self._in_a_row = order.remedy, 0
            changes = [f"1/{2**order.remedy.halvings} of the batch"] * bool(order.remedy.halvings)
            log.warning("From now on, every task gets %s.", " and ".join(changes + ["float32"] * order.remedy.float32))
