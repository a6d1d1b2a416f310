import numpy as np
from playwright.sync_api import expect

from solver.models.store import save_model
from tests.helpers import (
    make_task,
    task_json,
    tiny_model,
    write_json,
)

MARKUP = "<img src=x onerror=alert(1)>$\\frac$"
TASK, ANSWER = make_task(MARKUP, np.fliplr, 0)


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
