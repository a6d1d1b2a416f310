import ast
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import numpy as np

import solver
from tests.helpers import ROOT, make_task, shared_file, task_json, write_json
from tools.start import DEMO_TASKS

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


def test_solving_and_training_need_only_what_kaggle_has():
    allowed = {"solver", "filelock", "numpy", "tqdm", "safetensors", "numba", "llvmlite", "torch"}
    optional = {"importing.py": {"huggingface_hub"}}  # only when asked for, as the wheel's test shows
    for path in set((ROOT / "solver").rglob("*.py")) - set((ROOT / "solver" / "reports").rglob("*.py")):
        needed = {top for top, *_ in imports_of(path)} - sys.stdlib_module_names
        assert needed <= allowed | optional.get(path.name, set()), path


def test_packages_have_the_version_the_command_and_only_the_shipped_weights(tmp_path):
    (tmp_path / "solver").mkdir()
    (tmp_path / "weights").mkdir()
    for name in ("pyproject.toml", "LICENSE", "README.md", "solver/__init__.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in ("README.md", "compact.safetensors", "trunk.safetensors"):
        (tmp_path / "weights" / name).touch()
    subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=tmp_path, check=True)
    stem = f"arc_ttt_solver-{solver.__version__}"
    with zipfile.ZipFile(tmp_path / "dist" / f"{stem}-py3-none-any.whl") as wheel:
        assert b"arc-solver = solver.__main__:main" in wheel.read(f"{stem}.dist-info/entry_points.txt")
        names = wheel.namelist()
    with tarfile.open(tmp_path / "dist" / f"{stem}.tar.gz") as sdist:
        names += sdist.getnames()
    weights = [name for name in names if name.endswith(".safetensors")]
    assert weights == ["solver/weights/compact.safetensors", f"{stem}/weights/compact.safetensors"]


def test_the_wheel_solves_outside_the_checkout_with_no_network_and_no_arckit(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "site" / "sitecustomize.py").write_text(GUARD)
    assert (tmp_path / "site" / "solver" / "learning" / "exclusions.json").exists()
    assert (tmp_path / "site" / "solver" / "reports" / "templates" / "report.js").exists()
    task, answer = make_task("a", np.fliplr, 0)
    write_json(tmp_path / "a.json", task_json(task))
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_OPT": "0"}  # it compiles every kernel anew
    command = [sys.executable, "-m", "solver", "--tasks", "a.json", "--steps", "2"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert json.loads((tmp_path / "submission.json").read_text())["a"][0]["attempt_1"] == answer.tolist()


def test_the_demo_uses_only_tasks_that_may_be_looked_at():
    assert set(DEMO_TASKS) <= set((ROOT / "docs" / "arc1-dev.txt").read_text().split())


def test_the_listed_dev_tasks_are_the_agreed_ones():
    agreed = json.loads(shared_file("data/tasks/arc1-dev_challenges.json").read_text())
    assert (ROOT / "docs" / "arc1-dev.txt").read_text().split() == sorted(agreed)
