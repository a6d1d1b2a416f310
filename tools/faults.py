"""Inject seeded faults into many short runs, and check that each ends on time, loses nothing and leaves no process.

Linux only. It runs the real command line and workers; all that differs is a shorter patience with silent workers.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import solver
from solver import cli
from solver.arc.submission import best_attempts
from solver.methods.interface import Watcher
from solver.methods.network.config import NetworkConfig
from solver.methods.search import SearchConfig
from solver.solving import pool, record
from solver.solving.request import METHODS

KINDS = ("kill", "hang", "freeze", "memory", "nan")
STOPS = (None, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)  # what each run's parent gets, in turn
FOLDER = "SOLVER_FAULTS"  # the variable that names a folder of files TASK.NUMBER.KIND.BEAT, each a fault to come
PATIENCE_SECONDS = 3.0
STOP_SECONDS = 2.0  # for a signalled run to end, and for the processes of an ended one to go


def serve(pipe: Connection, *arguments: Any) -> None:
    """A worker that suffers the faults which the folder lists for its tasks."""
    from solver.solving import worker

    attempt = worker.attempt

    def unlucky(methods: Any, seed: int, order: Any, watcher: Watcher) -> Any:
        due = min(Path(os.environ[FOLDER]).glob(f"{order.tasks[0].id}.*"), default=None)
        return attempt(methods, seed, order, _Striker(watcher, due) if due else watcher)

    with mock.patch.object(worker, "attempt", unlucky):
        worker.serve(pipe, *arguments)


class _Striker(Watcher):
    """Strikes at one beat of training or, if the fault's number is odd, of any search that comes first."""

    def __init__(self, heartbeat: Watcher, due: Path) -> None:
        self._heartbeat, self._due = heartbeat, due
        self._beats: Iterator[int] | None = None
        self._model: Any = None

    def turn_of(self, method: str) -> None:
        self._heartbeat.turn_of(method)
        if method == SearchConfig.name and int(self._due.suffixes[-3][1:]) % 2:
            self._beats = count()

    def began(self, run: Any) -> None:
        self._beats, self._model = self._beats or count(), run.trainer.model

    def beat(self) -> None:
        self._heartbeat.beat()
        if not self._beats or next(self._beats) != int(self._due.suffix[1:]):
            return
        kind = self._due.rename(self._due.with_name(f"fired.{self._due.name}")).suffixes[-2][1:]
        if kind in ("kill", "freeze"):
            signal.raise_signal(signal.SIGKILL if kind == "kill" else signal.SIGSTOP)
        elif kind == "hang":
            time.sleep(10**6)
        elif self._model is None:
            raise MemoryError if kind == "memory" else FloatingPointError
        elif kind == "memory":
            next(self._model.parameters()).new_empty(2**55)
        else:
            next(self._model.parameters()).data.fill_(np.nan)


def start_solver(arguments: Sequence[object], folder: Path) -> subprocess.Popen[bytes]:
    """In a session of its own, with the faults in `folder`, and its messages in `folder`/log."""
    command = [sys.executable, "-m", "tools.faults", "--as-solver", *map(str, arguments)]
    with (folder / "log").open("ab") as log:
        environment, root = os.environ | {FOLDER: str(folder)}, Path(__file__).parents[1]
        return subprocess.Popen(command, cwd=root, env=environment, stdout=log, stderr=log, start_new_session=True)


def survivors(session: int, seconds: float = STOP_SECONDS) -> list[int]:
    """The processes of a session that are still there after so long. Zombies are not."""
    deadline = time.monotonic() + seconds
    while True:
        alive = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, _, own_session = path.read_text().rpartition(")")[2].split()[:4]
                alive += [int(path.parent.name)] * (int(own_session) == session and state != "Z")
        if not alive or time.monotonic() > deadline:
            return alive
        time.sleep(0.05)


