import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from solver import Pair
from solver.arc.tasks import digit_rows
from solver.methods.network.ttt import solve_tasks
from solver.models.headers import read_header
from solver.models.store import load_model, save_model
from solver.reports.explanation import explain
from tests.helpers import (
    TINY,
    TINY_UNET,
    TINY_VIT,
    dataset_of,
    make_task,
    task_json,
    tiny_model,
    tuner_of,
    write_json,
)

MARKUP = "<img src=x onerror=alert(1)>$\\frac$"
TASK, ANSWER = make_task(MARKUP, np.fliplr, 0)


def test_watching_changes_no_vote(tiny_weights):
    html = explain(TASK, steps=20, weights=tiny_weights, runs=2, seed=3).html
    [test] = json.loads(re.search('id="data">(.*?)</script>', html)[1])["tests"]
    [[unwatched]] = solve_tasks([tuner_of(load_model(tiny_weights))] * 2, [TASK], 3, steps=20).candidates
    assert test["candidates"] == [[digit_rows(grid), share] for grid, share in unwatched[:12]]
    assert [[steps for steps, _ in run["previews"]] for run in test["runs"]] == [[0, 1, 2, 3, 5, 8, 12, 18, 20]] * 2


@pytest.mark.parametrize("config", [TINY, TINY_VIT], ids=["compact", "vit"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (9, 13)])
@torch.no_grad()
def test_attention_is_among_the_cells_of_the_input(config, shape):
    grid = np.random.default_rng(0).integers(0, 4, shape, np.uint8)
    keys, layers = tiny_model(config=config).attention(dataset_of([Pair(grid, grid)]).questions([grid], [0]), 0)
    assert len(layers) == 2
    assert len(set(keys)) == len(keys) == min(grid.size, 64 if config is TINY else 900)
    assert set(keys) <= set(range(grid.size))
    for weights in layers.values():
        assert weights.shape == (grid.size, len(keys))
        assert 0.2 < weights.sum(axis=1).min() <= weights.sum(axis=1).max() < 1.0001  # a ViT also reads its task token


def test_the_page_shows_training_votes_and_attention_from_a_chosen_cell(tmp_path, cli, visit):
    weights = [tmp_path / f"<i>$_{config.family}_^$.safetensors" for config in (TINY, TINY_VIT, TINY_UNET)]
    for path, config in zip(weights, (TINY, TINY_VIT, TINY_UNET), strict=True):
        save_model(tiny_model(config=config), path, [])
    source = write_json(tmp_path / "tasks.json", {MARKUP: task_json(TASK, ANSWER), "other": task_json(TASK, ANSWER)})
    command = "explain", "--tasks", source, "--solutions", source, "--out", tmp_path / "page.html", "--steps", 3
    assert "choose one" in cli(*command)[1]
    assert cli(*command, "--only", MARKUP, "--weights", *weights, "--set", "views=4")[0] == 0

    page = visit(tmp_path / "page.html", width=360)
    expect(page.locator("h1")).to_have_text(f"Task {MARKUP}")
    expect(page.locator(".previews").first.locator("figcaption")).to_contain_text(["Step 0", "Step 3"])
    expect(page.locator(".candidates")).to_contain_text("Attempt 1")
    expect(page.locator("main")).to_contain_text("no attention between cells")
    assert page.locator("#loss").evaluate("image => image.naturalWidth") > 0
    for index, layer in enumerate(["Block 3", "Layer 1"]):
        picker, maps = page.get_by_role("application").nth(index), page.locator(".from-cell").nth(index)
        expect(maps).to_contain_text(layer)
        before = maps.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")
        picker.click(position={"x": 30, "y": 5})
        expect(page.get_by_role("status").nth(index)).to_have_text("Row 1, column 2")
        assert maps.locator("canvas").first.evaluate("canvas => canvas.toDataURL()") != before
        for key in ("ArrowUp", "ArrowDown", "ArrowLeft"):
            page.keyboard.press(key)
        expect(page.get_by_role("status").nth(index)).to_have_text("Row 2, column 1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_map_puts_like_embeddings_together_and_shows_the_task_pointed_at(tmp_path, cli, visit):
    model = tiny_model([MARKUP, *(f"t{index}" for index in range(1, 12))])
    model.task_vectors.data[::2] += 1
    save_model(model, weights := tmp_path / "weights.safetensors", [])
    source = write_json(tmp_path / "tasks.json", {MARKUP: task_json(TASK)})
    assert cli("map", "--weights", weights, "--tasks", source, "--out", tmp_path / "map.html")[0] == 0
    page = visit(tmp_path / "map.html")
    page.select_option("#task", "t3")
    assert set(page.locator("#shown button").all_text_contents()) == {"t1", "t5", "t7", "t9", "t11"}
    page.locator("circle").first.hover()
    expect(page.locator("#shown h2")).to_have_text(MARKUP)
    expect(page.locator("#shown canvas")).to_have_count(6)


def test_training_leaves_a_chart_of_the_whole_run(tmp_path, cli, tiny_weights):
    source, out = write_json(tmp_path / "a.json", task_json(TASK)), tmp_path / "new.safetensors"
    for steps in (2, 4):
        command = "train", "--data", source, "--weights", tiny_weights, "--out", out, "--workers", 1
        assert cli(*command, "--steps", steps, "--set", "batch_cells=64")[0] == 0
    assert [step for step, _, _ in read_header(out).training[-1]["curve"]] == [2, 4]
    assert "Training loss" in "".join(ElementTree.parse(f"{out}.svg").getroot().itertext())
