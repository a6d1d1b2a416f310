"""Set up `.venv` if need be, then run the demo or the tests. It needs nothing but Python."""

# This file keeps to old syntax, so that an old Python gets as far as being told that it is too old.
from __future__ import annotations

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 12)  # Kaggle's; the project is developed on the one in .python-version
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
# These leave bytecode, which the first run would otherwise compile out of its budget.
FIRST_IMPORTS = """
import sys
sys.dont_write_bytecode = False
import numba, torch
numba.njit(lambda: 0)()
torch.optim.SGD([torch.zeros(1)])
"""

# The smallest tasks of arc1-dev, by the cells in their grids.
DEMO_TASKS = ["0692e18c", "0c786b71", "3979b1a8", "4cd1b7b2", "5783df64", "59341089", "68b67ca3", "c48954c1"]
DEMO = ["solver", "--tasks", "arc1-eval", "--solutions", "arc1-eval", "--seconds-per-task", "10", "--fresh"]
DEMO += ["--only", *DEMO_TASKS]
COMMANDS = {
    "demo": ("tasks", DEMO),
    "test": ("all", ["pytest", "-n", "2", "--dist", "worksteal"]),
}  # name -> the extra it needs, the module it runs


def succeeds(code: str) -> bool:
    return not subprocess.run([PYTHON, "-c", code], capture_output=True).returncode


def output_of(*arguments: str) -> str:
    return subprocess.run([PYTHON, "-m", *arguments], capture_output=True, text=True).stdout.strip()


def install_with_uv(arguments: tuple[str, ...]) -> bool:
    if not succeeds("import uv") and subprocess.run([PYTHON, "-m", "pip", "install", "-qq", "uv"]).returncode:
        return False
    cache = Path(output_of("uv", "cache", "dir"))
    disk = next(folder for folder in (cache, *cache.parents) if folder.exists()).stat().st_dev
    linking = [] if disk == ENVIRONMENT.stat().st_dev else ["--link-mode", "copy"]
    options = ["--python", str(PYTHON), *linking]
    return not subprocess.run([PYTHON, "-m", "uv", "pip", "install", *options, *arguments], cwd=ROOT).returncode


def install(*arguments: str) -> None:
    """uv is several times faster than pip, but reads none of its settings, such as a mirror or a proxy."""
    if re.search(r"\.index-url=", output_of("pip", "config", "list")) or not install_with_uv(arguments):
        subprocess.run([PYTHON, "-m", "pip", "install", *arguments], cwd=ROOT, check=True)


def set_up(extra: str, cpu_only: bool) -> None:
    """Does nothing, and needs no network, if this extra of this pyproject.toml is already installed."""
    stamp = ENVIRONMENT / f"installed-{extra}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if not os.path.lexists(PYTHON):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if not (PYTHON.exists() and succeeds(f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})")):
        sys.exit(f"The Python of {ENVIRONMENT} is gone or too old. Remove that folder, and run this again.")
    print(f"Installing into {ENVIRONMENT}", flush=True)
    if cpu_only and not succeeds("import torch"):
        install("torch", "--index-url", CPU_INDEX)
    install("--editable", f".[{extra}]")
    subprocess.run([PYTHON, "-c", FIRST_IMPORTS], check=True)
    stamp.write_text(wanted)


def system_browser() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def set_up_browser() -> None:
    """The tests of the pages use the system's Chromium or else Playwright's own, which it downloads only once."""
    if system_browser():
        return
    print("Installing Chromium", flush=True)
    if shutil.which("apt-get") and os.geteuid() == 0:  # as in a container
        subprocess.run(["apt-get", "update", "-qq"])
        install = ["apt-get", "install", "-qq", "--no-install-recommends", "chromium"]
        subprocess.run(install, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, stdout=subprocess.DEVNULL)
    if not system_browser():
        subprocess.run([PYTHON, "-m", "playwright", "install", "chromium"], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Further arguments go to the solver or to pytest.")
    parser.add_argument("command", choices=[*COMMANDS, "install"])
    parser.add_argument("--cpu", action="store_true", help="install torch's much smaller CPU-only build")
    options, further = parser.parse_known_args()
    if sys.version_info < OLDEST_PYTHON:
        parser.error(f"the solver needs Python {'.'.join(map(str, OLDEST_PYTHON))} or newer")
    extra, arguments = COMMANDS.get(options.command, ("all", []))
    try:
        set_up(extra, options.cpu)
        if options.command == "test":
            set_up_browser()
    except subprocess.CalledProcessError:
        print("The installation failed; the messages above say why.", file=sys.stderr)
        return 1
    return subprocess.run([PYTHON, "-m", *arguments, *further], cwd=ROOT).returncode if arguments else 0


if __name__ == "__main__":
    sys.exit(main())
