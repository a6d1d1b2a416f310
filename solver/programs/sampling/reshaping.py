"""Draw operations on whole grids."""

from contextlib import suppress
from random import Random
from typing import Any

import numpy as np

from solver.arc.tasks import MAX_SIDE, Grid
from solver.programs import cutouts, patterns, resizing
from solver.programs.algebra import box_of
from solver.programs.language import Operation, Sort, Term
from solver.programs.sampling.chance import Misfit, cheap, weighted
from solver.programs.sampling.drafts import Draft
from solver.programs.sampling.selecting import draw_parse, draw_test, legible, object_tests
from solver.programs.sizes import size_finder

MAX_CELLS = 256  # of a result
MAX_REPAIRED = 0.4  # of the cells
PROBED_GRIDS, PROBED_TERMS = 3, 5
_GROWTHS = {(2, 2): 4.0, (1, 2): 2, (2, 1): 2, (3, 3): 1}


def _repeats(rows: Grid) -> bool:
    return any(rows[step:].tobytes() == rows[:-step].tobytes() for step in range(1, len(rows) // 2 + 1))


def _is_regular(grid: Grid, back: int) -> bool:
    """Whether what is drawn is exactly symmetric or periodic."""
    box = grid[box_of(grid != back)[:2]]
    return any(len(rows) > 3 and (np.array_equal(rows, rows[::-1]) or _repeats(rows)) for rows in (box, box.T))


def _applied(draft: Draft, term: Term) -> Draft:
    """Repairs always give something, so they count only where the result is exactly regular."""
    if (scene := draft.scene[term]) is None:
        raise Misfit
    pairs = zip(draft.scene.grids, scene.grids, strict=True)
    good = [new.size <= MAX_CELLS and (new.shape != old.shape or new.tobytes() != old.tobytes()) for old, new in pairs]
    draft = draft.keeping(np.array(good))
    if term.operation in (patterns.mend, patterns.complete):
        draft = draft.keeping(np.array(list(map(_is_regular, scene.grids, scene.backs))))
        draft = draft.keeping(draft.share(scene.cells != draft.scene.cells) < MAX_REPAIRED)
    elif term.operation is patterns.uncover:
        _applied(draft, patterns.mend(term.arguments[0], patterns.Regularity.SYMMETRIES_AND_PERIODS))
    return draft._replace(program=draft.program.then(term), scene=scene)


def transform(rng: Random, draft: Draft, operation: Operation) -> Draft:
    """With arguments that work on a few grids first."""
    if operation in (patterns.mend, patterns.uncover):
        draft = draft.keeping(draft.share(draft.scene.figure) > MAX_REPAIRED)
    draft, terms = draft.narrowed(), list(operation.terms)
    probe = draft.narrowed(PROBED_GRIDS)._replace(least=PROBED_GRIDS - 1)
    for _ in range(PROBED_TERMS):
        terms.remove(term := cheap(rng, terms, 0.5))
        with suppress(Misfit):
            _applied(probe, term)
            break
    else:
        raise Misfit
    if any(isinstance(one, Term) and one.operation.sort is Sort.PARSE for one in term.arguments):
        draft = legible(draft).narrowed()
    return _applied(draft, term)


def cut(rng: Random, draft: Draft, operation: Operation) -> Draft:
    """Out of several objects, the only one that passes a test."""
    parse, draft = draw_parse(rng, draft, 2, rng.random() < 0.3, False)
    objects = draft.scene[parse]
    tests = object_tests(objects)
    is_single = draft.per_grid(tests.passes, objects.grid) == 1
    literal, chosen, draft = draw_test(rng, draft, tests, np.ones(objects.count, bool), is_single)
    draft = draft.keeping(draft.per_grid(chosen & (objects.size > 2), objects.grid) > 0).narrowed()
    pick = cutouts.Pick(literal, 0.0)
    made = _applied(draft, operation(parse, pick))
    if operation is not cutouts.crop:
        plain = draft.scene[cutouts.crop(parse, pick)]
        if not made.mostly(made.per_grid(made.scene.cells != plain.cells) > 0):
            return _applied(draft, cutouts.crop(parse, pick))
    return made


def resize(rng: Random, draft: Draft, operation: Operation) -> Draft:
    """To a multiple of its size."""
    growth = weighted(rng, _GROWTHS)
    shapes = draft.scene.layout[:, 1:] * growth
    draft = draft.keeping((shapes.prod(1) <= MAX_CELLS) & (shapes.max(1) <= MAX_SIDE)).narrowed()
    if operation is resizing.extend:
        axis = growth.index(max(growth))
        draft = draft.keeping(np.array([_repeats(grid.swapaxes(0, axis)) for grid in draft.scene.grids])).narrowed()
    scene = draft.scene
    sizes = size_finder(scene, tuple(map(tuple, (scene.layout[:, 1:] * growth).tolist())))(scene.shapes)
    arguments: list[Any] = [rng.choice(among) if among else None for among in operation.choices[:-1]]
    if operation is resizing.mosaic:
        turns = [0, *rng.choices(range(4), k=growth[0] * growth[1] - 1)]
        arguments = [resizing.Tiles(tuple(map(tuple, np.reshape(turns, growth).tolist())))]
    if not sizes or None in arguments or (operation is resizing.mosaic and growth[0] > 2):
        raise Misfit
    return _applied(draft, operation(*arguments, sizes[0]))
