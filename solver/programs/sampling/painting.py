"""Draw rules of each kind, and stack them in a layer."""

from contextlib import suppress
from random import Random

import numpy as np

from solver.programs import cell_attributes
from solver.programs.actions import paint
from solver.programs.language import NONE, Kind, Term
from solver.programs.literals import EQUALS, IS_BACK, Literal
from solver.programs.parses import shapes
from solver.programs.program import Layers
from solver.programs.rules import OWN_COLOUR, CellRule, Clip, MotifRule, ObjectRule, Rule, eraser, holds
from solver.programs.sampling import acting
from solver.programs.sampling.chance import Misfit, cheap, weighted
from solver.programs.sampling.drafts import Draft
from solver.programs.sampling.selecting import CELL_ATTRIBUTES, draw_test, legible, some_cell_tests
from solver.programs.scene import Scene

FURTHER_RULE_ODDS, FURTHER_RULE_TRIES = (0.45, 0.1), 4  # of a second and a third
MAX_CHANGED = 0.5  # of a grid's cells
FLOOD_ODDS = 0.3  # that a cell rule which changes more is kept

_SOURCES = [term for term in CELL_ATTRIBUTES if term.kind is Kind.COLOUR]


def _drafted(scene: Scene, rules: list[Rule]) -> Scene:
    *_, last = Layers(tuple(rules), 0).drafts(scene)
    return last


def _stacked(draft: Draft, rules: list[Rule]) -> Draft:
    painted = _drafted(draft.scene, rules)
    draft = draft.keeping(draft.per_grid(painted.cells != draft.scene.cells) > 0)
    return draft._replace(program=draft.program.then(Layers(tuple(rules), 0)), scene=painted)


def _with_more(rng: Random, draft: Draft, rules: list[Rule], actions: dict[Term, float]) -> tuple[list[Rule], Draft]:
    """One more rule beneath these, which shows in every grid and hides nothing of theirs. Erasers stay lowest."""
    scene, first = draft.scene, rules[0]
    assert isinstance(first, ObjectRule)
    action = weighted(rng, actions | {paint(): 0.3 * sum(actions.values())})
    relation = weighted(rng, {"others": 4 * bool(first.condition), "same": 2, "any": 1})
    if relation == "any":
        choice, draft = acting.choose(rng, draft, action, 1.0)
    else:
        choice = acting.choose_after(rng, draft, first, relation == "same")
    if relation != "same" and rng.random() < 0.5:
        action = first.action
    added, draft = acting.draw_rule(rng, draft, choice, action)
    erasers = [eraser(rule.parse, rule.condition) for rule in rules if isinstance(rule, ObjectRule)]
    upper, lower = [rule for rule in rules if rule not in erasers], [rule for rule in rules if rule in erasers]
    if not upper:
        raise Misfit
    before, alone = _drafted(scene, rules).cells, _drafted(scene, added).cells
    after = _drafted(scene, stack := [*upper, *added, *lower]).cells
    clashes = (before != scene.cells) & (alone != scene.cells) & (before != alone)
    is_needed = (draft.per_grid(after != before) > 0) & (draft.per_grid(after != alone) > 0)
    return stack, draft.keeping(is_needed & (draft.per_grid(clashes) == 0))


def act(rng: Random, draft: Draft, action: Term, actions: dict[Term, float]) -> Draft:
    """A rule with this action, and perhaps further ones by the odds in `actions`."""
    choice, draft = acting.choose(rng, draft, action, 0.7)
    rules, draft = acting.draw_rule(rng, draft, choice, action)
    for odds in FURTHER_RULE_ODDS if actions else ():
        count = len(rules)
        for _ in range(FURTHER_RULE_TRIES * (rng.random() < odds)):
            with suppress(Misfit):
                rules, draft = _with_more(rng, draft, rules, actions)
                break
        if len(rules) == count:
            break
    scene, draft = draft.scene, _stacked(draft, rules)
    return draft.keeping(draft.share(draft.scene.cells != scene.cells) <= MAX_CHANGED)


def paint_cells(rng: Random, draft: Draft) -> Draft:
    """The background, the figures or one colour: all from a colour attribute, or some in a constant."""
    scene, own = draft.scene, cell_attributes.own()
    draft = legible(draft)
    domains = {Literal(own, IS_BACK, 0, False): 5.0, Literal(own, IS_BACK, 0, True): 2.0}
    if scene.counts.any(0).sum() > 1:
        domains |= {Literal(own, EQUALS, one, False): 1.5 for one in range(NONE) if scene.shared_colours[one]}
    condition = [weighted(rng, domains)]
    among = holds(tuple(condition), scene)
    if is_constant := rng.random() < 0.4:
        source = cell_attributes.constant.terms[acting.draw_colour(rng, scene)]
    else:
        source = cheap(rng, _SOURCES, 0.4)
        draft = draft.keeping(draft.per_grid(among & (scene[source] != NONE) & (scene[source] != scene.cells)) > 0)
        among &= (scene[source] != NONE) & (scene[source] != scene.cells)
    if not is_constant and not draft.mostly(draft.share(among) < MAX_CHANGED):
        if rng.random() > FLOOD_ODDS:
            raise Misfit
    elif is_constant or rng.random() < 0.1:
        literal, among, draft = draw_test(rng, draft, some_cell_tests(rng, scene), among)
        draft = draft.keeping(draft.share(among) < MAX_CHANGED)
        condition.append(literal)
    return _stacked(draft, [CellRule(source, tuple(condition))])


def draw_motif(rng: Random, draft: Draft) -> Draft:
    """A pattern of arms around each of some lone cells."""
    scene, marks = draft.scene, []
    parse = shapes()
    counts = draft.per_grid(scene.figure)
    draft = draft.keeping(
        (counts <= acting.MAX_ACTORS) & (counts == np.bincount(scene[parse].grid, minlength=len(counts)))
    )
    inks = [OWN_COLOUR, acting.draw_colour(rng, scene), acting.draw_colour(rng, scene)]
    for reach, slant in rng.sample([(1, 0), (1, 1), (2, 0), (2, 1)], rng.randint(1, 3)):
        down, right, ink, stride = -reach, slant * reach, rng.choice(inks), rng.choice([1, 1, 1, 1, 2])
        for turn in range(4):
            marks += [(down, right, ink)] * (turn % stride == 0)
            down, right = right, -down
    rule = MotifRule(parse, None, Clip.ON_THE_BACKGROUND_ONLY, ((0, tuple(marks)),))
    is_apart = draft.per_grid(rule.paint(scene) != NONE) >= 0.85 * counts * len(marks)
    return _stacked(draft.keeping(is_apart), [rule])
