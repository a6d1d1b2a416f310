import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from solver.models.compact.model import CompactModel
from solver.models.headers import read_header
from solver.models.store import load_model, save_model
from solver.training import checkpoints
from solver.training.data import load_data
from solver.training.offline import train_offline
from solver.training.plan import TrainingPlan
from solver.workers.locks import exclusive
from tests.helpers import FIXTURES, TINY, TINY_VIT, fixture_logits, tiny_model


def last_run(path):
    return read_header(path).training[-1]


@pytest.mark.usefixtures("precision")
@pytest.mark.parametrize("config", [TINY, TINY_VIT], ids=["compact", "vit"])
def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(data, tmp_path, config):
    loaded = load_data([data], weights=[1], max_side=30, exclusions=False, task_limit=None, pair_limit=None)

    def train(name, stop_at=None):
        recipe = config.offline_recipe(on_gpu=False).changed({"batch_cells": 128, "batch": 4, "dropout": 0})
        identity = {"data_sha256": "", "start_sha256": None}
        settings = {"start_from": None, "seconds": None, "steps": 8, "seed": 0, "identity": identity}
        plan, steps = TrainingPlan(out=tmp_path / name, config=config, recipe=recipe, **settings), itertools.count()
        train_offline(plan, loaded, torch.device("cpu"), lambda: next(steps) == stop_at, loader_threads=0)
        return load_model(plan.out).state_dict()

    whole, part = train("whole"), train("broken", stop_at=3)
    assert not all(torch.equal(whole[name], part[name]) for name in whole)
    torch.testing.assert_close(train("broken"), whole, rtol=0, atol=0)
    assert [record["steps"] for record in read_header(tmp_path / "broken").training] == [8]


def test_a_checkpoint_of_format_1_goes_on_as_it_did_in_the_solver_that_wrote_it(cli, train, out, monkeypatch):
    monkeypatch.setenv("ARC_SOLVER_PRECISION", "float32")
    shutil.copy(FIXTURES / "format1.safetensors", out)
    shutil.copy(FIXTURES / "format1.safetensors.checkpoint", f"{out}.checkpoint")
    settings = vars(read_header(out).config) | last_run(out)["recipe"]
    command = "train", "--data", FIXTURES / "format1-pairs.npz", "--out", out, "--devices", "cpu", "--steps", 10
    code, said = cli(*command, "--set", *(f"{name}={value}" for name, value in settings.items()))
    assert (code, read_header(out).version) == (0, 2), said
    wanted = np.load(FIXTURES / "format1-logits.npz")["logits_at_step_10"]
    np.testing.assert_allclose(fixture_logits(load_model(out)), wanted, atol=0.01)


def test_a_run_killed_between_its_last_two_writes_gives_its_final_weights_next_time(train, out, monkeypatch):
    train("--steps", 2)
    write = checkpoints.write_tensors

    def killed(path, *content):
        if path == out:
            raise KeyboardInterrupt
        write(path, *content)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "write_tensors", killed)
        assert train("--steps", 4)[0] == 130
    final = load_model(f"{out}.checkpoint").state_dict()
    assert train("--steps", 4)[0] == 0
    torch.testing.assert_close(load_model(out).state_dict(), final, rtol=0, atol=0)
    assert last_run(f"{out}.checkpoint.previous")["steps"] == 2


def test_a_setting_changes_on_resuming_only_if_it_is_named(train, out):
    train("--steps", 2, "--set", "decay=0")
    code, said = train("--steps", 4)
    assert code == 2
    assert "decay=0.0, where this command would use decay=0.3" in said
    code, said = train("--steps", 4, "--set", "decay=0", "band=4")
    assert code == 0
    assert "From here on band=4, in place of band=0" in said
    assert last_run(out)["earlier_settings"] == [{"until_step": 2, "band": 0}]


def test_a_damaged_checkpoint_gives_way_to_the_one_before(train, out):
    for steps in (1, 2, 3):
        train("--steps", steps)
    checkpoint = Path(f"{out}.checkpoint")
    checkpoint.write_bytes(damaged := checkpoint.read_bytes()[:-9])
    code, said = train("--steps", 4)
    assert (code, last_run(out)["steps"]) == (0, 4)
    assert "Resuming after 2 steps" in said
    assert Path(f"{checkpoint}.damaged-1").read_bytes() == damaged


def test_the_embeddings_of_tasks_that_the_data_lacks_stay_as_they_are(train, out):
    for steps in (2, 4):
        train("--steps", steps, "--set", "weight_decay=0.5")
    before, after = tiny_model(), load_model(out)
    assert after.task_ids == ["other", "t1", "t0", "t2"]
    for name in after.task_tables:
        assert torch.equal(after.get_parameter(name)[2:], before.get_parameter(name)[[0, 2]])
        assert not torch.equal(after.get_parameter(name)[1], before.get_parameter(name)[1])


def test_each_stage_draws_its_own_batches_and_a_resumed_one_keeps_them(train, out, tmp_path, monkeypatch):
    seeds, sampler = [], CompactModel.sampler
    monkeypatch.setattr(CompactModel, "sampler", lambda *given: seeds.append(given[-1].seed) or sampler(*given))
    train("--steps", 1)
    for steps in (1, 2):
        train("--steps", steps, "--weights", out, "--out", tmp_path / "second")
    train("--steps", 1, "--weights", tmp_path / "second", "--out", tmp_path / "third")
    assert (len(set(seeds)), seeds[1]) == (3, seeds[2])


@pytest.mark.parametrize("suffix", ["", ".checkpoint", ".checkpoint.previous", ".svg"])
def test_no_file_of_another_kind_is_replaced(train, out, suffix):
    Path(f"{out}{suffix}").write_text("notes")
    code, said = train("--steps", 1)
    assert (code, said.count("\n")) == (2, 1)
    assert [path.read_text() for path in out.parent.glob("w*")] == ["notes"]


def test_weights_of_another_run_beside_the_checkpoint_are_not_replaced(train, out):
    train("--steps", 1)
    save_model(tiny_model(), out, [])
    code, said = train("--steps", 2)
    assert (code, read_header(out).training) == (2, [])
    assert "was not written by the run of w.checkpoint" in said


def test_a_second_run_on_one_output_is_refused(train, out):
    with exclusive(out):
        code, said = train("--steps", 1)
    assert (code, out.exists()) == (2, False)
    assert "another run is writing it" in said
