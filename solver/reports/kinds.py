"""How to know each kind of file that is written here, so that no other file is replaced."""

import re
from pathlib import Path

from solver.arc.files import FileKind

READ_BYTES = 4 << 20  # every sign lies well within so much of a file's start


def _kind(name: str, pattern: str) -> FileKind:
    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern.encode(), file.read(READ_BYTES), re.DOTALL))

    return FileKind(f"{name} that this solver wrote", matches)


def _page(name: str, template: str, first_key: str) -> FileKind:
    """A page names its template. One that does not is known by the first key of its data."""
    head = (
        r'<!doctype html>\s*<html lang="en">\s*<head>\s*(?:<meta [^>]*>\s*){3}<link rel="icon" href="data:,">\s*'
        rf'(?:<meta name="generator" content="arc-solver {template}">'
        rf'|<title>.*<script type="application/json" id="data">{{"{first_key}":)'
    )
    return _kind(name, head)


PAGES = {  # by template
    "report": _page("a report", "report", "tasks"),
    "explain": _page("an explanation", "explain", "demos"),
    "map": _page("a map", "map", "points"),
}

PICTURE = _kind(
    "a picture",
    r'<svg xmlns="http://www.w3.org/2000/svg" width="\d+" height="\d+" viewBox="[\d ]+" font-family="sans-serif" '
    r'font-size="12"><rect width="100%" height="100%" fill="#fff"/><text ',
)

# Matplotlib writes a date and its own name here, unless it is told not to.
_CHART = r"<\?xml .{,1000}<cc:Work>\s*<dc:type [^>]*>\s*<dc:format>image/svg\+xml</dc:format>\s*</cc:Work>"
CHART = _kind("a chart", _CHART)
CURVES = _kind("a chart of training", rf"{_CHART}.*>Training loss</text>")
