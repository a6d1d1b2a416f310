"""How unlike a task's demos an answer is. Each grid is measured once, however often the votes are counted again."""

from weakref import WeakKeyDictionary

from solver.arc.tasks import Grid, Task
from solver.grids.traits import Expectations
from solver.methods.voting import GridKey, grid_key

_known: WeakKeyDictionary[Task, tuple[Expectations, dict[tuple[int, GridKey], int]]] = WeakKeyDictionary()


def oddity(task: Task, test: int, answer: Grid) -> int:
    """The number of traits of all the demos that it lacks."""
    if task not in _known:
        _known[task] = Expectations(task.demos), {}
    expectations, counts = _known[task]
    if (key := (test, grid_key(answer))) not in counts:
        counts[key] = len(expectations.broken(task.test_inputs[test], answer))
    return counts[key]
