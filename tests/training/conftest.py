import numpy as np
import pytest

from tests.helpers import make_task, pair_json, train_in_process, write_json


@pytest.fixture
def data(tmp_path):
    for seed, (name, rule) in enumerate({"t1": np.flipud, "other": np.transpose, "05f2a901": np.fliplr}.items()):
        pairs = make_task(name, rule, seed, demos=60)[0].demos
        write_json(tmp_path / "data" / f"{name}.json", [*map(pair_json, pairs)])
    return tmp_path / "data"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "w"


@pytest.fixture
def train(cli, data, out, tiny_weights, monkeypatch):
    """A small run of `train` in this process. Later options take the place of earlier ones."""
    train_in_process(monkeypatch)
    usual = "--data", data, "--out", out, "--weights", tiny_weights, "--devices", "cpu", "--workers", 1
    return lambda *options: cli("train", *usual, "--set", "batch_cells=128", *options)


@pytest.fixture(params=["float32", "bfloat16"])
def precision(request, monkeypatch):
    """Each that a CPU may get, in this process and its children."""
    monkeypatch.setenv("ARC_SOLVER_PRECISION", request.param)
    return request.param
