"""Draw a rule over objects, and find the grids on which its effect is plain to see."""

from collections.abc import Sequence
from itertools import takewhile
from random import Random
from typing import Any, NamedTuple

import numpy as np

from solver.programs import object_attributes as attributes
from solver.programs.actions import AIMS, MOVES, bent_ray, complete, paint, project, repeat
from solver.programs.directions import Spread
from solver.programs.language import NONE, Kind, Operation, Sort, Term
from solver.programs.literals import IS_BACK, Literal
from solver.programs.objects import Objects
from solver.programs.rules import Clip, ObjectRule, Rule, eraser, holds
from solver.programs.sampling.catalogue import listed_terms
from solver.programs.sampling.chance import Misfit, bits, weighted
from solver.programs.sampling.drafts import MOST, Draft, half_turned
from solver.programs.sampling.selecting import draw_parse, draw_test, object_tests
from solver.programs.scene import Scene

MAX_ACTORS = 6  # in a grid
MAX_NEW_SHARE = 0.35  # of the cells, that one rule paints outside its objects
_COPYING = MOVES - {project} | {repeat}
_COLOURS = tuple(term for term in attributes.OBJECT_ATTRIBUTES if term.kind is Kind.COLOUR)
_RANKED_ACTIONS = sorted(listed_terms(Sort.ACTION), key=bits)


class Choice(NamedTuple):
    """The objects that a rule acts on."""

    parse: Term
    condition: tuple[Literal, ...]
    chosen: np.ndarray


@Objects.shared
def _effects(objects: Objects, action: Term) -> np.ndarray:
    """(slots, n): whether each stroke would show. An aimed one has to reach beyond its object."""
    ends, marks = objects[action]
    strokes = np.arange(len(ends) - 1).repeat(np.diff(ends))
    if AIMS[action.operation][0] is not None:
        strokes = strokes[objects.extent[marks >> 4] != strokes % objects.count]
    return (np.bincount(strokes, minlength=len(ends) - 1) > 0).reshape(-1, objects.count)


def choose(rng: Random, draft: Draft, action: Term, test_odds: float) -> tuple[Choice, Draft]:
    """Of the background's regions, some may be painted, and nothing else."""
    is_aimed = AIMS[action.operation][0] is not None
    parse, draft = draw_parse(rng, draft, 1, not is_aimed or rng.random() < 0.1, action.operation is paint)
    objects, condition = draft.scene[parse], []
    chosen, has_holes = np.ones(objects.count, bool), not objects.is_figure.all()
    able = _effects(objects, action).any(0)
    draft = draft.keeping(draft.per_grid(able, objects.grid) > 0)
    if has_holes:
        condition.append(Literal(attributes.colour(), IS_BACK, 0, False))
        chosen = ~objects.is_figure
    if has_holes or (rng.random() < test_odds and draft.mostly(draft.per_grid(chosen, objects.grid) > 1)):
        tests = object_tests(objects)
        literal, chosen, draft = draw_test(
            rng, draft, tests, chosen, draft.per_grid(tests.passes & able, objects.grid) > 0
        )
        condition.append(literal)
    return Choice(parse, tuple(condition), chosen), draft


def choose_after(rng: Random, draft: Draft, rule: ObjectRule, same: bool) -> Choice:
    """The objects that another rule takes, or else those that it leaves."""
    condition = rule.condition
    if condition and not same:
        condition = (*condition[:-1], condition[-1]._replace(negated=not condition[-1].negated))
    return Choice(rule.parse, condition, holds(condition, draft.scene[rule.parse]))


