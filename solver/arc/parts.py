"""A sampled task's id names the parts of its program, as in `sampled-0-7+action:ray+paint@3`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

PREFIX, SEPARATOR = "sampled-", "+"


class Part(NamedTuple):
    id: str  # of its embedding
    colour: int | None = None  # that it is about


def parts_of(task_id: str) -> list[Part]:
    """Any other task is its own one part."""
    name, *words = task_id.split(SEPARATOR)
    if not (name.startswith(PREFIX) and words):
        return [Part(task_id)]
    return [
        Part(SEPARATOR + word[:-1], int(word[-1])) if re.search("@[0-9]$", word) else Part(SEPARATOR + word)
        for word in words
    ]


def part_ids(task_ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(part.id for task_id in task_ids for part in parts_of(task_id)))
