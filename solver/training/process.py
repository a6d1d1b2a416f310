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
from solver.training.offline import train_offline
from solver.workers.ranks import Rank


def serve(pipe: Connection, rank: Rank, device_name: str, threads: int) -> None:
    """Receives the plan and the data, and sends log records or an error. A further message asks it to stop."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # schedulers signal every process; the parent then asks for a save
    logger = logging.getLogger("solver")
    logger.setLevel(logging.WARNING if rank.number else logging.INFO)
    logger.addHandler(QueueHandler(SimpleNamespace(put_nowait=pipe.send)))
    plan, data = pipe.recv()
    device = torch.device(device_name)
    on_gpu = device.type == "cuda"
    torch.set_num_threads(1 if on_gpu else threads)
    if on_gpu:
        torch.cuda.set_device(device)
    if rank.total > 1:
        if sys.platform == "linux" and rank.total == rank.local_total:
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # all ranks are local: listen on no other interface
        backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
        dist.init_process_group(backend, init_method=rank.rendezvous, rank=rank.number, world_size=rank.total)
    try:
        train_offline(plan, data, device, pipe.poll, loader_threads=max(1, threads - 1) if on_gpu else 0)
    except SolverError as error:
        pipe.send(error)
        return
    if dist.is_initialized():
        dist.all_reduce(torch.zeros(1))  # nobody leaves before the weights are saved
        dist.destroy_process_group()