@Objects.shared
def _table(objects: Objects, terms: tuple[Term, ...]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([objects[term] for term in terms]), np.array(list(map(bits, terms)))


def _draw_term(rng: Random, draft: Draft, choice: Choice, terms: Sequence[Any], works: np.ndarray) -> Term:
    """One that `works`, (terms, n), for a chosen object in most grids, and that no cheaper one mostly agrees with."""
    objects, chosen = draft.scene[choice.parse], choice.chosen
    table, costs = _table(objects, tuple(terms))
    usable = np.flatnonzero(draft.mostly(draft.per_grid(works & chosen, objects.grid) > 0))
    row = weighted(rng, dict(zip(usable.tolist(), 2 ** (-0.25 * costs[usable]), strict=True)))
    return terms[draft.plainest(table, costs, row, chosen, objects.grid)]


def draw_colour(rng: Random, scene: Scene) -> int:
    """No background's, and most often one that the grids have none of."""
    shares = (scene.counts[:, :NONE] > 0).mean(0)
    return weighted(rng, {one: 0.02 + (1 - shares[one]) ** 4 for one in range(1, NONE) if one != scene.backs[0]})


def _draw_source(rng: Random, draft: Draft, choice: Choice, operation: Operation) -> Term | int | None:
    kind = weighted(
        rng,
        {
            "carried": 0 if operation is paint else 25 if operation in _COPYING or operation is complete else 5,
            "constant": 3,
            "attribute": 8 if operation is paint else 1.5,
        },
    )
    if kind != "attribute":
        return None if kind == "carried" else draw_colour(rng, draft.scene)
    objects = draft.scene[choice.parse]
    source = _draw_term(rng, draft, choice, _COLOURS, _table(objects, _COLOURS)[0] != NONE)
    colours = np.unique(objects[source][choice.chosen])
    if operation is not paint and source.operation in (attributes.background, attributes.colour):
        return None
    if source.operation is attributes.background:
        return source
    return int(colours[0]) if len(colours[colours != NONE]) == 1 else source


def draw_rule(rng: Random, draft: Draft, choice: Choice, action: Term) -> tuple[list[Rule], Draft]:
    """The rule, and its eraser if it moves its objects."""
    objects, aims, aim = draft.scene[choice.parse], AIMS[action.operation], None
    draft = draft.keeping(draft.per_grid(choice.chosen, objects.grid) <= MAX_ACTORS)
    is_directed = aims[0] is not None and aims[0].operation.sort is Sort.DIRECTIONS
    if action.operation is bent_ray:  # several from one object make a tangle
        draft = draft.keeping(draft.per_grid(choice.chosen & (objects.size > 1), objects.grid) == 0)
    if is_directed:
        open_ways = (1 << np.arange(8)) @ _effects(objects, action)
        aim = _draw_term(rng, draft, choice, aims, _table(objects, tuple(aims))[0] & open_ways > 0)
        draft = draft.keeping(~_askew(draft, objects, objects[aim] * choice.chosen))
    elif aims[0] is not None:
        aim = _draw_term(rng, draft, choice, aims, _effects(objects, action))
    source = _draw_source(rng, draft, choice, action.operation)
    rule = ObjectRule(choice.parse, choice.condition, action, aim, Clip.ANYWHERE, source)
    rule, moves, draft = _tidied(rng, draft, rule, choice.chosen)
    _refuse_repeats(draft, rule, moves)
    if not (is_directed or action.operation is paint or "corner" in str(action)):
        draft = draft.keeping(_is_untied(draft, rule, choice.chosen))
    return [rule, eraser(rule.parse, rule.condition)] if moves else [rule], draft


def _is_untied(draft: Draft, rule: ObjectRule, chosen: np.ndarray) -> np.ndarray:
    """(G,): whether it paints the same with the grid turned half round. If not, reading order or rounding had a say."""
    scene, turned = draft.scene, half_turned(draft.scene)
    opposite = 2 * scene.start + scene.height * scene.width - 1 - np.arange(len(scene.cells))
    cells, colours, owners = rule._replace(condition=()).marks(turned)
    taken = chosen[scene[rule.parse].extent[opposite[turned[rule.parse].first]]][owners]
    painted = np.full(len(scene.cells), NONE)
    painted[opposite[cells[taken]]] = colours[taken]
    painted[scene.figure & bool(rule.clip)] = NONE
    return draft.per_grid(painted != rule.paint(scene)) == 0


def _askew(draft: Draft, objects: Objects, ways: np.ndarray) -> np.ndarray:
    """(G,): where an object goes diagonally though most go straight, or the other way round."""
    slants = (ways & Spread.DIAGONALLY > 0) + 2 * (ways & Spread.ALL_FOUR_WAYS > 0)
    usual = 1 + np.bincount(slants, minlength=4)[1:].argmax()
    return draft.per_grid((slants > 0) & (slants != usual), objects.grid) > 0


def _grids_with(scene: Scene, cells: np.ndarray) -> np.ndarray:
    return np.bincount(scene.grid[cells], minlength=len(scene.grids)) > 0


def _tidied(rng: Random, draft: Draft, rule: ObjectRule, chosen: np.ndarray) -> tuple[ObjectRule, bool, Draft]:
    """Settle its clip and whether it erases. Drop the grids where strokes clash, or other objects are spoilt."""
    scene, objects = draft.scene, draft.scene[rule.parse]
    cells, colours, owners = rule.marks(scene)
    under, on_figure, changes = objects.extent[cells], scene.figure[cells], colours != scene.cells[cells]
    shows = changes & (under != owners) if rule.aim else changes
    draft = draft.keeping(_grids_with(scene, cells[shows]) & ~_grids_with(scene, cells[colours == NONE]))
    draft = draft.keeping(
        draft.share(np.bincount(cells[under != owners], minlength=len(scene.cells)) > 0) <= MAX_NEW_SHARE
    )

    lengths = np.bincount(owners, minlength=objects.count)
    spoils, moves = on_figure & (under != owners), False
    if copies := rule.action.operation in _COPYING:
        moves, draft = _check_copies(rng, draft, rule, chosen, lengths)
        spoils &= ~(moves & chosen[under])
        if moves and rule.aim and rule.aim.operation.sort is Sort.PARTNER:
            spoils &= under != objects[rule.aim][owners]
    elif draft.mostly(_grids_with(scene, cells[on_figure & changes])) and on_figure.mean() < MOST:
        is_clipped = rng.random() < 0.75
        rule = rule._replace(clip=Clip.ON_THE_BACKGROUND_ONLY) if is_clipped else rule
        spoils &= not is_clipped and spoils.sum() > 0.25 * objects.size[~chosen].sum()
        cells, colours, owners, spoils = (each[~(on_figure & is_clipped)] for each in (cells, colours, owners, spoils))
    else:
        spoils &= changes & (not spoils.all())  # or else that is what it is for
    if not copies and rule.aim and rule.aim.operation.sort is Sort.DIRECTIONS:
        ways = objects[rule.aim]
        is_thick = lengths > np.bitwise_count(ways) * (scene.height + scene.width)[objects.first] * 0.6
        draft = draft.keeping(draft.per_grid(is_thick & (ways & Spread.DIAGONALLY > 0), objects.grid) == 0)
    labels, painted = owners if copies else colours, np.zeros_like(scene.cells)
    painted[cells] = labels
    return rule, moves, draft.keeping(~_grids_with(scene, cells[spoils | (painted[cells] != labels)]))


def _check_copies(
    rng: Random, draft: Draft, rule: ObjectRule, chosen: np.ndarray, lengths: np.ndarray
) -> tuple[bool, Draft]:
    """Whether the objects move, and the grids in which their copies, or those of larger partners, are whole."""
    objects = draft.scene[rule.parse]
    is_whole, moves = lengths == objects.size, False
    partner = objects[rule.aim] if rule.aim and rule.aim.operation.sort is Sort.PARTNER else None
    others = chosen & (lengths > 0) & (partner != np.arange(objects.count))
    if is_whole[others].sum() > MOST * others.sum():
        moves = rng.random() < 0.75 and (chosen & (lengths == 0)).sum() < 0.1 * chosen.sum()
    elif partner is not None:
        is_whole = (lengths == objects.size[partner]) & (lengths > 2 * objects.size)
    else:
        is_whole = lengths > objects.size
    return moves, draft.keeping(draft.per_grid((chosen if moves else others) & ~is_whole, objects.grid) == 0)


def _refuse_repeats(draft: Draft, rule: ObjectRule, moves: bool) -> None:
    """A cheaper action must not do the same in most grids, as a ray that never bounces does."""

    def result(one: ObjectRule) -> np.ndarray:
        painted = one.paint(draft.scene)
        return painted if moves else np.where(painted == NONE, draft.scene.cells, painted)

    wanted = result(rule)
    for action in takewhile(lambda one: one != rule.action and bits(one) <= bits(rule.action), _RANKED_ACTIONS):
        if AIMS[action.operation] == AIMS[rule.action.operation] and not draft.mostly(
            draft.per_grid(result(rule._replace(action=action)) != wanted) > 0
        ):
            raise Misfit
