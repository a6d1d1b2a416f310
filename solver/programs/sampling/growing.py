"""Which steps a program is grown from, and how often."""

from collections.abc import Mapping
from contextlib import suppress
from random import Random

from solver.programs import cutouts
from solver.programs.language import Operation, Sort, Term
from solver.programs.sampling import painting, reshaping
from solver.programs.sampling.catalogue import operations
from solver.programs.sampling.chance import Misfit, weighted
from solver.programs.sampling.drafts import Draft

type Step = Term | Operation | str  # an action, an operation on whole grids, or another kind of rule

CELL_RULE, MOTIF_RULE = "cell rule", "motif rule"
SEQUEL_TRIES = 3

# Of the programs that open with each. An operation that is not named gets its sort's share.
SORT_SHARES = {Sort.ACTION: 1.2, Sort.GRID: 0.35, Sort.RESIZE: 0.2}
SHARES = {
    CELL_RULE: 4,
    MOTIF_RULE: 1,
    "action.ray": 8,
    "action.slide": 5,
    "action.stamp": 5,
    "action.paint": 4,
    "action.bent_ray": 3,
    "action.complete": 3,
    "action.connect": 3,
    "action.repeat": 3,
    "action.mirror": 2,
    "action.move_onto": 2,
    "grid.crop": 3,
    "grid.fall": 2,
    "grid.complete": 1.5,
    "grid.mend": 1.5,
    "resize.extend": 1,
}


def _steps(shares: Mapping[str, float]) -> dict[Step, float]:
    """An action's variants divide its share, so that the rarely possible ones are not crowded out."""
    steps: dict[Step, float] = {name: shares[name] for name in (CELL_RULE, MOTIF_RULE) if name in shares}
    for one in operations(*SORT_SHARES):
        if (name := one.name) in shares and (variants := one.terms if one.sort is Sort.ACTION else [one]):
            steps |= dict.fromkeys(variants, shares[name] / len(variants))
    return steps


OPENINGS = _steps({one.name: SORT_SHARES[one.sort] for one in operations(*SORT_SHARES)} | SHARES)
_ACTIONS = {step: share for step, share in OPENINGS.items() if isinstance(step, Term)}
_AFTER_CUTTING = _steps({"grid.turn": 3, "action.paint": 2, CELL_RULE: 1, "resize.stretch": 2, "resize.pad": 1})
_AFTER_OTHERS = _steps({"grid.trim": 1, "action.ray": 2, "action.paint": 2, "action.frame": 1, "action.slide": 1})


def _take(rng: Random, draft: Draft, step: Step) -> Draft:
    if isinstance(step, str):
        return (painting.paint_cells if step == CELL_RULE else painting.draw_motif)(rng, draft)
    if isinstance(step, Term):
        return painting.act(rng, draft, step, {} if draft.program.steps else _ACTIONS)
    if step.sort is Sort.RESIZE:
        return reshaping.resize(rng, draft, step)
    return (reshaping.cut if step in (cutouts.crop, cutouts.cut_out) else reshaping.transform)(rng, draft, step)


def grow(rng: Random, start: Draft, opening: Step) -> Draft:
    """The opening, and now and then a step that works on its result."""
    draft = _take(rng, start, opening)
    has_shrunk = len(draft.scene.cells) / len(draft.good) < 0.5 * len(start.scene.cells) / len(start.good)
    if draft.program.length < 3 and rng.random() < (0.4 if has_shrunk else 0.06):
        for _ in range(SEQUEL_TRIES):
            with suppress(Misfit):
                return _take(rng, draft, weighted(rng, _AFTER_CUTTING if has_shrunk else _AFTER_OTHERS))
    return draft
