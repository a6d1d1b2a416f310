"""Self-contained HTML pages."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from solver.arc.drawing import PALETTE
from solver.arc.files import PathLike, prepare_output, write_atomically
from solver.arc.tasks import Task, digit_rows
from solver.reports.kinds import PAGES
from solver.solving.effort import format_duration

_TEMPLATES = Environment(loader=PackageLoader("solver.reports"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.filters |= {"duration": format_duration, "percent": "{:.1%}".format, "count": "{:,}".format}


@dataclass(frozen=True)
class Page:
    """A notebook shows it in a frame of its own."""

    template: str
    html: str = field(repr=False)

    def write(self, path: PathLike) -> None:
        """Replaces no file but an earlier page of the same kind."""
        prepare_output(path, [], PAGES[self.template])
        write_atomically(path, self.html.encode())

    def _repr_html_(self) -> str:
        style = "width:100%;height:800px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def render(name: str, title: str, data: dict[str, Any], **context: Any) -> Page:
    """`data` is for the page's script, and `context` for its template."""
    template = _TEMPLATES.get_template(f"{name}.html")
    html = template.render(name=name, title=title, data=data | {"palette": PALETTE}, **context)
    return Page(name, html.encode(errors="replace").decode())  # a file name or an id may hold lone surrogates


def demos_data(task: Task) -> list[list[list[str]]]:
    return [[digit_rows(grid) for grid in demo] for demo in task.demos]
