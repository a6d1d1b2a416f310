"""Set up `.venv` if need be, then run the demo or the tests. It needs nothing but Python 3.11 or newer."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TESTED_TORCH = "torch==2.13.0"  # installed only where the environment has no torch yet
CPU_INDEX = "https://download.pytorch.org/whl/cpu"

# The smallest tasks of arc1-dev, by the cells in their grids.
DEMO_TASKS = ["0692e18c", "0c786b71", "3979b1a8", "4cd1b7b2", "5783df64", "59341089", "68b67ca3", "c48954c1"]
DEMO = ["solver", "--tasks", "arc1-eval", "--solutions", "arc1-eval", "--seconds-per-task", "10", "--fresh"]
DEMO += ["--only", *DEMO_TASKS]
COMMANDS = {
    "demo": ("tasks", DEMO),
    "test": ("all", ["pytest", "-n", "2", "--dist", "worksteal"]),
}  # name -> the extra it needs, the module it runs


def set_up(extra: str, cpu_only: bool) -> None:
    """Does nothing, and needs no network, if this extra of this pyproject.toml is already installed."""
    stamp = ENVIRONMENT / f"installed-{extra}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    install = [str(PYTHON), "-m", "pip", "install"]
    if subprocess.run([PYTHON, "-c", "import torch"], capture_output=True).returncode:
        subprocess.run([*install, TESTED_TORCH, *(["--index-url", CPU_INDEX] if cpu_only else [])], check=True)
    subprocess.run([*install, "--editable", f".[{extra}]"], cwd=ROOT, check=True)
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
    if sys.version_info < (3, 11):  # noqa: UP036
        parser.error("the solver needs Python 3.11 or newer")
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