class Trial:
    """One command, run until it ends by itself. The submission is read all the while."""

    def __init__(self, folder: Path, tasks: Sequence[solver.Task], budget: float, methods: Sequence[str]) -> None:
        self.folder, self.out, self.ids = folder, folder / "submission.json", [task.id for task in tasks]
        self._budget, self._methods = budget, methods
        self._answered: set[str] = set()

    def run(self, stop: signal.Signals | None = None, stop_at: float = 0.0) -> Iterator[str]:
        """Yields each broken promise."""
        start, limit = time.monotonic(), self._budget
        options = "--only", *self.ids, "--out", self.out, "--budget", f"{self._budget}s", "--methods", *self._methods
        process = start_solver(["--tasks", "arc1-train", *options], self.folder)
        while process.poll() is None and (elapsed := time.monotonic() - start) < limit:
            if stop and elapsed > stop_at and limit == self._budget:
                process.send_signal(stop)
                limit = elapsed + STOP_SECONDS
            yield from self._look()
            time.sleep(0.05)
        if process.poll() is None:
            yield f"still running after {limit:.1f} s"
            process.kill()
        elif not stop and process.returncode:
            yield f"exit code {process.returncode}"
        yield from self._look()
        if left := survivors(process.pid):
            yield f"left processes {left}"
        if stop != signal.SIGKILL:  # after which the rerun must bring back what only the record has
            submission = json.loads(self.out.read_bytes())
            for task_id, result in {entry.task_id: entry.result for entry in self.entries() if entry.submitted}.items():
                if result.answered and all(result.candidates) and submission[task_id] != result.attempts:
                    yield f"the recorded answer to {task_id} is not in the submission"

    def entries(self) -> list[record.Entry]:
        return list(record.read_record(record.record_path(self.out)))

    def _look(self) -> Iterator[str]:
        if not self.out.exists():
            return
        submission = solver.read_submission(self.out)
        answered = {task_id for task_id, tests in submission.items() if tests[0] != best_attempts([])}
        if sorted(submission) != sorted(self.ids):
            yield "an incomplete submission"
        if lost := self._answered - answered:
            yield f"lost the answers to {lost}"
        self._answered = answered


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help="to strike workers with (default: %(default)s)")
    parser.add_argument("--budget", type=float, default=40, help="seconds of each run (default: %(default)s)")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS, help="default: both")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, pool_of_tasks = np.random.default_rng(options.seed), solver.load_tasks("arc1-train")
    fired: Counter[str] = Counter()
    broken = trials = 0
    while fired.total() < options.faults:
        with tempfile.TemporaryDirectory() as name:
            tasks = [pool_of_tasks[index] for index in rng.choice(len(pool_of_tasks), 12, replace=False)]
            trial = Trial(Path(name), tasks, options.budget, options.methods)
            for number in range(10) if NetworkConfig.name in options.methods else range(1, 20, 2):
                (trial.folder / f"{rng.choice(trial.ids)}.{number}.{rng.choice(KINDS)}.{rng.integers(3)}").touch()
            stop = STOPS[trials % len(STOPS)]
            found = [*(trial.run(stop, rng.uniform(0.2, 0.6) * options.budget) if stop else []), *trial.run()]
            struck = [path.suffixes[-2][1:] for path in trial.folder.glob("fired.*")]
            answered = {entry.task_id for entry in trial.entries() if entry.result.answered}
        fired.update(struck)
        broken, trials = broken + len(found), trials + 1
        stopped = f", {stop.name} and a rerun" if stop else ""
        print(f"{len(struck)} faults{stopped}: {len(answered)} of 12 answered; {'; '.join(found) or 'ok'}", flush=True)
    print(f"{fired.total()} faults in {trials} trials {dict(sorted(fired.items()))}: {broken} broken promises.")
    return int(broken > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as-solver"]:
        pool.WORKER, pool.PATIENCE_SECONDS = "tools.faults:serve", PATIENCE_SECONDS
        signal.signal(signal.SIGINT, signal.default_int_handler)  # which a shell's background jobs lack
        sys.exit(cli.main(sys.argv[2:], solver.LAUNCHED))
    sys.exit(main())
