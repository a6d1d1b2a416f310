"""The chart of an offline run."""

from pathlib import Path

from solver.models.headers import read_header
from solver.reports import charts


def write_curves(weights: Path) -> Path | None:
    """Beside a weight file, for the last run that shaped it. None if that took no step."""
    curve = read_header(weights).training[-1].get("curve")
    if not curve:
        return None
    figure, (left, right) = charts.panels(2)
    steps, losses, exact = zip(*curve, strict=True)
    charts.draw_lines(left, {"": (steps, losses)}, "Step", "Training loss")
    validated = [(step, 100 * share) for step, share in zip(steps, exact, strict=True) if share is not None]
    series = {"": ([step for step, _ in validated], [share for _, share in validated])}
    charts.draw_lines(right, series, "Step", "Held-out exact match, %")
    path = weights.with_name(f"{weights.name}.svg")
    charts.write_chart(figure, path)
    return path
