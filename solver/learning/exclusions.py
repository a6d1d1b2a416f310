"""Keep the tasks that scores are measured on out of offline training."""

import logging
from pathlib import Path

import numpy as np

from solver.arc.files import read_json
from solver.arc.pairs import PairTable

log = logging.getLogger(__name__)

EXCLUSIONS = Path(__file__).with_name("exclusions.json")  # written by tools/exclusions.py


def is_excluded(pairs: PairTable, fingerprints: np.ndarray) -> np.ndarray:
    """(N,): true for the listed tasks, and for any pair of theirs under another id, symmetry or colouring."""
    listed = read_json(EXCLUSIONS)
    known = np.array([int(digits, 16) for digits in listed["fingerprints"].split()], np.uint64)
    copied = np.isin(fingerprints, known)

    reasons = {task_id: reason for reason, ids in listed["tasks"].items() for task_id in ids.split()}
    # A group that opens with two known pairs is a listed task under another name, and so are its generated pairs.
    for row in np.unique(pairs.group, return_index=True)[1]:
        if row + 1 < len(pairs) and pairs.group[row + 1] == pairs.group[row] and copied[row : row + 2].all():
            reasons.setdefault(pairs.group_ids[pairs.group[row]], "renamed")
    banned = np.array([task_id in reasons for task_id in pairs.group_ids], bool)[pairs.group]

    found = [reasons[task_id] for task_id in pairs.select(banned).task_ids()]
    detail = ", ".join(f"{found.count(reason)} {reason}" for reason in sorted(set(found)))
    log.info(
        f"Left out {len(found)} tasks{f' ({detail})' if found else ''} with {banned.sum():,} pairs, "
        f"and {(copied & ~banned).sum():,} more pairs that equal an evaluation or held-out pair."
    )
    return banned | copied
