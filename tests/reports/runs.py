"""A made-up run, and ways to read a page."""

import json
import re
from types import SimpleNamespace

import numpy as np

from solver import Run, Status, TaskResult
from solver.arc.submission import Candidate, Origin, write_submission
from solver.solving import record
from tests.helpers import make_task, task_json, write_json

MARKUP = '</script><img src=x onerror=alert(1)> "{{7*7}}" & #%?a=b+$\\frac$'
OUTCOMES = {
    "one": "solved",
    "two": "solved",
    "third": "outvoted",
    "near": "nearly right",
    MARKUP: "far off",
    "small": "wrong size",
    "none": "unanswered",
}
NETWORK = Origin("network", 0.5)
ORIGINS = {  # by task and place; the rest are the network's
    ("one", 1): (Origin("search", 0.9, ("flip the grid upside down", MARKUP), True, 12), NETWORK),
    ("one", 2): (Origin("search", 0.1, (), False, 25),),
}


def make_run(folder):
    """A run with each outcome, on disk with its record."""
    tasks, solutions, results = [], {}, {}
    for seed, task_id in enumerate(OUTCOMES):
        task, right = make_task(task_id, np.flipud, seed)
        far, near = right + 1, right + 3 * np.eye(1, 16, 5, dtype=np.uint8).reshape(4, 4)
        votes = {"one": [right, far], "two": [far, right], "third": [far, near, right], "near": [far, near]}
        grids = (votes | {MARKUP: [far], "small": [right[:2]], "none": []})[task_id]
        candidates = [
            [
                Candidate(grid, 0.5 / place, ORIGINS.get((task_id, place), (NETWORK,)))
                for place, grid in enumerate(grids, 1)
            ]
        ]
        results[task_id] = TaskResult(Status.TRAINED, candidates, 10, 8, 2.0 + seed, 1.0)
        tasks.append(task)
        solutions[task_id] = [right]
    run, out = Run(results), folder / "<b>run.json"
    write_submission(run.submission, out)
    lines = [record.encode(record.Entry(task.id, task.digest(), "key", results[task.id])) for task in tasks]
    record.append(record.record_path(out), lines, 0)
    source = write_json(folder / "tasks.json", {task.id: task_json(task, solutions[task.id][0]) for task in tasks})
    command = "report", out, "--tasks", source, "--out", folder / "report.html"
    return SimpleNamespace(**locals(), page=command[-1], scored=(*command, "--solutions", source))


def page_data(html):
    return json.loads(re.search('id="data">(.*?)</script>', html)[1])


def fragment(page):
    return "#" + page.url.partition("#")[2]


def pixels(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")
