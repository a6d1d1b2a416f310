"""The cores and GPUs that a run may use."""

import math
import os
import re
from pathlib import Path

from solver.arc.errors import InputError

CGROUP_LIMIT = Path("/sys/fs/cgroup/cpu.max")


def allotted_cores() -> int:
    """Within the process's CPU affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = CGROUP_LIMIT.read_text().split() if CGROUP_LIMIT.exists() else ("max", "1")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def _gpu_count() -> int:
    import torch

    return torch.cuda.device_count()  # asks the driver without starting CUDA in this process


def worker_devices(spec: str, workers: int | None = None) -> list[str]:
    """One device name per worker: one worker a core or a GPU, or `workers` dealt over those in turn."""
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers is {workers}; it must be at least 1")
    names = [name.strip() for name in spec.split(",")]
    if names in (["auto"], ["cuda"]):
        names = [f"cuda:{index}" for index in range(_gpu_count())] or (["cpu"] if names == ["auto"] else ["cuda:0"])
    if names == ["cpu"]:
        return names * (workers or allotted_cores())
    for name in names:
        if not re.fullmatch(r"cuda:(0|[1-9][0-9]*)", name):
            raise InputError(f"devices {spec!r}: expected auto, cpu, or a list such as cuda:0,cuda:1")
        if int(name.removeprefix("cuda:")) >= _gpu_count():
            raise InputError(f"devices {spec!r}: there is no {name}; torch sees {_gpu_count()} GPUs")
    return [names[index % len(names)] for index in range(workers or len(names))]
