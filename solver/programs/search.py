"""An anytime search for the shortest programs that fit a task's demos. docs/search.md describes it."""

import weakref
from collections.abc import Callable, Iterator

from solver.arc.tasks import Task
from solver.programs import frames
from solver.programs.agenda import Agenda, Lane, Solution
from solver.programs.problem import Problem
from solver.programs.scene import Scene

STEP_WORK = 2.0
FRAMING_BITS = 4.0  # the rank of the job that tries frames
SHARES = {True: (1.0, 4.0, 8.0), False: (1.3, 1.0, 1.0)}  # of the lanes, by whether the demos keep their size


class Search:
    def __init__(self, task: Task, on_solution: Callable[[Solution], None] | None = None) -> None:
        """`on_solution` is told of every program that is found, kept or not."""
        inputs = Scene([*(demo.input for demo in task.demos), *task.test_inputs])
        outputs = Scene([demo.output for demo in task.demos])
        shares = SHARES[inputs.shapes[: len(task.demos)] == outputs.shapes]
        self._agenda = agenda = Agenda(task, shares, on_solution)
        weakref.finalize(self, agenda.drop_jobs)  # jobs point back to the agenda, and hold nearly all the memory
        agenda.push(Lane.EXPANDING, FRAMING_BITS, _reframe, agenda, inputs, outputs)
        Problem(agenda, inputs, outputs)

    @property
    def work(self) -> float:
        """So far, in units of about a millisecond on one core. It does not depend on the machine."""
        return sum(self._agenda.spent)

    @property
    def finished(self) -> bool:
        """The shorter the best program, the sooner a better one is given up on."""
        agenda = self._agenda
        return agenda.is_empty or self.work > 1.5 * agenda.best_at + 2 ** (agenda.best / 4 + 2)

    def step(self) -> None:
        """A slice of work."""
        end = self.work + STEP_WORK
        while self.work < end and not self._agenda.is_empty:
            self._agenda.advance()

    def solutions(self) -> list[Solution]:
        """The shortest program for each different set of answers, shortest first."""
        return self._agenda.solutions()


def _reframe(agenda: Agenda, inputs: Scene, outputs: Scene) -> Iterator[float]:
    """Pose the task in each frame that loses nothing, and that does not change every grid alike."""
    seen = {inputs.content}
    for term in [*frames.FRAMES, frames.roles(frames.kept_colours(inputs.grids, outputs.grids))]:
        if (frame := inputs[term]) and (inner := frame.enter(inputs.grids)) and inner.content not in seen:
            seen.add(inner.content)
            goal = frame.enter(outputs.grids)
            undone = goal and frame.leave(goal.grids)
            if goal and undone and undone.content == outputs.content and not frame.is_uniform:
                Problem(agenda, inner, goal, (term, frame))
        yield 0.2
