"""Whether one arm learns better than another, from seeds that they share."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.stats import t

CONFIDENCE = 0.95


class Gain(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """On the claim that it is positive."""
        return "agrees" if self.low > 0 else "disagrees" if self.high < 0 else "bounded"


def paired_gain(before: Sequence[float], after: Sequence[float]) -> Gain:
    """With Student's interval, since a bootstrap of so few seeds gives one that is too narrow. It needs two."""
    gains = [new - old for old, new in zip(before, after, strict=True)]
    mean, margin = fmean(gains), float(t.ppf((1 + CONFIDENCE) / 2, len(gains) - 1)) * stdev(gains) / len(gains) ** 0.5
    return Gain(mean, mean - margin, mean + margin)


def gains(worse: Sequence[dict[str, float]], better: Sequence[dict[str, float]]) -> dict[str, Gain]:
    """Of two arms' trials, in the same order of seeds: in points of exact match, and in halvings of the loss."""
    arms = worse, better
    return {
        "exact": paired_gain(*([trial["exact"] for trial in arm] for arm in arms)),
        "loss": paired_gain(*([-math.log2(trial["loss"]) for trial in arm] for arm in arms)),
    }
