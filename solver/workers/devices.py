"""The cores and GPUs that a run may use."""

import ctypes
import logging
import math
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from solver.arc.errors import InputError
from solver.workers.processes import start_child
from solver.workers.ranks import Rank

log = logging.getLogger(__name__)

CGROUP_LIMIT = Path("/sys/fs/cgroup/cpu.max")
DRIVER_SECONDS = 120.0  # for torch to load and count the GPUs
DRIVER_FILES = "/dev/nvidiactl", "/dev/dxg", "/dev/kfd"  # on Linux: NVIDIA's, WSL's and AMD's
DRIVER_LIBRARY = "libcuda.so.1"
MAX_WORKERS = 1024
MAX_THREADS = 4  # more do not speed up one task
CORES_PER_GPU_THREAD = 3  # of a worker's share of the cores; the rest are spare


def allotted_cores() -> int:
    """Within the process's CPU affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = CGROUP_LIMIT.read_text().split() if CGROUP_LIMIT.exists() else ("max", "1")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def gpu_names(seconds: float = math.inf) -> list[str]:
    """Asked in a process of its own, since a broken driver may crash or hang the one that asks."""
    with suppress(metadata.PackageNotFoundError):
        if sys.platform == "darwin" or metadata.version("torch").endswith("+cpu"):
            return []
    child = start_child("solver.workers.devices:_report_gpus")
    try:
        with suppress(EOFError, ConnectionError):
            if child.pipe.poll(max(min(seconds, DRIVER_SECONDS), 0)):
                return list(child.pipe.recv())
        log.warning("WARNING: torch did not say how many GPUs there are; assuming none.")
        return []
    finally:
        child.kill()


def _gpu_count(seconds: float) -> int:
    return len(gpu_names(seconds))


def _may_have_driver() -> bool:
    """Either sign is enough: the files may appear only on first use, and the library may lie where only torch looks."""
    if sys.platform != "linux" or any(map(os.path.exists, DRIVER_FILES)):
        return True
    try:
        return bool(ctypes.CDLL(DRIVER_LIBRARY))
    except OSError:
        return False


def _report_gpus(pipe: Connection) -> None:
    if not _may_have_driver():  # importing torch takes seconds
        return pipe.send([])
    import torch

    names = ["unusable"] * torch.cuda.device_count()
    for index in range(len(names)):
        with suppress(RuntimeError):  # its worker will say what is wrong
            names[index] = torch.cuda.get_device_name(index)
    pipe.send(names)


def parse_devices(spec: str, workers: int | None) -> list[str]:
    """The names in `spec`, without a look at the hardware."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"the number of workers is {workers}; it must be from 1 to {MAX_WORKERS}")
    names = [name.strip() for name in spec.split(",")]
    is_list = all(re.fullmatch(r"cuda:(0|[1-9][0-9]*)|cpu", name) for name in names) and names.count("cpu") < 2
    if not is_list and names not in (["auto"], ["cuda"], ["cuda", "cpu"]):
        raise InputError(f"devices {spec!r}: expected auto, cpu, or a list such as cuda:0,cuda:1,cpu")
    return names


def worker_devices(spec: str, workers: int | None = None, seconds: float = math.inf) -> list[str]:
    """One device name per worker: one a GPU or, with no GPU, a core; or `workers` dealt over those in turn."""
    names = parse_devices(spec, workers)
    gpus = [] if names == ["cpu"] else [f"cuda:{index}" for index in range(_gpu_count(seconds))]
    if names == ["cpu"] or (names == ["auto"] and not gpus):
        return ["cpu"] * (workers or allotted_cores())
    names = [name for name in names if name != "cpu"]
    if names in (["auto"], ["cuda"]):
        names = gpus or ["cuda:0"]
    if absent := [name for name in names if name not in gpus]:
        raise InputError(f"devices {spec!r}: there is no {absent[0]}; torch sees {len(gpus)} GPUs")
    return [names[index % len(names)] for index in range(workers or len(names))]


@dataclass(frozen=True)
class Machine:
    """Where one solving process puts its workers."""

    devices: list[str]  # one entry per worker
    threads: int = 1  # of each; on a GPU, all but one draw batches
    spare_cores: int = 0  # that take over if every GPU fails
    beside: int = 0  # workers on the cores that the GPUs' workers leave

    @property
    def on_gpu(self) -> bool:
        return "cpu" not in self.devices

    def without(self, device: str) -> Self:
        """Less every worker on a GPU, or less one worker on the CPU."""
        rest = self.devices[1:] if device == "cpu" else [name for name in self.devices if name != device]
        return replace(self, devices=rest) if rest else type(self)(["cpu"] * self.spare_cores)

    def __str__(self) -> str:
        own = f"{len(self.devices)} worker{'s' * (len(self.devices) > 1)} on {', '.join(dict.fromkeys(self.devices))}"
        return own + f" and {self.beside} on cpu" * bool(self.beside)


def find_machine(
    spec: str, workers: int | None, jobs: int, threaded: bool, seconds: float, rank: Rank | None = None
) -> Machine:
    """Ranks on one machine divide its devices, or its `workers`. With `threaded`, spare cores become threads."""
    number, total = (rank.local_number, rank.local_total) if rank else (0, 1)
    everyones = worker_devices(spec, workers, seconds)
    devices = (everyones[number::total] or [everyones[number % len(everyones)]])[:jobs]
    cores = max(allotted_cores() // total, 1)
    if devices[0] != "cpu":
        threads = min(max(cores // (CORES_PER_GPU_THREAD * len(devices)), 2), MAX_THREADS)
        if {"auto", "cpu"}.isdisjoint(parse_devices(spec, workers)):
            return Machine(devices, threads)
        return Machine(devices, threads, cores, max(cores - threads * len(devices), int(cores > len(devices))))
    return Machine(devices, min(max(cores // len(devices), 1), MAX_THREADS) if threaded else 1)
