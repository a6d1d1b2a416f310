"""Charts, for pages and for files."""

import base64
import io
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from solver.arc.files import PathLike, prepare_output, write_atomically
from solver.reports.kinds import CHART

type Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]  # name -> x and y values

# Labels are drawn as given, and the same chart gives the same file.
_STYLE = {"text.parse_math": False, "svg.hashsalt": "solver", "svg.fonttype": "none", "font.family": "sans-serif"}
_ROUND_STEPS = (1, 2, 5, 10)


def panels(count: int = 1, width: float = 4.0, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    """Side by side, each of this size in inches."""
    figure = Figure((count * width, height), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def draw_lines(axes: Axes, series: Series, x_label: str, y_label: str, log: str = "") -> None:
    """`log` names the axes that are logarithmic."""
    for name, (x, y) in series.items():
        axes.plot(x, y, marker="o" if len(x) < 30 else "", markersize=4, label=name)
    axes.set(xlabel=x_label, ylabel=y_label, **{f"{axis}scale": "log" for axis in log})
    if "x" not in log and all(float(value).is_integer() for x, _ in series.values() for value in x):
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=_ROUND_STEPS, integer=True, min_n_ticks=1))
    for name in log:
        _number_log_axis(getattr(axes, f"{name}axis"))
    if len(series) > 1:
        for text in axes.legend(axes.lines, series, frameon=False).texts:
            text.set_parse_math(False)


def _number_log_axis(axis: Axis) -> None:
    """Powers of ten alone would leave a short range with one number, or none."""
    low, high = axis.get_view_interval()
    if high < 10 * low:
        axis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS, min_n_ticks=3))
    elif high < 1000 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def draw_bars(axes: Axes, bars: Mapping[str, tuple[float, float, float]], label: str, title: str) -> None:
    """From the top down. Each has a value, and how far its whisker reaches below and above that."""
    values, below, above = zip(*bars.values(), strict=True)
    drawn = axes.barh(list(bars), values, xerr=[below, above], ecolor="#333")
    axes.bar_label(drawn, fmt="%.1f", padding=3)
    axes.set(xlabel=label, title=title)
    axes.invert_yaxis()


def svg(figure: Figure) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return content.getvalue()


def write_chart(figure: Figure, path: PathLike) -> None:
    prepare_output(path, [], CHART)
    write_atomically(path, svg(figure))


def inline(figure: Figure) -> str:
    """The `src` of an image."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg(figure)).decode()}"
