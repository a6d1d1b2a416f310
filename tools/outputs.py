"""The kinds of file that the studies write, so that they replace no other."""

from pathlib import Path
from typing import Any

from solver.arc.files import FileKind, read_json


def _has_key(value: Any, key: str) -> bool:
    """Whether every branch of nested objects leads to one with this key."""
    return isinstance(value, dict) and bool(value) and (key in value or all(_has_key(x, key) for x in value.values()))


def results_with(key: str) -> FileKind:
    return FileKind("a file of this tool's results", lambda path: _has_key(read_json(path), key))


def table_headed(columns: list[str]) -> FileKind:
    """A file of one Markdown table and nothing else."""

    def matches(path: Path) -> bool:
        lines = path.read_bytes().splitlines()
        heading = [cell.strip() for cell in lines[0].strip(b"|").split(b"|")]
        return heading == [name.encode() for name in columns] and all(line.startswith(b"|") for line in lines)

    return FileKind("a table that this tool wrote", matches)
