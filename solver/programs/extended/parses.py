"""Further ways to cut a grid into objects."""

import numpy as np

from solver.programs.cell_attributes import figure_colours
from solver.programs.language import AXES, Line, Named
from solver.programs.objects import Objects
from solver.programs.parses import connected, grouped, parse
from solver.programs.scene import Scene
from solver.programs.tallies import tally


class Sheet(Named):
    COMMONEST, LONGEST = range(2)


@parse(3, "object (the {} colour aside)", Sheet)
def on_sheets(scene: Scene, sheet: Sheet) -> Objects:
    """For what lies on a second background, or between lines."""
    counts = scene.counts
    if sheet is Sheet.LONGEST:
        tallies = (
            tally(32 * scene.grid + place, figure_colours(scene), 32 * len(counts)) for place in (scene.row, scene.col)
        )
        counts = np.maximum(*tallies).reshape(len(counts), 32, -1).max(1)
    kept = scene.figure & (scene.cells != counts.argmax(1)[scene.grid])
    return Objects(scene, np.where(kept, connected(scene, kept, True), -1))


@parse(3, "{}", AXES)
def lines(scene: Scene, line: Line) -> Objects:
    return Objects(scene, grouped(32 * scene.grid + (scene.row if line is Line.ROW else scene.col), scene.figure))


PARSES = [*on_sheets.terms, *lines.terms]
