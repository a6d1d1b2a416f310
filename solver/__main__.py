import os
import sys
import threading
from contextlib import suppress

from tqdm import tqdm

from solver import LAUNCHED
from solver.cli import main

tqdm.set_lock(threading.RLock())  # its own lock is a semaphore of the system's, which the exit below would leak
code = main(launched=LAUNCHED)
for stream in (sys.stdout, sys.stderr):
    with suppress(OSError):
        stream.flush()
os._exit(code)  # a usual exit would wait for any killed worker that is stuck in a GPU's driver
