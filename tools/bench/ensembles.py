"""What `merge`, `--candidates` and `--add` cost the parent process, with made-up votes in place of any solving."""

import io
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from solver import SolverError, Task, TaskResult, cli, load_tasks
from solver.arc.tasks import COLOURS
from solver.methods.ensemble import combine
from solver.methods.interface import Findings, Work
from solver.methods.likelihood import Averager
from solver.methods.voting import NETWORK, credited, vote

CANDIDATES = 30  # of each test input
SOLVE = "--steps 9 --methods network --out"
COMMANDS = {
    "solve": f"{SOLVE} a.json",
    "solve with --candidates": f"{SOLVE} b.json --seed 1 --candidates theirs.json",
    "merge": "merge a.json b.json theirs.json",
    "--candidates afterwards": f"{SOLVE} a.json --candidates theirs.json",
    "--add": f"{SOLVE} b.json --add",
}


def ensembles(device: str, counts: Sequence[int] = (10, 4000)) -> dict[str, Any]:
    """CPU seconds by the number of tasks, without the start of Python."""
    by_count = {f"{count} tasks": _cpu_seconds(count) for count in counts}
    return {"rows": [{"command": name} | {key: own[name] for key, own in by_count.items()} for name in COMMANDS]}


def _cpu_seconds(count: int) -> dict[str, float]:
    real, rng, seconds = load_tasks("arc1-train"), np.random.default_rng(0), {}
    content = {str(number): _recoloured(real[number % len(real)], rng) for number in range(count)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("tasks.json").write_text(json.dumps(content))
        results = {task.id: _made_up(task, rng) for task in load_tasks("tasks.json")}
        theirs = {key: [{"attempt_1": test["attempt_2"]} for test in one.attempts] for key, one in results.items()}
        Path("theirs.json").write_text(json.dumps(theirs))

        def arrivals(request: object, tasks: Sequence[Task], *_: object) -> Iterator[list[tuple[str, TaskResult]]]:
            return ([(task.id, results[task.id])] for task in tasks)

        for name, command in COMMANDS.items():
            start, said = time.process_time(), io.StringIO()
            with mock.patch("solver.solving.run._arrivals", arrivals), redirect_stdout(said), redirect_stderr(said):
                if cli.main([*command.split(), "--tasks", "tasks.json"]):
                    raise SolverError(f"{name} failed: {said.getvalue()}")
            seconds[name] = time.process_time() - start
    return seconds


def _recoloured(task: Task, rng: np.random.Generator) -> dict[str, Any]:
    colours = rng.permutation(COLOURS)
    demos = [{"input": colours[given].tolist(), "output": colours[wanted].tolist()} for given, wanted in task.demos]
    return {"train": demos, "test": [{"input": colours[grid].tolist()} for grid in task.test_inputs]}


def _made_up(task: Task, rng: np.random.Generator) -> TaskResult:
    candidates, likelihoods = [], []
    for grid in task.test_inputs:
        grids = np.where(rng.random((CANDIDATES, *grid.shape)) < 0.1, rng.integers(COLOURS, dtype=np.uint8), grid)
        candidates.append(credited(vote(list(grids), rng.random(CANDIDATES).tolist()), NETWORK, 40))
        (averager := Averager()).add(np.log(rng.random((*grid.shape, COLOURS))), 40)
        likelihoods.append(averager.likelihood())
    return TaskResult.of(combine(task, [Findings(candidates, Work(9, 40), likelihoods)]))
