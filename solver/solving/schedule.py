"""Which job comes next, how much time it gets, and what becomes of it after a failure. It reads no clock."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from solver.arc.tasks import Task
from solver.solving.effort import Allowance, Effort
from solver.solving.messages import Failure, Fault, Order, Remedy

log = logging.getLogger(__name__)

SHORTEST_SHARE = 0.5  # seconds; when a budget leaves each task less, the last tasks are skipped instead
ATTEMPTS = {Fault.INPUT: 1, Fault.MEMORY: 6}  # a job is given up at this many failures of one kind
USUAL_ATTEMPTS = 3
HABIT = 3  # a remedy that so many jobs in a row need is given to all later ones from the start


@dataclass(eq=False)
class Job:
    tasks: Sequence[Task]  # one, or several that are trained jointly
    cost: float = 1.0  # of a step on it, in any unit that all jobs share
    probe: int | None = None  # as in `Order`
    failures: list[Failure] = field(default_factory=list)

    def count(self, fault: Fault) -> int:
        return sum(failure.fault is fault for failure in self.failures)

    def remedy(self, usual: Remedy) -> Remedy:
        # A second death suggests that the system is killing the worker for its memory.
        halvings = self.count(Fault.MEMORY) + max(self.count(Fault.DIED) - 1, 0)
        return Remedy(usual.halvings + halvings, usual.float32 or self.count(Fault.NON_FINITE) > 0)


class Schedule:
    """Times are seconds from launch."""

    def __init__(self, jobs: Sequence[Job], effort: Effort) -> None:
        self.effort = effort
        # If a budget does not reach every task, it is better spent on the cheap ones.
        self.waiting = deque(jobs if effort.budget is None else sorted(jobs, key=lambda job: job.cost))
        self._waiting_cost = sum(job.cost for job in jobs)
        self._usual, self._in_a_row = Remedy(), 0
        self._overrun = 0.0  # the most by which a job has outlasted its seconds

    def has_work(self, now: float) -> bool:
        return bool(self.waiting) and self.effort.solving_seconds - now >= SHORTEST_SHARE

    def take(self, now: float, device: str, others_free_at: Sequence[float]) -> tuple[Job, Order]:
        job = self.waiting.popleft()
        self._waiting_cost -= job.cost
        allowance = self.effort.fixed_allowance(len(job.tasks), device) or self._share(job, now, others_free_at)
        return job, Order(job.tasks, allowance, job.remedy(self._usual), job.probe)

    def _share(self, job: Job, now: float, others_free_at: Sequence[float]) -> Allowance:
        """This worker's time left, split by cost between `job` and the further jobs that it can expect."""
        end = self.effort.solving_seconds
        own = end - now
        everyones = own + sum(max(end - max(free_at, now), 0) for free_at in others_free_at)
        further = max(int((len(self.waiting) + 1) * own / everyones + 0.5) - 1, 0)
        if not further:  # no later job can make up for an overrun, and a late answer is lost
            return Allowance(max(own - self._overrun, SHORTEST_SHARE))
        further_cost = self._waiting_cost * further / len(self.waiting)
        return Allowance(max(own * job.cost / (job.cost + further_cost), SHORTEST_SHARE), may_settle=True)

    def retry(self, job: Job, failure: Failure) -> bool:
        """Note the failure, and put the job first in line unless it has had all its attempts."""
        job.failures.append(failure)
        if job.count(failure.fault) >= ATTEMPTS.get(failure.fault, USUAL_ATTEMPTS):
            return False
        self.waiting.appendleft(job)
        self._waiting_cost += job.cost
        return True

    def succeeded(self, order: Order, seconds: float) -> None:
        self._overrun = max(self._overrun, seconds - (order.allowance.seconds or seconds))
        needed = order.remedy.halvings > self._usual.halvings or order.remedy.float32 > self._usual.float32
        self._in_a_row = self._in_a_row + 1 if needed else 0
        if self._in_a_row == HABIT:
            self._usual, self._in_a_row = order.remedy, 0
            changes = [f"1/{2**order.remedy.halvings} of the batch"] * bool(order.remedy.halvings)
            log.warning("From now on, every task gets %s.", " and ".join(changes + ["float32"] * order.remedy.float32))
