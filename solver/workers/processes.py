"""Starting worker processes, and setting them up."""

import ctypes
import multiprocessing
import os
import pkgutil
import platform
import signal
import sys
import threading
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any, NamedTuple

CONTEXT = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h
PR_SET_PDEATHSIG = 1  # from Linux's prctl.h


class Child(NamedTuple):
    process: BaseProcess
    pipe: Connection

    def kill(self) -> None:
        self.process.kill()
        self.process.join(1)  # longer only if it is stuck in a driver
        self.pipe.close()


def start_child(target: str, *args: Any) -> Child:
    """Call `target` ("module:function") with a pipe and `args` in a new process, which ends when this one does.

    The module is imported there, so this process need not load torch.
    """
    ours, theirs = CONTEXT.Pipe()
    process = CONTEXT.Process(target=_child_main, args=(target, theirs, args), daemon=True)
    # With the caller's script out of sight, the child does not run it again, so it needs no `__main__` guard.
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        process.start()
    finally:
        sys.modules["__main__"] = script
    theirs.close()
    return Child(process, ours)


def _child_main(target: str, pipe: Connection, args: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # works even if this process has frozen
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    keep_freed_memory()
    pkgutil.resolve_name(target)(pipe, *args)
    os._exit(0)  # gloo's threads may abort an interpreter that is shutting down


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def keep_freed_memory() -> None:
    """By default glibc hands each step's activations back to the system, and the next step faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)  # never


def peak_memory() -> int:
    """The most bytes that this process has held; 0 if that is unknown."""
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
