"""The chart of an offline run."""

from pathlib import Path

from solver.arc.files import PathLike, prepare_output
from solver.models.headers import read_header
from solver.reports import charts
from solver.reports.kinds import CURVES


def prepare_curves(weights: PathLike) -> Path:
    """Where the chart of a weight file goes. Refuses if another kind of file is there."""
    path = Path(f"{Path(weights)}.svg")
    prepare_output(path, [], CURVES)
    return path


def write_curves(weights: PathLike) -> Path | None:
    """Beside a weight file, for the last run that shaped it. None if that took no step."""
    runs = read_header(Path(weights)).training
    if not (curve := runs and runs[-1].get("curve")):
        return None
    path = prepare_curves(weights)
    lines = {
        "Training loss": [(step, loss) for step, loss, _ in curve],
        "Held-out exact match, %": [(step, 100 * share) for step, _, share in curve if share is not None],
    }
    lines = {label: points for label, points in lines.items() if points}
    figure, panels = charts.panels(len(lines))
    for axes, (label, points) in zip(panels, lines.items(), strict=True):
        steps, values = zip(*points, strict=True)
        charts.draw_lines(axes, {"": (steps, values)}, "Step", label)
    charts.write_chart(figure, path)
    return path
