"""One process of an offline training run."""

import logging
import os
import signal
import sys
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from types import SimpleNamespace

import torch
import torch.distributed as dist

from solver.arc.errors import SolverError
from solver.learning.offline import OfflineRun


def serve(pipe: Connection, rank: int, devices: list[str], threads: int, rendezvous: str) -> None:
    """Receives the plan and the pairs, and sends log records or an error. A further message asks it to stop."""

    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # schedulers signal every process; the parent then asks for a save
    logger = logging.getLogger("solver")
    logger.setLevel(logging.INFO)
    logger.addHandler(QueueHandler(SimpleNamespace(put_nowait=pipe.send)))
    plan, pairs = pipe.recv()
    device = torch.device(devices[rank])
    on_gpu = device.type == "cuda"
    torch.set_num_threads(1 if on_gpu else threads)
    if on_gpu:
        torch.cuda.set_device(device)
    if len(devices) > 1:
        if sys.platform == "linux":
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # all ranks are local: listen on no other interface
        backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
        dist.init_process_group(backend, init_method=rendezvous, rank=rank, world_size=len(devices))
    try:
        OfflineRun(plan, pairs, device).train(pipe.poll, feeder_threads=max(1, threads - 1) if on_gpu else 0)
    except SolverError as error:
        pipe.send(error)
    if dist.is_initialized():
        dist.destroy_process_group()
