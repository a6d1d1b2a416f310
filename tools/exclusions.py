"""Rebuild the fingerprints and evaluation ids in solver/learning/exclusions.json: `python -m tools.exclusions`."""

import json
from typing import Any

from solver.arc.files import read_json
from solver.arc.pairs import PairTable
from solver.arc.parsing import parse_pair
from solver.arc.sources import read_arckit
from solver.learning.exclusions import EXCLUSIONS
from solver.training.fingerprints import fingerprints

# Every version of ARC-AGI-1 and ARC-AGI-2 that arckit has, since some tasks were corrected between them.
VERSIONS = ("arc1", "arcagi_aa922be", "kaggle2024", "arcagi2_f3283f7", "kaggle2025_250808")


def build() -> dict[str, Any]:
    """The held-out and overlapping ids are chosen, not derived, so they are kept as they are."""
    lists = read_json(EXCLUSIONS)["tasks"]
    held_out = lists["held-out"].split()
    evaluation: set[str] = set()
    groups = []
    for version in VERSIONS:
        splits = read_arckit(version)
        evaluation.update(splits["eval"])
        tasks = splits["eval"] | {task_id: task for task_id, task in splits["train"].items() if task_id in held_out}
        for task_id, task in tasks.items():
            groups.append((task_id, [parse_pair(pair, task_id) for pair in task["train"] + task["test"]]))
    hashes = sorted(set(fingerprints(PairTable.from_groups(groups)).tolist()))
    return {
        "tasks": lists | {"evaluation": " ".join(sorted(evaluation))},
        "fingerprints": " ".join(f"{value:016x}" for value in hashes),
    }


if __name__ == "__main__":
    EXCLUSIONS.write_text(json.dumps(build(), indent=1) + "\n")
