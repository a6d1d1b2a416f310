"""Learn a condition: the conjunction of literals that picks many good items and no bad one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from solver.grids.jit import kernel
from solver.programs.literals import Literals

MAX_CHOICES = 12
MAX_LITERALS = 4  # in a condition
MAX_WORK = 2 * 10**8  # words read, past which no further option is begun: about a tenth of a second
_LOGS = np.log2(np.arange(1 << 17) + 1e-9)


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@dataclass(kw_only=True)
class Bar:
    """How good a rule must be, and how hard its condition is looked for."""

    floor: float  # the gain for each of its bits; this rises as good rules are found
    slack: float  # to this share of the best
    beam: int


class Choice(NamedTuple):
    """One of the options given to `learn`, with its condition."""

    option: int
    literals: list[int]
    cost: float  # the option's and the condition's
    gain: float


def learn(
    literals: Literals, costs: np.ndarray, options: np.ndarray, prices: np.ndarray, bar: Bar
) -> tuple[list[Choice], int]:
    """For each option, the condition with the most gain for a bit, if that is above a floor; and the words read.

    `options` is (options, 2, words), good and bad items, and `prices` (options, 2), the cost and the whole gain.
    With several views, a condition picks the items that it picks in any of them.
    """
    order = (prices[:, 0] / prices[:, 1]).argsort(kind="stable")
    chosen, results = np.zeros((len(options), MAX_LITERALS + 1), np.int64), np.zeros((len(options), 2))
    limits = bar.floor, bar.slack, bar.beam
    work = _learn(literals.bits, literals.views, costs, options, prices, order, *limits, _LOGS, chosen, results)
    found = np.flatnonzero(results[:, 1])
    ratios = results[found, 1] / results[found, 0]
    bar.floor = max(bar.floor, bar.slack * ratios.max(initial=0))
    found = found[ratios >= bar.floor][(-ratios[ratios >= bar.floor]).argsort(kind="stable")[:MAX_CHOICES]].tolist()
    return [Choice(one, chosen[one, 1 : 1 + chosen[one, 0]].tolist(), *results[one].tolist()) for one in found], work


@kernel
def _learn(
    bits: np.ndarray,
    views: int,
    costs: np.ndarray,
    options: np.ndarray,
    prices: np.ndarray,
    order: np.ndarray,
    floor: float,
    slack: float,
    beam: int,
    logs: np.ndarray,
    chosen: np.ndarray,
    results: np.ndarray,
) -> int:
    """A beam search that adds the literals with the most information gain (Quinlan's FOIL) for their cost."""
    words, count = bits.shape
    counts = np.zeros((3, count), np.int64)  # of good and bad items, and then those of one word in the views so far
    # For each depth and place in the beam: its literals, and then how many good and bad items they leave.
    nodes = np.zeros((MAX_LITERALS + 1, beam, MAX_LITERALS + 2), np.int64)
    spent, merits = np.zeros((MAX_LITERALS + 1, beam)), np.zeros((MAX_LITERALS + 1, beam))
    work, cheapest = 0, 30.0
    for literal in range(count):
        cheapest = min(cheapest, costs[literal])
    for option in order:
        cost, gain, goods, bads = prices[option, 0], prices[option, 1], 0, 0
        if gain <= floor * cost or work > MAX_WORK:
            break
        good = bad = 0
        for word in range(words):
            good, bad = good | options[option, 0, word], bad | options[option, 1, word]
            if word % views == views - 1:
                goods, bads, good, bad = goods + popcount(good), bads + popcount(bad), 0, 0
        if not bads:
            results[option, 0], results[option, 1], floor = cost, gain, max(floor, slack * gain / cost)
            continue
        best = floor / gain * goods  # in good items for a bit
        for depth in range(MAX_LITERALS + 1):
            for place in range(beam):
                merits[depth, place] = 0
        merits[0, 0], spent[0, 0], nodes[0, 0, -2], nodes[0, 0, -1] = 1, cost, goods, bads
        for depth in range(MAX_LITERALS):
            for place in range(beam):
                cost, good, bad = spent[depth, place], nodes[depth, place, -2], nodes[depth, place, -1]
                if merits[depth, place] <= 0 or good <= best * (cost + cheapest):
                    continue
                for side in range(2):
                    for literal in range(count):
                        counts[side, literal] = 0
                    pending = False
                    for word in range(words):
                        left, is_last = options[option, side, word], word % views == views - 1
                        for earlier in range(depth):
                            left &= bits[word, nodes[depth, place, earlier]]
                        if pending and is_last:
                            work, pending = work + count, False
                            for literal in range(count):
                                counts[side, literal] += popcount(bits[word, literal] & left | counts[2, literal])
                        elif left and is_last:
                            work += count
                            for literal in range(count):
                                counts[side, literal] += popcount(bits[word, literal] & left)
                        elif left:
                            work, carried, pending = work + count, -1 * pending, True
                            for literal in range(count):
                                counts[2, literal] = counts[2, literal] & carried | bits[word, literal] & left
                work += 6 * count
                purity, weakest = logs[good] - logs[good + bad], 0
                for other in range(beam):
                    weakest = other if merits[depth + 1, other] < merits[depth + 1, weakest] else weakest
                for literal in range(count):
                    kept, wrong, total = counts[0, literal], counts[1, literal], cost + costs[literal]
                    if kept <= best * total or wrong == bad:
                        continue
                    if not wrong:
                        best, results[option, 0], results[option, 1] = kept / total, total, gain * kept / goods
                        chosen[option, 0], chosen[option, depth + 1] = depth + 1, literal
                        for earlier in range(depth):
                            chosen[option, earlier + 1] = nodes[depth, place, earlier]
                        continue
                    merit = kept * (logs[kept] - logs[kept + wrong] - logs[goods] + logs[goods + bads]) / total
                    if merit <= merits[depth + 1, weakest] or kept <= best * (total + cheapest):
                        continue
                    if logs[kept] - logs[kept + wrong] <= purity:
                        continue
                    target = weakest
                    for other in range(beam):
                        if nodes[depth + 1, other, -2] == kept and nodes[depth + 1, other, -1] == wrong:
                            target = other if merits[depth + 1, other] > 0 else target
                    if merit > merits[depth + 1, target]:
                        for earlier in range(depth):
                            nodes[depth + 1, target, earlier] = nodes[depth, place, earlier]
                        nodes[depth + 1, target, depth] = literal
                        nodes[depth + 1, target, -2], nodes[depth + 1, target, -1] = kept, wrong
                        merits[depth + 1, target], spent[depth + 1, target] = merit, total
                    for other in range(beam):
                        weakest = other if merits[depth + 1, other] < merits[depth + 1, weakest] else weakest
        if results[option, 1]:
            floor = max(floor, slack * results[option, 1] / results[option, 0])
    return work
