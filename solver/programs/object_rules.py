"""Propose rules over objects. Every stroke is drawn once; a condition then only has to pick those that are right."""

from collections.abc import Iterator, Sequence

import numpy as np

from solver.grids.jit import kernel
from solver.programs.actions import ACTIONS, AIMS
from solver.programs.conditions import learn, popcount
from solver.programs.directions import DIRECTIONS
from solver.programs.language import COLOUR_BITS, NONE, Kind, Term
from solver.programs.object_attributes import OBJECT_PRICES, attribute_table, object_tests
from solver.programs.prices import Prices
from solver.programs.proposals import ANY_COLOUR, PROBES, WRONG, Demand, Proposal, unique_rows
from solver.programs.rules import Clip, ObjectRule
from solver.programs.scene import Scene

RULE_BITS, CARRIED_BITS = 3.7, 0.5
CLIP_BITS = np.array([0.5, 0.7, 3.0])
MAX_OPTIONS = 600
CARRIED = 1 << NONE  # beside the colours in which a stroke is right


class Repertoire:
    """What rules may ask of objects and do with them."""

    def __init__(self, attributes: Prices, actions: Sequence[Term], directions: Sequence[Term]) -> None:
        self.attributes, self.actions, self.directions = attributes, Prices(actions), Prices(directions)
        colours = np.flatnonzero(attributes.kinds == Kind.COLOUR)
        self.colours = colours[attributes.costs[colours].argsort(kind="stable")]
        aims = {aim: place for place, aim in enumerate(directions)}
        variants, row = [], 0
        for index, term in enumerate(actions):
            if (slots := AIMS[term.operation]) is DIRECTIONS:
                variants += [(index, way, row, way) for way in range(len(directions))]
            else:
                places = [aims.setdefault(aim, len(aims)) if aim else -1 for aim in slots]
                variants += [(index, place, row + slot, -1) for slot, place in enumerate(places)]
            row += 8 if slots is DIRECTIONS else len(slots)
        self.aims = Prices(list(aims))
        # (4, variants): an action, its aim or -1, the row of its first stroke, and its row of directions or -1
        self.variants = np.array(variants).T.copy()

    def deed(self, variant: np.ndarray) -> tuple[Term, Term | None]:
        """The action and the aim of a column of `variants`."""
        return self.actions.terms[variant[0]], self.aims.terms[variant[1]] if variant[1] >= 0 else None


BASIC = Repertoire(OBJECT_PRICES, ACTIONS, DIRECTIONS)


