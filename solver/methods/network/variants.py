"""Tasks as test-time training sees them: each variant of a task is a task of its own."""

from collections.abc import Sequence

import numpy as np

from solver.arc.pairs import PairTable
from solver.arc.tasks import Grid, Pair, Task
from solver.grids.views import apply_view, draw_variants, undo_view
from solver.models.examples import Dataset, Examples

SIZE_CHOICES = (0, 0, 1)  # which size rule each round takes, in turn, where several fit the demos


class TaskVariants:
    """The test inputs of all the tasks are numbered through, and each has one question per variant."""

    def __init__(self, tasks: Sequence[Task], variants: int, rng: np.random.Generator) -> None:
        self._variants = variants
        self._undoing: list[tuple[int, np.ndarray]] = []  # by question: its variant's symmetry and colours
        groups: list[tuple[str, list[Pair]]] = []
        inputs: list[Grid] = []
        input_groups: list[int] = []
        for task in tasks:
            drawn = draw_variants(rng, variants)
            views = list(zip(drawn.symmetry.tolist(), drawn.colours, strict=True))
            for grid in task.test_inputs:
                inputs += [apply_view(grid, *view) for view in views]
                input_groups += range(len(groups), len(groups) + variants)
                self._undoing += views
            for view in views:
                demos = [Pair(apply_view(demo.input, *view), apply_view(demo.output, *view)) for demo in task.demos]
                groups.append((str(len(groups)), demos))
        self.task_ids = [name for name, _ in groups]
        dataset = Dataset(PairTable.from_groups(groups), self.task_ids)
        self.examples = dataset.examples
        self._questions = {choice: dataset.questions(inputs, input_groups, choice) for choice in set(SIZE_CHOICES)}
        self._tests = len(inputs) // variants

    def ask(self, round_number: int, views: range) -> tuple[Examples, np.ndarray]:
        """Questions and their rows, for these views of every test input. Views take the variants in turn."""
        rows = np.arange(self._tests)[:, None] * self._variants + np.array(views) % self._variants
        return self._questions[SIZE_CHOICES[round_number % len(SIZE_CHOICES)]], rows.ravel()

    def undo(self, row: int, answer: Grid) -> tuple[int, Grid]:
        """The number of the test input behind a question, and the answer as the task itself would have it."""
        return row // self._variants, undo_view(answer, *self._undoing[row])
