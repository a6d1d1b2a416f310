"""What the notebooks run. `build.py` packs this file with the solver, and fills in their `settings`."""

import logging
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import solver
from solver import cli
from solver.arc.files import read_json
from solver.arc.submission import best_attempts, write_submission
from solver.methods.network.config import NetworkConfig
from solver.models.headers import read_header
from solver.solving.effort import parse_duration

type Find = Callable[[str, str], Path]  # a file's name, and the folder to prefer -> where it is mounted

TEST_FILE = "arc-agi_test_challenges.json"
TRAINING_FILES = "arc-agi_training_challenges.json", "arc-agi_training_solutions.json"
TRAINED_FILE = "trained.safetensors"
SCORED_ATTEMPTS = 3

log = logging.getLogger("solver")


def solve(settings: dict[str, Any], find: Find, working: Path, launched: float) -> None:
    logging.basicConfig(format="%(message)s", stream=sys.stdout)
    log.setLevel(logging.INFO)
    log.info("ARC solver %s", solver.__version__)
    tasks = solver.load_tasks(find(TEST_FILE, settings["competition"]), keep_bad=True)
    out = working / "submission.json"
    options = {
        "weights": [find(name, settings["dataset"]) for name in settings["weights"]],
        **{name: settings[name] for name in ("methods", "runs", "devices", "workers")},
        "settings": settings["set"],
        "out": out,
        "progress": False,
        "launched": launched,
    }
    if os.environ.get("KAGGLE_IS_COMPETITION_RERUN"):
        _scored_run(tasks, settings["budget"], options)
        return

    log.info("This is a commit run: a few tasks, briefly. The scored run gives all of them %s.", settings["budget"])
    smoke = settings["commit_run"]
    run = solver.solve(tasks[: smoke["tasks"]], seconds_per_task=smoke["seconds_per_task"], **options)
    tests = {task.id: task.tests if isinstance(task, solver.BadTask) else len(task.test_inputs) for task in tasks}
    fillers = {task_id: [best_attempts([])] * count for task_id, count in tests.items()}
    write_submission(fillers | read_json(out), out)
    print(run.summary())
    verb, done = ("trained", run.trained) if NetworkConfig.name in settings["methods"] else ("searched", run.answered)
    if not done:
        raise solver.SolverError(f"no task was {verb}, so do not submit this: {run.why_none_trained()}")


def _scored_run(tasks: list[solver.Task | solver.BadTask], budget: str, options: dict[str, Any]) -> None:
    """A notebook that raises gets no score, so an error is followed by a resumed run, and at worst by what is saved."""
    for _ in range(SCORED_ATTEMPTS):
        try:
            print(solver.solve(tasks, budget=budget, **options).summary())
            return
        except Exception:
            log.exception("The run ended with an error.")
    if not options["out"].exists():
        raise solver.SolverError("no submission could be written; the errors are above")


def train(settings: dict[str, Any], find: Find, working: Path, launched: float) -> None:
    """Trains for the budget, on top of the checkpoint of an earlier run if one is mounted."""
    out, checkpoint, so_far = working / TRAINED_FILE, working / f"{TRAINED_FILE}.checkpoint", 0.0
    if not checkpoint.exists():
        try:
            shutil.copyfile(find(checkpoint.name, settings["dataset"]), checkpoint)
        except FileNotFoundError:
            print(f"No {checkpoint.name} is mounted, so this is a new run.")
    if checkpoint.exists():
        so_far = read_header(checkpoint).training[-1]["seconds"]
    data = [find(name, settings["competition"]) for name in TRAINING_FILES]
    data += [find(name, settings["dataset"]) for name in settings["data"]]
    start = [f"--weights={find(name, settings['dataset'])}" for name in settings["weights"]]
    changes = [f"--set={name}={value}" for name, value in settings["set"].items()]
    length = f"--budget={so_far + parse_duration(settings['budget']):f}s"
    arguments = ["train", "--data", *map(str, data), f"--out={out}", length, *(start or ["--model", settings["model"]])]
    machine = [f"--{name}={settings[name]}" for name in ("devices", "workers") if settings[name]]
    if code := cli.main([*arguments, *changes, *machine]):
        raise solver.SolverError(f"training ended with exit code {code}; the message is above")
