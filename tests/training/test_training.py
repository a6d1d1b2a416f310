import signal
import subprocess

import numpy as np
import pytest
import torch

from solver.learning.backward import Backward
from solver.models.headers import read_header
from solver.models.interface import Stream
from solver.models.store import load_model, save_model
from tests.helpers import (
    ROOT,
    TINY,
    TINY_VIT,
    dataset_of,
    each_family,
    make_task,
    pair_json,
    run_torchrun,
    solver_command,
    tiny_model,
    train_in_process,
    write_json,
)


def test_two_processes_learn_log_and_resume(cli, data, tiny_weights, tmp_path, monkeypatch):
    out = tmp_path / "w.safetensors"
    command = "train", "--data", data, "--out", out, "--weights", tiny_weights, "--devices", "cpu"
    command += "--set", "batch_cells=256"
    code, said = cli(*command, "--workers", 2, "--steps", 100)
    assert code == 0
    assert "Left out 1 tasks (1 held-out)" in said
    assert "held-out exact match 100.0%" in said
    assert "samples/s" in said
    assert read_header(out).task_ids == ["other", "t1", "t0", "t2"]

    train_in_process(monkeypatch)
    finished = out.read_bytes()
    assert "ask for more" in cli(*command, "--steps", 100)[1]
    assert "another seed" in cli(*command, "--steps", 200, "--seed", 1)[1]
    out.with_name("w.safetensors.checkpoint").unlink()
    assert "no checkpoint to resume" in cli(*command, "--steps", 200)[1]
    assert out.read_bytes() == finished


@pytest.mark.parametrize(
    ("config", "precision", "settings", "alone"),
    [
        (TINY, "bfloat16", ["batch_cells=128"], ["passes=2"]),
        # An epoch of 114 pairs ends on a batch of 1, which leaves the second process with nothing.
        # The ViT's passes hold other examples in two processes than in one, and bfloat16 rounds each pass's gradient.
        # Adam magnifies that, so in bfloat16 the next test compares the gradients themselves.
        (TINY_VIT, "float32", ["batch=113", "pass_size=20", "dropout=0", "rate=0.003"], ["pass_size=113"]),
    ],
    ids=["compact", "vit"],
)
def test_two_processes_under_torchrun_equal_one_with_the_same_total_batch(
    cli, data, tmp_path, monkeypatch, config, precision, settings, alone
):
    monkeypatch.setenv("ARC_SOLVER_PRECISION", precision)
    train_in_process(monkeypatch)
    start = tmp_path / "start"
    save_model(tiny_model(["other", "t1"], config), start, [])
    command = ["train", "--data", data, "--weights", start, "--devices", "cpu", "--steps", "8", "--set", *settings]
    assert cli(*command, *alone, "--workers", 1, "--out", tmp_path / "one")[0] == 0
    done = run_torchrun(*command, "--out", tmp_path / "two")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("on 114 pairs of 2 tasks, with 2 processes") == 1
    before, one, two = (
        torch.nn.utils.parameters_to_vector(load_model(tmp_path / name).parameters())
        for name in ("start", "one", "two")
    )
    # Rounding alone, which Adam magnifies for gradients near zero, and Muon more.
    assert (one - two).norm() < (0.1 if config is TINY else 0.01) * (one - before).norm()


@each_family
def test_the_ranks_gradients_average_to_that_of_one_process_within_the_rounding_of_their_type(config, precision):
    dtype, model = getattr(torch, precision), tiny_model(config=config)
    examples = dataset_of(make_task("t", np.flipud, 0, demos=9)[0].demos).examples

    def gradient(rank, processes):
        changes = {"batch_cells": 128, "passes": 2 // processes, "batch": 9, "pass_size": 9 // processes}
        recipe, backward = config.offline_recipe(on_gpu=False).changed(changes), Backward(model, dtype, 0.0)
        passes = model.sampler(examples, recipe, Stream(0, rank, processes))(0).passes
        backward.clear()
        for batch in passes:
            backward(batch, torch.tensor(1 / len(passes)))
        return torch.cat([p.grad.flatten() for p in model.parameters() if p.requires_grad])

    one, two = gradient(0, 1), (gradient(0, 2) + gradient(1, 2)) / 2
    assert (one - two).norm() < {"float32": 1e-5, "bfloat16": 2 * torch.finfo(dtype).eps}[precision] * one.norm()


def test_a_named_model_trains_for_its_recipes_epochs_on_the_pairs_and_tasks_asked_for(cli, data, tmp_path, monkeypatch):
    train_in_process(monkeypatch)
    write_json(data / "large.json", [*map(pair_json, make_task("large", np.flipud, 0, side=15)[0].demos)])
    small = "--set", "width=16", "heads=2", "depth=1", "canvas=16", "batch=4", "epochs=3", "rotary=1d"
    command = "train", "--data", data, "--out", tmp_path / "w", "--limit", 1, "--pairs-per-task", 10, "--workers", 1
    code, said = cli(*command, "--model", "ViT-6M", *small)
    header = read_header(tmp_path / "w")
    assert code == 0
    assert "Skipped 3 pairs with a side above the 14" in said
    assert (header.task_ids, header.config.rotary, header.config.hidden) == (["other"], "1d", 512)
    assert [header.training[0][key] for key in ("pairs", "steps", "samples")] == [10, 3 * 3, 3 * 9]
    assert "another model" in cli(*command, "--model", "vit-6m", *small, "rotary=2d")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give --budget or --steps"),
        (["--model", "vit-18m", "--set", "patch=3"], "canvas=64 must be a multiple of patch=3"),
        (["--model", "unet-7m", "--set", "rotary=1d"], "rotary cannot be set here"),
        (["--model", "vit-18m", "--set", "rate=nan"], "rate=nan must be a number from 0 to 1"),
        (["--model", "vit-18m", "--set", "translation=yes"], "one of free, pixel, none"),
    ],
)
def test_bad_settings_are_refused_before_the_data_is_read(cli, tmp_path, options, message):
    code, said = cli("train", "--data", "nowhere", "--out", tmp_path / "w", "--devices", "cpu", *options)
    assert (code, said.count("\n")) == (2, 1)
    assert message in said


def test_sigterm_saves_a_timed_run(data, tiny_weights, tmp_path):
    options = "--out", tmp_path / "w", "--weights", tiny_weights, "--devices", "cpu", "--workers", 1, "--budget", "20s"
    command = solver_command("train", "--data", data, *options)
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        logged = next(line for line in process.stderr if "samples/s" in line)
        process.send_signal(signal.SIGTERM)
        assert "The same command resumes" in process.stderr.read()
    assert process.returncode == 130
    assert read_header(tmp_path / "w.checkpoint").training[-1]["steps"] >= int(logged.split("step ")[1].split()[0])


def test_data_that_is_all_excluded_is_refused(cli, tmp_path):
    code, said = cli("train", "--data", "arc2-eval", "--out", tmp_path / "w", "--steps", 1, "--devices", "cpu")
    assert code == 2
    assert "no pair is left" in said
