import json
import math

import numpy as np
import pytest
import torch

from solver import Pair, Task
from solver.learning.loop import by_steps
from solver.learning.prediction import predict
from solver.methods.network.variants import TaskVariants
from solver.models.catalogue import PRESETS
from solver.models.headers import read_header
from solver.models.interface import Stream
from solver.models.store import load_model, save_model
from solver.solving.request import make_request
from tests.helpers import (
    TINY_UNET,
    TINY_VIT,
    dataset_of,
    make_task,
    task_json,
    tiny_model,
    train_in_process,
    write_json,
)


@pytest.fixture(autouse=True)
def quick_training(monkeypatch):
    """In bfloat16 a tiny model spends its time on building a product for each new shape of batch."""
    monkeypatch.setenv("ARC_SOLVER_PRECISION", "float32")
    train_in_process(monkeypatch)


def test_the_rate_changes_once_per_epoch_as_published():
    recipe = PRESETS["vit-18m"].ttt_recipe(on_gpu=True)
    assert (recipe.batch, recipe.rate, recipe.clip_norm, recipe.dropout, recipe.length(3 * 51)) == (
        8,
        3e-4,
        1,
        0.1,
        2000,
    )
    by_epoch = [epoch / 10 if epoch < 10 else (1 + math.cos(math.pi * (epoch - 10) / 90)) / 2 for epoch in range(100)]
    assert [recipe.rate_factor(by_steps(2000)(step)) for step in range(2000)] == pytest.approx(np.repeat(by_epoch, 20))
    assert PRESETS["unet-55m"].offline_recipe(on_gpu=True).length(401_173) == 156_800


def test_each_epoch_has_every_pair_once_in_a_new_order():
    examples = dataset_of(*[[Pair(*np.zeros((2, 2, 2), np.uint8))]] * 19).examples
    sampler = tiny_model(config=TINY_UNET).sampler(examples, TINY_UNET.ttt_recipe(on_gpu=False), Stream(0))
    steps = [[batch.task.item() for batch in sampler(step).passes] for step in range(6)]
    first, second = np.concatenate(steps).reshape(2, 19).tolist()
    assert list(map(len, steps)) == [8, 8, 3] * 2
    assert sorted(first) == sorted(second) == list(range(19))
    assert first != second


@pytest.mark.parametrize(
    ("device", "options", "whole"),
    [
        ("cuda:0", {}, True),
        ("cpu", {}, False),
        ("cpu", {"settings": {"epochs": 5}}, True),
        ("cuda:0", {"steps": 3}, False),
    ],
)
def test_the_whole_recipe_is_the_default_on_a_gpu(tmp_path, device, options, whole):
    save_model(tiny_model(config=TINY_VIT), tmp_path / "w", [])
    request = make_request([make_task("a", np.flipud, 0)[0]], weights=tmp_path / "w", **options)
    assert request.effort.fixed_allowance(1, device).whole_recipes is whole


def widen(grid):
    """Swaps two colours and adds a column, so that the output outgrows its input."""
    return np.pad(np.array([0, 2, 1, 3, 4], np.uint8)[grid], [(0, 0), (0, 1)], constant_values=5)


@pytest.mark.parametrize(
    ("model", "small", "steps"),
    [("vit-6m", ["width=64", "depth=2", "hidden=64", "patch=1"], 400), ("unet-7m", ["width=32", "groups=2"], 200)],
)
def test_a_small_model_learns_a_task_through_the_commands(cli, tmp_path, model, small, steps):
    task, answer = make_task("mine", widen, 0, demos=30, side=3)
    tasks, weights, out = (
        write_json(tmp_path / "mine.json", task_json(task, answer)),
        tmp_path / "w",
        tmp_path / "o.json",
    )
    small = "--set", *small, "heads=2", "canvas=8"
    assert (
        cli("train", "--data", tasks, "--model", model, *small, "--steps", 0, "--out", weights, "--workers", 1)[0] == 0
    )
    quick = "--methods", "network", "--set", "rate=0.005", "variants=1", "views=32", "pass_size=8"
    code, said = cli("--tasks", tasks, "--weights", weights, "--steps", steps, *quick, "--out", out)
    assert code == 0, said
    assert json.loads(out.read_text())["mine"][0]["attempt_1"] == answer.tolist()


def test_the_check_counts_exact_pairs_and_compares_with_the_checkpoints_record(cli, tmp_path):
    task, answer = make_task("mine", lambda grid: np.full((1, 2), 7, np.uint8), 0, demos=8, side=3)
    content, weights = task_json(task, answer), tmp_path / "w"
    small = "--set", "width=32", "depth=1", "heads=2", "canvas=8", "scale=2", "translation=none", "rate=0.01"
    data = write_json(tmp_path / "mine.json", content)
    cli("train", "--data", data, "--model", "vit-6m", *small, "--steps", 40, "--out", weights, "--workers", 1)
    assert read_header(weights).training[0]["steps"] == 40
    content["test"].append(content["test"][0] | {"output": [[7, 7, 7]]})
    tasks = write_json(tmp_path / "check" / "mine.json", content)
    for recorded, code, verdict in [(0.5, 0, "agrees with the 50.0%"), (0.79, 1, "records 79.0%")]:
        save_model(load_model(weights), weights, [{"best_eval_accuracy": recorded}])
        found, said = cli("check-varc", weights, "--tasks", tasks)
        assert found == code
        assert "50.0% (1 of 2 test pairs)" in said
        assert verdict in said
    assert "no token for 400 of the tasks" in cli("check-varc", weights)[1]


@pytest.mark.parametrize("config", [TINY_VIT, TINY_UNET])
def test_the_views_of_a_seed_are_the_same_in_passes_of_any_size(config, monkeypatch):
    grid = np.eye(3, dtype=np.uint8)
    variants = TaskVariants([Task("t", (Pair(grid, grid),), (grid,))], 1, np.random.default_rng(0))
    model, seen = tiny_model(variants.task_ids, config), {1: [], 4: []}
    for size, canvases in seen.items():
        monkeypatch.setattr(type(config), "pass_sizes", (size, size))
        monkeypatch.setattr(model, "paint", lambda task, inputs, corners, to=canvases: to.extend(inputs) or inputs)
        predict(model, torch.float32, *variants.ask(0, range(6)), np.random.default_rng(0))
    assert len(seen[1]) == 6
    assert np.array_equal(seen[1], seen[4])
