"""Numbers that describe a whole grid. They set sizes, and conditions may test them."""

from functools import partial

import numpy as np

from solver.programs.language import Sort, operation, terms_of
from solver.programs.scene import Scene

count = partial(operation, Sort.COUNT)


@count(2, "the number of colours on the background")
def figure_colours(scene: Scene) -> np.ndarray:
    return (scene.counts > 0).sum(1)


@count(2, "the number of coloured cells")
def figures(scene: Scene) -> np.ndarray:
    return scene.counts.sum(1)


COUNTS = terms_of(Sort.COUNT)
