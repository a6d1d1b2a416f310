"""Propose rules over objects. Every stroke is drawn once; a condition then only has to pick those that are right."""

from collections.abc import Iterator

import numpy as np

from solver.grids.jit import kernel
from solver.programs.actions import ACTIONS, AIMS
from solver.programs.conditions import learn
from solver.programs.directions import DIRECTIONS
from solver.programs.language import COLOUR_BITS, NONE, Kind, Term
from solver.programs.literals import Literals
from solver.programs.object_attributes import OBJECT_PRICES, attribute_table
from solver.programs.prices import Prices
from solver.programs.proposals import ANY_COLOUR, WRONG, Demand, Proposal, unique_rows
from solver.programs.rules import Clip, ObjectRule
from solver.programs.scene import Scene

RULE_BITS, CARRIED_BITS = 3.7, 0.5
CLIP_BITS = np.array([0.5, 0.7, 3.0])
MAX_OPTIONS = 600
CARRIED = 1 << NONE  # beside the colours in which a stroke is right

_ACTIONS = Prices(ACTIONS)
_AIMS = Prices(list(dict.fromkeys(aim for aims in AIMS.values() for aim in aims if aim)))
_COLOURS = np.flatnonzero(OBJECT_PRICES.kinds == Kind.COLOUR)
_COLOURS = _COLOURS[OBJECT_PRICES.costs[_COLOURS].argsort(kind="stable")]


def _list_variants() -> np.ndarray:
    """(4, variants): an action, its aim or -1, the row of its first stroke, and its row of directions or -1."""
    variants, row = [], 0
    for index, term in enumerate(ACTIONS):
        aims = AIMS[term.operation]
        for slot, aim in enumerate(aims):
            place = (row, slot) if aims is DIRECTIONS else (row + slot, -1)
            variants.append((index, _AIMS.terms.index(aim) if aim else -1, *place))
        row += 8 if aims is DIRECTIONS else len(aims)
    return np.array(variants).T.copy()


_VARIANTS = _list_variants()


