"""The study's results, by figure: JSON, a chart and tables."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from solver.arc.files import write_atomically
from solver.reports import charts
from tools.evaluate.tables import markdown
from tools.position_study.plan import CLAIMS, Arm
from tools.position_study.trial import Trial
from tools.position_study.verdicts import gains

Results = Mapping[Trial, dict[str, float]]
Summary = dict[str, dict[str, dict[str, Any]]]  # by group, then by bar

MEASURES = {"exact": ("points of exact match", "+.1f"), "loss": ("halvings of the loss", "+.2f")}


def write_figure(folder: Path, name: str, groups: Mapping[str, Mapping[str, Arm]], results: Results) -> str:
    """Gives its tables."""
    summary = {group: {bar: _bar(arm, results) for bar, arm in arms.items()} for group, arms in groups.items()}
    tables = [_scores(name, summary), *([_judge(summary, *CLAIMS[name])] if name in CLAIMS else [])]
    write_atomically(folder / f"{name}.json", json.dumps(summary, indent=1).encode())
    figure, panels = charts.panels(len(summary), width=3.8, height=3)
    for axes, (group, bars) in zip(panels, summary.items(), strict=True):
        values = {bar: (one["exact"], one["spread"], one["spread"]) for bar, one in bars.items()}
        charts.draw_bars(axes, values, "Exact match, %", group)
        axes.set_xlim(0, 100)
    charts.write_chart(figure, folder / f"{name}.svg")
    return "\n\n".join(map(markdown, tables))


def _bar(arm: Arm, results: Results) -> dict[str, Any]:
    """The spread is the standard deviation over seeds of the mean over tasks."""
    trials = [
        {"task": trial.task_id, "seed": trial.seed} | found for trial, found in results.items() if trial.arm == arm
    ]
    means = _means_by("seed", trials)
    return {"exact": fmean(means), "spread": stdev(means) if len(means) > 1 else 0.0, "trials": trials}


def _means_by(key: str, trials: list[dict[str, Any]]) -> list[float]:
    values = dict.fromkeys(trial[key] for trial in trials)
    return [fmean(trial["exact"] for trial in trials if trial[key] == value) for value in values]


def _scores(name: str, summary: Summary) -> list[list[str]]:
    rows = [[name, "", "exact match, %", "by task", "loss", "CPU seconds a model"]]
    for group, bars in summary.items():
        for bar, one in bars.items():
            loss, seconds = (fmean(trial[key] for trial in one["trials"]) for key in ("loss", "cpu_seconds"))
            by_task = ", ".join(f"{mean:.0f}" for mean in _means_by("task", one["trials"]))
            exact = f"{one['exact']:.1f} ± {one['spread']:.1f}"
            rows.append([group, bar, exact, by_task, f"{loss:.4f}", f"{seconds:.0f}"])
    return rows


def _judge(summary: Summary, better: str, worse: str) -> list[list[str]]:
    """Gives a table of verdicts, and adds them to the bar that the paper says is `better`."""
    rows = [[f"{better} beats {worse}", "seeds", "by", "gain (95% interval)", "verdict"]]
    for group, bars in summary.items():
        if (seeds := len(bars[better]["trials"])) < 2:
            rows.append([group, str(seeds), "", "", "none: an interval needs --seeds 2 or more"])
            continue
        found = gains(bars[worse]["trials"], bars[better]["trials"])
        bars[better]["gains"] = {key: gain._asdict() | {"verdict": gain.verdict} for key, gain in found.items()}
        for key, gain in found.items():
            unit, form = MEASURES[key]
            interval = "{} ({} to {})".format(*(format(value, form) for value in gain))
            rows.append([group, str(seeds), unit, interval, gain.verdict])
    return rows
