"""The cells of docs/ensembles.md, in a mock of Kaggle's folders."""

import re
import shutil

import numpy as np

import solver
from solver.models.store import save_model
from tests.helpers import ROOT, TINY_VIT, make_task, task_json, tiny_model, write_json
from tests.test_kaggle import build


def test_the_guide_adds_this_solver_to_a_notebook_and_merges(tmp_path, monkeypatch):
    save_model(tiny_model(config=TINY_VIT), tmp_path / "vit", [])
    assert build(tmp_path / "built", "--weights", tmp_path / "vit").returncode == 0
    shutil.copytree(tmp_path / "built" / "dataset", tmp_path / "input" / "datasets" / "files")
    task, answer = make_task("t", np.flipud, 0)
    write_json(tmp_path / "input" / "competition" / "arc-agi_test_challenges.json", {"t": task_json(task)})
    yours = write_json(tmp_path / "working" / "submission.json", {"t": [{"attempt_1": answer.tolist()}]})

    cells = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "ensembles.md").read_text(), re.DOTALL)[:2]
    briefly = '"--steps", "1", "--methods", "network", "--set", "dropout=0", "variants=1", "views=2"'
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    exec("".join(cells).replace("/kaggle", tmp_path.as_posix()).replace('"--budget", budget', briefly), names := {})

    [ours] = solver.read_submission(tmp_path / "working" / "arc-solver.json")["t"]
    [merged] = solver.read_submission(yours)["t"]
    assert (names["ours"].returncode, merged) == (0, {"attempt_1": answer.tolist(), "attempt_2": ours["attempt_1"]})
