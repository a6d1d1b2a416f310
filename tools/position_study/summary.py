"""The study's results, by figure: JSON, a chart and a table."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from solver.arc.files import write_atomically
from solver.reports import charts
from tools.evaluate.tables import markdown
from tools.position_study.plan import Arm
from tools.position_study.trial import Trial

Results = Mapping[Trial, dict[str, float]]


def _bar(arm: Arm, results: Results) -> dict[str, Any]:
    """The spread is the standard deviation over seeds of the mean over tasks."""
    trials = [
        {"task": trial.task_id, "seed": trial.seed} | found for trial, found in results.items() if trial.arm == arm
    ]
    seeds: list[Any] = sorted({trial.seed for trial in results})
    means = [fmean(one["exact"] for one in trials if one["seed"] == seed) for seed in seeds]  # type: ignore[misc]
    return {"exact": fmean(means), "spread": stdev(means) if len(means) > 1 else 0.0, "trials": trials}


def write_figure(folder: Path, name: str, groups: Mapping[str, Mapping[str, Arm]], results: Results) -> str:
    """Gives its table."""
    summary = {group: {bar: _bar(arm, results) for bar, arm in arms.items()} for group, arms in groups.items()}
    write_atomically(folder / f"{name}.json", json.dumps(summary, indent=1).encode())
    figure, panels = charts.panels(len(summary), width=3.8, height=3)
    rows = [[name, "", "exact match, %", "by task", "loss"]]
    for axes, (group, bars) in zip(panels, summary.items(), strict=True):
        values = {bar: (one["exact"], one["spread"], one["spread"]) for bar, one in bars.items()}
        charts.draw_bars(axes, values, "Exact match, %", group)
        axes.set_xlim(0, 100)
        for bar, one in bars.items():
            tasks = dict.fromkeys(trial["task"] for trial in one["trials"])
            by_task = (fmean(trial["exact"] for trial in one["trials"] if trial["task"] == task) for task in tasks)
            loss = fmean(trial["loss"] for trial in one["trials"])
            figures = [
                f"{one['exact']:.1f} ± {one['spread']:.1f}",
                ", ".join(f"{x:.0f}" for x in by_task),
                f"{loss:.3f}",
            ]
            rows.append([group, bar, *figures])
    charts.write_chart(figure, folder / f"{name}.svg")
    return markdown(rows)
