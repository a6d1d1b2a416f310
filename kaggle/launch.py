"""What the notebooks run. `build.py` packs this file with the solver, and fills in their `settings`."""

import logging
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import solver
from solver import cli
from solver.arc.files import read_json
from solver.arc.scoring import solutions_for
from solver.arc.submission import Submission, best_attempts, write_submission
from solver.arc.tasks import Solutions
from solver.methods.network.config import NetworkConfig
from solver.models.headers import read_header
from solver.solving.dry_run import dry_run
from solver.solving.effort import parse_duration
from solver.solving.members import read_members
from solver.solving.request import make_request
from solver.workers.devices import allotted_cores, gpu_names, worker_devices

type Find = Callable[[str, str], Path]  # a file's name, and the folder to prefer -> where it is mounted

TEST_FILE = "arc-agi_test_challenges.json"
TRAINING_FILES = "arc-agi_training_challenges.json", "arc-agi_training_solutions.json"
TRAINED_FILE = "trained.safetensors"
SCORED_ATTEMPTS = 3
LEAST_SCORE = 0.1  # of each method in a commit run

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
    }
    if os.environ.get("KAGGLE_IS_COMPETITION_RERUN"):
        candidates = []
        for name in settings["candidates"]:
            try:
                candidates.append(_candidate(name, tasks, find, working))
            except Exception:
                log.exception("Going on without %s.", name)
        _scored_run(tasks, settings["budget"], options | {"out": out, "launched": launched, "candidates": candidates})
        return

    log.info("This is a commit run: a few tasks, briefly. The scored run gives all of them %s.", settings["budget"])
    for name in settings["candidates"]:
        print(f"{name} has {len(_candidate(name, tasks, find, working))} tasks. It joins the scored run's vote.")
    gpus, (count, steps) = _check_gpus(settings), (settings["commit_run"][name] for name in ("tasks", "steps"))
    public, solutions = _public_tasks(find, settings["competition"], count)
    for method in settings["methods"]:
        _check_method(method, public, solutions, steps, gpus, options)
    print(solver.solve(tasks[:2], steps=min(steps, 10), out=out, progress=False, **options).summary())
    tests = {task.id: task.tests if isinstance(task, solver.BadTask) else len(task.test_inputs) for task in tasks}
    fillers = {task_id: [best_attempts([])] * count for task_id, count in tests.items()}
    write_submission(fillers | read_json(out), out)
    plan = dry_run(make_request(tasks, budget=settings["budget"], **options), time.monotonic())
    print(f"The plan for the scored run, if its tasks are like these:\n{plan}")


def _candidate(name: str, tasks: list[solver.Task | solver.BadTask], find: Find, working: Path) -> Submission:
    """Read at once, for it may be the very submission.json that this run replaces."""
    [member] = read_members(working / name if (working / name).exists() else find(name, ""), tasks)
    return member.submission


def _check_gpus(settings: dict[str, Any]) -> set[str]:
    """Those that the run is to use. Kaggle may silently give another machine than the one asked for."""
    names = gpu_names()
    print(f"This machine has {allotted_cores()} cores, and these GPUs: {', '.join(names) or 'none'}.")
    if NetworkConfig.name not in settings["methods"] or settings["devices"].strip() == "cpu":
        return set()
    if not names or any(settings["gpu"] not in name.split() for name in names):
        raise solver.SolverError(
            f"the {settings['gpu']} GPUs that were asked for are missing, so do not submit this; choose them in the "
            "notebook's settings, or build it with another --machine or with --devices cpu"
        )
    return set(worker_devices(settings["devices"], settings["workers"]))


def _public_tasks(find: Find, competition: str, count: int) -> tuple[list[solver.Task], Solutions]:
    """The smallest of the competition's training tasks."""
    challenges, answers = (find(name, competition) for name in TRAINING_FILES)
    tasks = sorted(solver.load_tasks(challenges), key=lambda task: sum(grid.size for grid in task.grids()))[:count]
    return tasks, solutions_for(tasks, solver.load_solutions(answers), answers.name)


def _check_method(
    method: str, tasks: list[solver.Task], solutions: Solutions, steps: int, gpus: set[str], options: dict[str, Any]
) -> None:
    """Alone, so that the other cannot hide its failure. A model whose recipe has a length runs that on a GPU."""
    trains = method == NetworkConfig.name
    own = options | {"methods": method} if trains else {"methods": method}
    whole_recipe = trains and gpus and make_request(tasks, **own).effort.recipes_on
    run = solver.solve(tasks, steps=None if whole_recipe else steps, progress=False, **own)
    score = solver.score(run.submission, solutions)
    print(f"{run.summary()}\nThe {method} alone, on small public tasks that it may have been built on: {score}")
    if trains and (lost := gpus - set(run.devices)):
        raise solver.SolverError(f"{', '.join(sorted(lost))} cannot be used, so do not submit this; see above for why")
    if score.score < LEAST_SCORE:
        raise solver.SolverError(f"the {method} scores next to nothing on easy tasks, so do not submit this")


def _scored_run(tasks: list[solver.Task | solver.BadTask], budget: str, options: dict[str, Any]) -> None:
    """A notebook that raises gets no score, so an error is followed by a resumed run, and at worst by what is saved."""
    for _ in range(SCORED_ATTEMPTS):
        try:
            print(solver.solve(tasks, budget=budget, progress=False, **options).summary())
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
