import json

import pytest
import safetensors.torch
import torch

from solver import InputError, SolverError
from solver.arc.files import read_json
from solver.learning.exclusions import EXCLUSIONS
from solver.models.headers import read_header, shipped_weights
from solver.models.store import load_model, save_model
from tests.helpers import ROOT, TINY, tiny_model


def test_a_saved_model_comes_back_whole(tiny_weights):
    model = load_model(tiny_weights)
    assert (model.config, model.task_ids) == (TINY, ["t0", "t1", "t2"])
    torch.testing.assert_close(model.state_dict(), tiny_model().state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "pt"}, "not one that this solver wrote"),
        ({"format_version": "3"}, "format version 3"),
        ({"family": "other"}, "'other' model"),
        ({"config": "{"}, "damaged"),
        ({"config": '{"width": 64}'}, "does not match"),
        ({"config": json.dumps({"blocks": "f" * 256, "width": 4096, "far_width": 4096, "hidden": 4096})}, "not match"),
        ({"config": json.dumps({"blocks": "f" * 257})}, "the limit is 256"),
        ({"task_ids": '["t0"]'}, r"task_vectors is \[3, 32\], not \[1, 32\]"),
        ({"task_ids": "3"}, "damaged"),
        ({"training": "[3]"}, "damaged"),
        ({"inputs": "{}"}, "damaged"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(tiny_weights, tmp_path, change, message):
    path = tmp_path / "w.safetensors"
    safetensors.torch.save_file(tiny_model().state_dict(), path, read_header(tiny_weights).metadata() | change)
    with pytest.raises(InputError, match=f"w.safetensors.*{message}"):
        load_model(path)


def test_a_truncated_file_is_refused(tiny_weights, tmp_path):
    (tmp_path / "cut").write_bytes(tiny_weights.read_bytes()[:-100])
    with pytest.raises(InputError, match="not a whole safetensors file"):
        read_header(tmp_path / "cut")


def test_diverged_weights_replace_nothing(tmp_path):
    model = tiny_model()
    model.film.bias.data[0] = torch.nan
    with pytest.raises(SolverError, match="non-finite"):
        save_model(model, tmp_path / "w", [])
    assert not list(tmp_path.iterdir())


def test_the_committed_weights_are_small_and_saw_no_measured_task():
    paths = list((ROOT / "weights").glob("*.safetensors"))
    assert shipped_weights() in paths
    measured = " ".join(read_json(EXCLUSIONS)["tasks"].values()).split()
    for path in paths:
        header = read_header(path)
        assert path.stat().st_size < 16 << 20
        assert header.training
        assert all(record["exclusions"] for record in header.training)
        assert not set(header.task_ids) & set(measured)
