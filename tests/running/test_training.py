import signal
import subprocess

import numpy as np
import pytest
import torch

from solver.arc.corpus import load_corpus
from solver.learning.offline import OfflineRun, TrainingPlan, split_validation
from solver.models.headers import read_header
from solver.models.store import load_model
from tests.helpers import ROOT, make_task, pair_json, solver_command, write_json


@pytest.fixture
def data(tmp_path):
    for seed, (name, rule) in enumerate({"t1": np.flipud, "other": np.transpose, "05f2a901": np.fliplr}.items()):
        write_json(
            tmp_path / "data" / f"{name}.json", [*map(pair_json, make_task(name, rule, seed, demos=60)[0].demos)]
        )
    return tmp_path / "data"


def test_two_processes_learn_log_and_resume(cli, data, tiny_weights, tmp_path):
    out = tmp_path / "w.safetensors"
    command = "train", "--data", data, "--out", out, "--weights", tiny_weights, "--batch-cells", 256, "--devices", "cpu"
    code, said = cli(*command, "--workers", 2, "--steps", 100)
    assert code == 0
    assert "Left out 1 tasks (1 held-out)" in said
    assert "held-out exact match 100.0%" in said
    assert "samples/s" in said
    assert read_header(out).task_ids == ["other", "t1"]

    finished = out.read_bytes()
    assert "ask for more" in cli(*command, "--steps", 100)[1]
    assert "another seed" in cli(*command, "--steps", 200, "--seed", 1)[1]
    out.with_name("w.safetensors.checkpoint").unlink()
    assert "no checkpoint to resume" in cli(*command, "--steps", 200)[1]
    assert out.read_bytes() == finished


def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(data, tiny_weights, tmp_path):
    def train(name, stop_at=None):
        settings = {"seconds": None, "steps": 8, "seed": 0, "recipe_changes": {"batch_cells": 128}, "identity": {}}
        plan = TrainingPlan(out=tmp_path / name, start_from=tiny_weights, **settings)
        run = OfflineRun(plan, load_corpus([data]), torch.device("cpu"))
        run.train(lambda: run.learner.steps == stop_at, feeder_threads=0)
        return load_model(plan.out).state_dict()

    whole, part = train("whole"), train("broken", stop_at=3)
    assert not torch.equal(whole["film.weight"], part["film.weight"])
    torch.testing.assert_close(train("broken"), whole, rtol=0, atol=0)
    assert [record["steps"] for record in read_header(tmp_path / "broken").training] == [8]


def test_sigterm_saves_a_timed_run(data, tiny_weights, tmp_path):
    options = "--out", tmp_path / "w", "--weights", tiny_weights, "--workers", 1, "--budget", "100s"
    command = solver_command("train", "--data", data, *options)
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        logged = next(line for line in process.stderr if "samples/s" in line)
        process.send_signal(signal.SIGTERM)
        assert "The same command resumes" in process.stderr.read()
    assert process.returncode == 130
    assert read_header(tmp_path / "w.checkpoint").training[-1]["steps"] >= int(logged.split("step ")[1].split()[0])


def test_data_that_is_all_excluded_is_refused(cli, tmp_path):
    code, said = cli("train", "--data", "arc2-eval", "--out", tmp_path / "w", "--steps", 1)
    assert code == 2
    assert "no pair is left" in said


def test_validation_pairs_are_not_trained_on(data):
    pairs = load_corpus([data])
    training, validation = split_validation(pairs)
    assert len(validation) == 9
    assert sorted([*training.starts, *validation.starts]) == sorted(pairs.starts)
