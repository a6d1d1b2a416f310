"""This process's place among several that work together."""

import os
from typing import NamedTuple

TORCHRUN_SECONDS = 4.0  # about what torchrun itself takes, before it starts a rank and after the last has ended


class Rank(NamedTuple):
    number: int  # from 0
    total: int
    local_number: int  # among those on this machine
    local_total: int
    rendezvous: str  # where `torch.distributed` meets


def torchrun_rank() -> Rank | None:
    """None unless `torchrun` started this process."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    number, total, local_number, local_total = (int(os.environ[name]) for name in names)
    return Rank(number, total, local_number, local_total, "env://")