class ObjectRules:
    def __init__(self, scene: Scene, parse: Term, demos: int, repertoire: Repertoire = BASIC) -> None:
        self.parse, self.objects, self.repertoire = Prices([parse]), (objects := scene[parse]), repertoire
        self.known = known = int(objects.grid.searchsorted(demos))
        table, self.literals = (
            attribute_table(objects, repertoire.attributes),
            object_tests(objects, repertoire.attributes, demos),
        )
        self._sources = repertoire.colours[unique_rows(table[repertoire.colours, :known])]
        self._colours = table[self._sources, :known].astype(np.int64, order="C")

        strokes = [objects[term] for term in repertoire.actions.terms]
        offsets = np.cumsum([0, *(len(marks) for _, marks in strokes)])
        self.ends = np.concatenate([[0], *(ends[1:] + at for (ends, _), at in zip(strokes, offsets, strict=False))])
        self.marks = np.concatenate([marks for _, marks in strokes])
        self.ways = np.array([objects[term] for term in repertoire.directions.terms])[:, :known].copy()
        order = repertoire.directions.costs.argsort(kind="stable")
        distinct = np.zeros(len(order) + 1, bool)
        distinct[order[unique_rows(self.ways[order])]] = distinct[-1] = True
        self.variants = np.ascontiguousarray(repertoire.variants[:, distinct[repertoire.variants[3]]])
        self.work = 0.06 * len(strokes) + 1.5e-5 * len(self.marks) + 2e-5 * len(self.ends)

    def costs(self, used: np.ndarray) -> np.ndarray:
        """Of each variant."""
        costs = RULE_BITS + self.parse.after(used) + self.repertoire.actions.after(used)[self.variants[0]]
        return costs + np.append(self.repertoire.aims.after(used), 0)[self.variants[1]]

    def propose(self, demand: Demand) -> Iterator[Proposal]:
        objects, known, variants, attributes = self.objects, self.known, self.variants, self.repertoire.attributes
        attribute_costs, costs = attributes.after(demand.used), self.costs(demand.used)
        colour_costs = np.concatenate([np.full(NONE, COLOUR_BITS), [CARRIED_BITS], attribute_costs[self._sources]])
        by_cost = colour_costs.argsort(kind="stable")

        rows = (len(self.ends) - 1) // objects.count
        verdicts, bounds = np.empty((3, rows, known, 3), np.int64), np.zeros((3, rows), np.int64)
        _judge(
            self.ends, self.marks, objects.count, demand.needs, demand.probes, objects.scene.figure, verdicts, bounds
        )
        options = np.zeros((MAX_OPTIONS + 1, 2, -(-known // 64)), np.int64)
        prices, labels = np.empty((MAX_OPTIONS + 1, 2)), np.empty((MAX_OPTIONS + 1, 3), np.int64)
        offers = (variants, costs.argsort(kind="stable"), costs, self.ways, self._colours, by_cost, colour_costs)
        count = _list_options(verdicts, bounds, *offers, demand.floor, demand.wrong.sum(), options, prices, labels)
        literal_costs = self.literals.costs(attribute_costs)
        choices, work = learn(self.literals, literal_costs, options[:count], prices[:count], demand)
        self.work += 0.15 + 5e-7 * work + 1e-6 * len(self.marks) + 5e-6 * len(self.ends)
        for option, literals, cost, gain in choices:
            variant, clip, colour = labels[option].tolist()
            source = attributes.terms[self._sources[colour - NONE - 1]] if colour > NONE else colour
            condition, (action, aim) = (
                tuple(self.literals[one] for one in literals),
                self.repertoire.deed(variants[:, variant]),
            )
            rule = ObjectRule(
                self.parse.terms[0], condition, action, aim, Clip(clip), None if colour == NONE else source
            )
            yield Proposal(rule, cost, gain)


@kernel
def _judge(
    ends: np.ndarray,
    marks: np.ndarray,
    count: int,
    needs: np.ndarray,
    probes: np.ndarray,
    figure: np.ndarray,
    verdicts: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """For each clip and stroke, write the colours in which it is right, its number of wrong cells, and its probes.

    `bounds` gets the most that each row of strokes can gain.
    """
    for row in range(verdicts.shape[1]):
        for one in range(verdicts.shape[2]):
            on_back = on_figures = ANY_COLOUR | CARRIED
            back_gain = figure_gain = back_probes = figure_probes = 0
            for mark in range(np.uintp(ends[row * count + one]), np.uintp(ends[row * count + one + 1])):
                cell = np.uintp(marks[mark] >> 4)
                need = needs[cell]
                right = need | (need >> (marks[mark] & 15) & 1) << NONE
                if figure[cell]:
                    on_figures, figure_gain = on_figures & right, figure_gain + need // WRONG
                    figure_probes |= probes[cell]
                else:
                    on_back, back_gain = on_back & right, back_gain + need // WRONG
                    back_probes |= probes[cell]
            verdicts[0, row, one, 0], verdicts[0, row, one, 1] = on_back & on_figures, back_gain + figure_gain
            verdicts[1, row, one, 0], verdicts[1, row, one, 1] = on_back, back_gain
            verdicts[2, row, one, 0], verdicts[2, row, one, 1] = on_figures, figure_gain
            verdicts[0, row, one, 2] = back_probes | figure_probes
            verdicts[1, row, one, 2], verdicts[2, row, one, 2] = back_probes, figure_probes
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
    summed, taken = np.zeros((3, known), np.int64), np.zeros(len(ways) + 1, np.int64)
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
                right, gain, probed, slots = -1, 0, 0, ways[index, one] if index >= 0 else 1
                for slot in range(8):
                    if slots >> slot & 1:
                        right &= verdicts[clip, row + slot, one, 0]
                        gain += verdicts[clip, row + slot, one, 1]
                        probed |= verdicts[clip, row + slot, one, 2]
                summed[0, one], summed[1, one], summed[2, one] = right, gain, probed
                if right and gain:
                    bound, useful = bound + gain, useful | right
            for colour in colour_order:
                total, gain, probed, bad = cost + colour_costs[colour], 0, 0, False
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
                        gain, probed = gain + summed[1, one], probed | summed[2, one]
                gain = min(gain, most, popcount(probed) if most <= PROBES else (popcount(probed) + 2) * most // PROBES)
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
