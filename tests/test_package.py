import ast
import json
import os
import subprocess
import sys
import zipfile

import numpy as np

from tests.helpers import ROOT, make_task, shared_file, task_json, write_json
from tools.start import DEMO_TASKS

LAYERS = ["arc", "grids", "models", "learning", "running"]  # none imports `reports`
# Loaded by every Python process of the run, workers included.
GUARD = """
import sys

sys.modules["arckit"] = sys.modules["huggingface_hub"] = sys.modules["matplotlib"] = None

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.getaddrinfo"):
        raise RuntimeError(f"{event} {arguments}")

sys.addaudithook(refuse_network)
"""


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_point_down_and_need_only_what_kaggle_has():
    allowed = {"solver", "filelock", "numpy", "tqdm", "safetensors", "numba", "torch", *sys.stdlib_module_names}
    # The first only when asked for, as the wheel's test shows; the second is part of numba.
    optional = {"importing.py": {"huggingface_hub"}, "sparse.py": {"llvmlite"}}
    too_heavy = {"arc": {"numba", "torch"}, "grids": {"torch"}}
    for index, layer in enumerate(LAYERS):
        for path in (ROOT / "solver" / layer).rglob("*.py"):
            for top, *rest in imports_of(path):
                assert top in allowed - too_heavy.get(layer, set()) | optional.get(path.name, set()), path
                assert top != "solver" or rest[0] in LAYERS[: index + 1], path


def test_the_wheel_solves_outside_the_checkout_with_no_network_and_no_arckit(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "site" / "sitecustomize.py").write_text(GUARD)
    assert (tmp_path / "site" / "solver" / "learning" / "exclusions.json").exists()
    assert (tmp_path / "site" / "solver" / "reports" / "templates" / "report.js").exists()
    task, answer = make_task("a", np.fliplr, 0)
    write_json(tmp_path / "a.json", task_json(task))
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-m", "solver", "--tasks", "a.json", "--steps", "40"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert json.loads((tmp_path / "submission.json").read_text())["a"][0]["attempt_1"] == answer.tolist()


def test_the_demo_uses_only_tasks_that_may_be_looked_at():
    assert set(DEMO_TASKS) <= set((ROOT / "docs" / "arc1-dev.txt").read_text().split())


def test_the_listed_dev_tasks_are_the_agreed_ones():
    agreed = json.loads(shared_file("data/tasks/arc1-dev_challenges.json").read_text())
    assert (ROOT / "docs" / "arc1-dev.txt").read_text().split() == sorted(agreed)
