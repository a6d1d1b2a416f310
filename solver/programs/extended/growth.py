"""Rules that read what they have painted themselves, and so continue a path or a pattern line by line.

In the demos, what has been painted before a cell is simply the output. So such rules are learnt like any others.
"""

import numpy as np

from solver.programs.cell_attributes import CHEAP_ATTRIBUTES
from solver.programs.cell_rules import listed_table
from solver.programs.extended.cells import Relation, compared
from solver.programs.language import DOWNS, RIGHTS, Direction, Term
from solver.programs.layers import Stacker
from solver.programs.prices import Prices
from solver.programs.program import Shift, grown
from solver.programs.scene import Scene


def _behind(way: Direction) -> list[Term]:
    """Of the cells that a sweep from that side has passed."""
    down, right = int(DOWNS[way]), int(RIGHTS[way])
    places = [(1, 0), (1, 1), (1, -1), (2, 0), (2, 1), (2, -1), (2, 2), (2, -2), (3, 0), (0, 1), (0, 2)]
    return [grown(Shift(back * down - aside * abs(right), back * right - aside * abs(down))) for back, aside in places]


def growth_stacker(canvas: Scene, target: np.ndarray, demos: int, way: Direction) -> Stacker:
    """What it paints on the test inputs is of no use: its layers must be run."""
    behind, taught = _behind(way), canvas.with_cells(np.append(target, canvas.cells[len(target) :]))
    for term in behind:
        canvas[term] = taught[term]
    pairs = [compared(behind[one], Relation.THE_SAME_AS, behind[other]) for one, other in ((1, 2), (4, 5), (0, 3))]
    table = listed_table(canvas, Prices([*CHEAP_ATTRIBUTES, *pairs])).beside(listed_table(canvas, Prices(behind)))
    return Stacker(canvas, target, demos, table)
