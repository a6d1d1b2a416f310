"""Compile or load every kernel of the search, in parts that several processes can share."""

from functools import partial
from pathlib import Path

import numpy as np

from solver.arc.tasks import Pair, Task
from solver.grids.jit import compile_together
from solver.programs.actions import ACTIONS
from solver.programs.cell_rules import basic_table
from solver.programs.families import FAMILIES, Family
from solver.programs.language import Term
from solver.programs.layers import Breadth, Stacker
from solver.programs.parses import PARSES
from solver.programs.scene import Scene
from solver.programs.search import Search


def warm_up() -> None:
    grid = np.zeros((7, 7), np.uint8)
    grid[1:3, 1:3], grid[5, 4:6] = 1, 2
    output = np.roll(grid, 9) + grid // 2
    inputs, outputs = Scene([grid, grid]), Scene([output])

    def stack(parses: list[Term]) -> None:
        list(
            Stacker(inputs, outputs.cells, 1, basic_table(inputs, [])).stacks(Breadth(1, 1.0, 1, parses), lambda: 40.0)
        )

    def act() -> None:
        for term in ACTIONS:
            inputs[min(PARSES, key=lambda parse: parse.cost)][term]

    def transform(family: Family) -> None:
        for term in family.terms(inputs, outputs):
            inputs[term]

    def begin() -> None:
        Search(Task("warm-up", (Pair(grid, output),), (grid,)))

    families = (partial(transform, family) for family in FAMILIES)
    compile_together([partial(stack, []), act, *families, begin, partial(stack, PARSES[:1])], Path(__file__))
