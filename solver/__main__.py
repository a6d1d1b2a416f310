import os
import sys
from contextlib import suppress

from solver import LAUNCHED
from solver.cli import main

code = main(launched=LAUNCHED)
for stream in (sys.stdout, sys.stderr):
    with suppress(OSError):
        stream.flush()
os._exit(code)  # a usual exit would wait for any killed worker that is stuck in a GPU's driver
