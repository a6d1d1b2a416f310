import pytest
import torch

from solver.models.headers import read_header
from solver.models.store import load_model, save_model
from tests.helpers import TINY_VIT, tiny_model, tuner_of, write_json
from tools import export


def run(*arguments):
    return export.main([str(argument) for argument in arguments])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_file_in_16_bits_loads_as_float32(tiny_weights, tmp_path, dtype):
    assert run(tiny_weights, "--out", tmp_path / "w", "--dtype", dtype) == 0
    rounded = {name: value.to(getattr(torch, dtype)).float() for name, value in tiny_model().state_dict().items()}
    torch.testing.assert_close(load_model(tmp_path / "w").state_dict(), rounded, rtol=0, atol=0)
    assert (tmp_path / "w").stat().st_size < 0.55 * tiny_weights.stat().st_size


@pytest.mark.parametrize("kept", [[], ["t1"]])
def test_new_tasks_start_exactly_as_before_whichever_embeddings_are_kept(tiny_weights, tmp_path, kept):
    task = {"train": [{"input": [[1]], "output": [[1]]}], "test": [{"input": [[1]]}]}
    sources = [write_json(tmp_path / f"{name}.json", task) for name in kept]
    assert run(tiny_weights, "--out", tmp_path / "w", "--keep", *sources) == 0
    assert run(tmp_path / "w", "--out", tmp_path / "again") == 0
    assert read_header(tmp_path / "again").task_ids == kept
    before, after = (tuner_of(load_model(path)).begin(["new"], 0).model for path in (tiny_weights, tmp_path / "again"))
    for name in before.task_tables:
        assert torch.equal(before.get_parameter(name), after.get_parameter(name))


def test_files_are_averaged_and_their_embeddings_matched_by_task(tmp_path):
    first, last = tiny_model(["a", "b"]), tiny_model(["c", "b", "a"])
    save_model(first, tmp_path / "first", [{"exclusions": False}])
    save_model(last, tmp_path / "last", [{"exclusions": True}])
    assert run(tmp_path / "first", tmp_path / "last", "--out", tmp_path / "w", "--dtype", "float32") == 0
    mean, (a, b), rows = load_model(tmp_path / "w"), first.task_roles, last.task_roles
    torch.testing.assert_close(mean.film.weight, (first.film.weight + last.film.weight) / 2)
    torch.testing.assert_close(mean.task_roles, torch.stack([rows[0], (rows[1] + b) / 2, (rows[2] + a) / 2]))
    [record] = read_header(tmp_path / "w").training
    assert ([one["file"] for one in record["averaged"]], record["exclusions"]) == (["first", "last"], False)


def test_unlike_models_and_outputs_of_another_kind_are_refused(tiny_weights, tmp_path):
    save_model(tiny_model(config=TINY_VIT), tmp_path / "vit", [])
    (tmp_path / "notes").write_text("mine")
    assert run(tmp_path / "vit", tiny_weights, "--out", tmp_path / "w") == 2
    assert run(tiny_weights, "--out", tmp_path / "notes") == 2
    assert (tmp_path / "notes").read_text() == "mine"
