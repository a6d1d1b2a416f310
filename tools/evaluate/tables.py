"""Arms side by side, as Markdown."""

from collections.abc import Mapping, Sequence

import numpy as np

from tools.evaluate.signals import SIGNALS, paired_difference


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def comparison(measured: Mapping[str, np.ndarray]) -> str:
    """Of each arm's (tasks, SIGNALS): its means, and its difference from the first arm."""
    (first, baseline), *others = measured.items()
    columns = [["", *SIGNALS], [first, *(f"{mean:.2f}" for mean in baseline.mean(axis=0))]]
    for name, values in others:
        gains = zip(*paired_difference(baseline, values), strict=True)
        columns.append([name, *(f"{mean:.2f}" for mean in values.mean(axis=0))])
        columns.append(["difference (95%)", *("{:+.2f} ({:+.2f} to {:+.2f})".format(*gain) for gain in gains)])
    return markdown(list(zip(*columns, strict=True)))