class ObjectRules:
    def __init__(self, scene: Scene, parse: Term, demos: int) -> None:
        self._parse, self._objects = Prices([parse]), (objects := scene[parse])
        self._known = known = int(objects.grid.searchsorted(demos))
        table = attribute_table(objects)
        self._literals = Literals(OBJECT_PRICES, table, objects.colour, objects.back, objects.grid, demos)
        self._sources = _COLOURS[unique_rows(table[_COLOURS, :known])]
        self._colours = table[self._sources, :known].astype(np.int64, order="C")

        strokes = [objects[term] for term in ACTIONS]
        offsets = np.cumsum([0, *(len(marks) for _, marks in strokes)])
        self._ends = np.concatenate([[0], *(ends[1:] + at for (ends, _), at in zip(strokes, offsets, strict=False))])
        self._marks = np.concatenate([marks for _, marks in strokes])
        self._ways = np.array([objects[term] for term in DIRECTIONS])[:, :known].copy()
        order = np.array([term.cost for term in DIRECTIONS]).argsort(kind="stable")
        distinct = np.zeros(len(DIRECTIONS) + 1, bool)
        distinct[order[unique_rows(self._ways[order])]] = distinct[-1] = True
        self._variants = np.ascontiguousarray(_VARIANTS[:, distinct[_VARIANTS[3]]])
        self.work = 4 + 1.5e-5 * len(self._marks) + 2e-5 * len(self._ends)

    def propose(self, demand: Demand) -> Iterator[Proposal]:
        objects, known, variants = self._objects, self._known, self._variants
        attribute_costs = OBJECT_PRICES.after(demand.used)
        costs = RULE_BITS + self._parse.after(demand.used) + _ACTIONS.after(demand.used)[variants[0]]
        costs += np.append(_AIMS.after(demand.used), 0)[variants[1]]
        colour_costs = np.concatenate([np.full(NONE, COLOUR_BITS), [CARRIED_BITS], attribute_costs[self._sources]])
        by_cost = colour_costs.argsort(kind="stable")

        rows = (len(self._ends) - 1) // objects.count
        verdicts, bounds = np.empty((3, rows, known, 2), np.int32), np.zeros((3, rows), np.int64)
        _judge(self._ends, self._marks, objects.count, demand.needs, objects.scene.figure, verdicts, bounds)
        options = np.zeros((MAX_OPTIONS + 1, 2, -(-known // 64)), np.int64)
        prices, labels = np.empty((MAX_OPTIONS + 1, 2)), np.empty((MAX_OPTIONS + 1, 3), np.int64)
        offers = (variants, costs.argsort(kind="stable"), costs, self._ways, self._colours, by_cost, colour_costs)
        count = _list_options(verdicts, bounds, *offers, demand.floor, demand.wrong.sum(), options, prices, labels)
        literal_costs = self._literals.costs(attribute_costs)
        choices, work = learn(self._literals, literal_costs, options[:count], prices[:count], demand)
        self.work += 0.15 + 5e-7 * work + 1e-6 * len(self._marks) + 5e-6 * len(self._ends)
        for option, literals, cost, gain in choices:
            variant, clip, colour = labels[option].tolist()
            action, aim = variants[:2, variant].tolist()
            source = OBJECT_PRICES.terms[self._sources[colour - NONE - 1]] if colour > NONE else colour
            condition = tuple(self._literals[one] for one in literals)
            aimed, coloured = _AIMS.terms[aim] if aim >= 0 else None, None if colour == NONE else source
            yield Proposal(
                ObjectRule(self._parse.terms[0], condition, ACTIONS[action], aimed, Clip(clip), coloured), cost, gain
            )


@kernel
def _judge(
    ends: np.ndarray,
    marks: np.ndarray,
    count: int,
    needs: np.ndarray,
    figure: np.ndarray,
    verdicts: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """For each clip and stroke, write the colours in which it is right, and how many wrong cells it covers.

    `bounds` gets the most that each row of strokes can gain.
    """
    for row in range(verdicts.shape[1]):
        for one in range(verdicts.shape[2]):
            on_back = on_figures = ANY_COLOUR | CARRIED
            back_gain = figure_gain = 0
            for mark in range(np.uintp(ends[row * count + one]), np.uintp(ends[row * count + one + 1])):
                cell = np.uintp(marks[mark] >> 4)
                need = needs[cell]
                right = need | (need >> (marks[mark] & 15) & 1) << NONE
                if figure[cell]:
                    on_figures, figure_gain = on_figures & right, figure_gain + need // WRONG
                else:
                    on_back, back_gain = on_back & right, back_gain + need // WRONG
            verdicts[0, row, one, 0], verdicts[0, row, one, 1] = on_back & on_figures, back_gain + figure_gain
            verdicts[1, row, one, 0], verdicts[1, row, one, 1] = on_back, back_gain
            verdicts[2, row, one, 0], verdicts[2, row, one, 1] = on_figures, figure_gain
            bounds[0, row] += (back_gain + figure_gain) * (on_back & on_figures != 0)
            bounds[1, row] += back_gain * (on_back != 0)
            bounds[2, row] += figure_gain * (on_figures != 0)


@kernel
def _list_options(
    verdicts: np.ndarray,
    bounds: np.ndarray,
    variants: np.ndarray,
    order: np.ndarray,
    costs: np.ndarray,
    ways: np.ndarray,
    colours: np.ndarray,
    colour_order: np.ndarray,
    colour_costs: np.ndarray,
    floor: float,
    most: int,
    options: np.ndarray,
    prices: np.ndarray,
    labels: np.ndarray,
) -> int:
    """Write the good and bad objects of each variant, clip and colour that could gain enough, and count them.

    Colours are numbered: the constants, the one carried, and the rows of `colours`.
    """
    known, words, count = verdicts.shape[2], options.shape[2], 0
    summed, taken = np.zeros((2, known), np.int64), np.zeros(len(ways) + 1, np.int64)
    for index in range(len(ways)):
        for one in range(known):
            taken[index] |= ways[index, one]
    taken[-1] = 1
    for variant in order:
        row, index, first = variants[2, variant], variants[3, variant], count
        for clip in range(3):
            cost, bound = costs[variant] + CLIP_BITS[clip], 0
            for slot in range(8):
                bound += bounds[clip, row + slot] if taken[index] >> slot & 1 else 0
            if bound <= floor * cost:
                continue
            bound = useful = 0
            for one in range(known):
                right, gain, slots = -1, 0, ways[index, one] if index >= 0 else 1
                for slot in range(8):
                    if slots >> slot & 1:
                        right &= verdicts[clip, row + slot, one, 0]
                        gain += verdicts[clip, row + slot, one, 1]
                summed[0, one], summed[1, one] = right, gain
                if right and gain:
                    bound, useful = bound + gain, useful | right
            for colour in colour_order:
                total, gain, bad = cost + colour_costs[colour], 0, False
                if min(bound, most) <= floor * total:
                    break
                if colour <= NONE and not useful >> colour & 1:
                    continue
                for word in range(words):
                    options[count, 0, word] = options[count, 1, word] = 0
                for one in range(known):
                    bit = colour if colour <= NONE else colours[colour - NONE - 1, one]
                    if colour > NONE and bit == NONE:
                        continue
                    if not summed[0, one] >> bit & 1:
                        options[count, 1, one >> 6] |= 1 << (one & 63)
                        bad = True
                    elif summed[1, one]:
                        options[count, 0, one >> 6] |= 1 << (one & 63)
                        gain += summed[1, one]
                gain = min(gain, most)
                is_new = gain > floor * (total + 3 * bad)
                for other in range(first, count * is_new):
                    differs = prices[other, 1] != gain
                    for word in range(words):
                        differs |= options[other, 0, word] != options[count, 0, word]
                        differs |= options[other, 1, word] != options[count, 1, word]
                    is_new &= differs
                prices[count, 0], prices[count, 1] = total, gain
                labels[count, 0], labels[count, 1], labels[count, 2] = variant, clip, colour
                count = min(count + is_new, MAX_OPTIONS)
    return count
