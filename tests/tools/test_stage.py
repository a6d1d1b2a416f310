import numpy as np

from solver.models.headers import read_header
from tests.helpers import make_task, task_json, train_in_process, write_json
from tools import stage


def test_a_stage_leaves_a_trunk_and_an_annealed_branch_and_scores_the_branch(tmp_path, tiny_weights, monkeypatch):
    train_in_process(monkeypatch)
    scored = []
    monkeypatch.setattr(stage.evaluate, "evaluate", scored.append)
    source = write_json(tmp_path / "tasks.json", {"a": task_json(*make_task("a", np.flipud, 0))})
    arguments = f"--weights {tiny_weights} --out {tmp_path}/out --budget 0.2s --anneal 0.2s".split()
    train = f"--train=--data {source} --workers 1 --set batch_cells=64 matrix_rate=0.001"
    assert stage.main([*arguments, train, f"--score=--tasks {source}"]) == 0
    trunk, annealed = (read_header(tmp_path / "out" / name) for name in (stage.TRUNK, stage.ANNEALED))
    recipes = [(run["recipe"]["decay"], run["recipe"]["matrix_rate"]) for run in annealed.training[-2:]]
    assert recipes == [(0, 0.001), (1, 0.001)]
    assert (trunk.training, trunk.task_ids[0]) == (annealed.training[:-1], "a")
    assert [arm.name for arm in scored[0].arms] == ["shipped", "new"]
    assert stage.ANNEALED in str(scored[0].arms[1].options["weights"])


def test_a_failed_check_ends_the_stage(tmp_path, tiny_weights, monkeypatch, capsys):
    monkeypatch.setattr(stage.gpu_check, "main", lambda arguments: 1)
    assert stage.main(f"--weights {tiny_weights} --out {tmp_path}/out --check x --budget 1s --train=x".split()) == 1
    assert "the check failed" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
