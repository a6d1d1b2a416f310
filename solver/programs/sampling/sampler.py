"""Sample tasks: take a batch of inputs, grow programs on it, and keep those that make good tasks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

import numpy as np

from solver.arc.tasks import Grid, Pair
from solver.programs.frames import FRAMES
from solver.programs.language import Term
from solver.programs.program import Program
from solver.programs.sampling.chance import Misfit, weighted
from solver.programs.sampling.drafts import MOST, Draft, half_turned
from solver.programs.sampling.growing import OPENINGS, Step, grow
from solver.programs.sampling.parts import name_parts
from solver.programs.sampling.scatter import STYLES
from solver.programs.scene import Scene

type Inputs = Sequence[tuple[int, bytes]]  # of one source task: each grid's height and cells

SCATTERED_SHARE = 0.65  # of the batches
SPARE_INPUTS = 2  # times the pairs wanted
TRIES, TASKS_PER_BATCH = 50, 6
MISFIT_COST = 0.02  # in tasks, charged to an opening that fails


class Sampled(NamedTuple):
    program: Program
    parts: list[str]
    pairs: list[Pair]


def _lines_level(scene: Scene) -> float:
    """The share of the grids that a row of one figure colour crosses."""
    grids = zip(scene.grids, scene.backs, strict=True)
    return float(np.mean([((grid == grid[:, :1]).all(1) & (grid[:, 0] != back)).any() for grid, back in grids]))


def _framing(rng: Random, scene: Scene) -> tuple[Term | None, Scene]:
    """A frame that a person would see, since it levels a wall or shrinks a lattice, and the scene within it."""
    term = rng.choice(FRAMES)
    if _lines_level(scene) > 0.2 and (frame := scene[term]) and (inner := frame.enter(scene.grids)):
        shrinks = 3 * len(inner.cells) < len(scene.cells) and min(map(min, inner.shapes)) > 2
        levels = _lines_level(inner) > 0.95 and _lines_level(scene) < 0.8
        if (shrinks or levels) and (undone := frame.leave(inner.grids)) and undone.content == scene.content:
            return term, inner
    return None, scene


def _agreement(one: Scene | None, other: Scene | None) -> float:
    return float(np.mean(list(map(np.array_equal, one.grids, other.grids)))) if one and other else 0.0


def _finish(draft: Draft, frame: Term | None, grids: Sequence[Grid]) -> tuple[Program, list[Pair]]:
    """Run the whole program afresh on the good inputs. A frame must be needed, and leave no side to be guessed."""
    draft = draft.keeping(np.array([grid.size < 10 or grid.min() < grid.max() for grid in draft.scene.grids]))
    inputs = Scene([grids[row] for row in draft.rows[draft.good][: draft.least].tolist()])
    program, outputs = draft.program, draft.program.run(inputs)
    if frame and _agreement(framed := program._replace(frame=frame).run(inputs), outputs) < 1:
        is_needed, program = _agreement(framed, outputs) < MOST, program._replace(frame=frame)
        is_plain = _agreement(program.run(half_turned(inputs)), framed and half_turned(framed)) > MOST
        outputs = framed if is_needed and is_plain else None
    inputs.forget()
    if outputs is None or any(map(np.array_equal, inputs.grids, outputs.grids)):
        raise Misfit
    if len({(grid.shape, grid.tobytes()) for grid in outputs.grids}) < 0.7 * draft.least:
        raise Misfit
    return program, list(map(Pair, inputs.grids, outputs.grids))


def _draw_inputs(rng: Random, sources: Sequence[Inputs], count: int) -> list[Grid]:
    """Up to so many different grids of one source task or style."""
    if sources and rng.random() > SCATTERED_SHARE:
        source = rng.choice(sources)
        drawn = rng.sample(source, min(count, len(source)))
    else:
        style, found = weighted(rng, STYLES)(rng), dict[tuple[int, bytes], None]()
        for tries in range(2 * count):
            if (grid := style()) is not None:
                found[len(grid), grid.tobytes()] = None
            if len(found) == count or tries > 2 * len(found) + 4:
                break
        drawn = list(found)
    return [np.frombuffer(cells, np.uint8).reshape(height, -1).copy() for height, cells in drawn]


def sample_tasks(rng: Random, sources: Sequence[Inputs], pairs: int) -> Iterator[Sampled]:
    """Tasks without end, no two with the same parts. An opening that is behind its share is tried more often."""
    spent: dict[Step, float] = dict.fromkeys(OPENINGS, 0.0)
    seen: set[frozenset[str]] = set()
    odds = dict(OPENINGS)

    def charge(opening: Step, tasks: float) -> None:
        spent[opening] += tasks / OPENINGS[opening]
        odds[opening] = OPENINGS[opening] / (1 + spent[opening]) ** 3

    while True:
        if len(grids := _draw_inputs(rng, sources, SPARE_INPUTS * pairs)) < pairs:
            continue
        frame, scene = _framing(rng, Scene(grids))
        start = Draft(Program(), scene, np.arange(len(grids)), np.ones(len(grids), bool), pairs)
        effects: list[dict[bytes, bytes]] = []
        for _ in range(TRIES):
            opening = weighted(rng, odds)
            charge(opening, MISFIT_COST)
            with suppress(Misfit):
                program, made = _finish(grow(rng, start, opening), frame, grids)
                parts, effect = name_parts(program), {one.input.tobytes(): one.output.tobytes() for one in made}
                if frozenset(parts) in seen or any(
                    4 * len(effect.items() & other.items()) > pairs for other in effects
                ):
                    continue
                seen.add(frozenset(parts))
                effects.append(effect)
                charge(opening, 1)
                yield Sampled(program, parts, made)
                if len(effects) == TASKS_PER_BATCH:
                    break
        scene.forget()
