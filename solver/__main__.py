"""The process behind `python -m solver` and `arc-solver`."""

import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from tqdm import tqdm

from solver import LAUNCHED, cli


def main(program: str = "arc-solver") -> NoReturn:
    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore of the system's, which the exit below would leak
    code = cli.main(launched=LAUNCHED, program=program)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)  # a usual exit would wait for any killed worker that is stuck in a GPU's driver


if __name__ == "__main__":
    main("python -m solver")
