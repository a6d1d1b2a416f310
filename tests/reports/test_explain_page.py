import numpy as np
from playwright.sync_api import expect

from solver.models.store import save_model
from solver.reports.explanation import explain
from tests.helpers import (
    TINY,
    TINY_UNET,
    TINY_VIT,
    make_task,
    task_json,
    tiny_model,
    write_json,
)
from tests.reports.runs import MARKUP, fragment, pixels

TASK, ANSWER = make_task(MARKUP, np.fliplr, 0)


def test_the_page_shows_training_votes_and_attention_from_a_chosen_cell(tmp_path, cli, visit):
    weights = [tmp_path / f"<i>$_{config.family}_^$.safetensors" for config in (TINY, TINY_VIT, TINY_UNET)]
    for path, config in zip(weights, (TINY, TINY_VIT, TINY_UNET), strict=True):
        save_model(tiny_model(config=config), path, [])
    source = write_json(tmp_path / "tasks.json", {MARKUP: task_json(TASK, ANSWER), "other": task_json(TASK, ANSWER)})
    command = "explain", "--tasks", source, "--solutions", source, "--out", tmp_path / "page.html", "--steps", 3
    assert "choose one" in cli(*command)[1]
    assert cli(*command, "--only", MARKUP, "--weights", *weights, "--set", "views=4", "--methods", "network")[0] == 0

    page = visit(tmp_path / "page.html", width=360)
    expect(page.locator("h1")).to_have_text(f"Task {MARKUP}")
    expect(page.locator(".previews").first.locator("figcaption")).to_contain_text(["Step 0", "Step 3"])
    expect(page.locator(".candidates")).to_contain_text("Attempt 1")
    expect(page.locator(".origin").first).to_contain_text("From the network (")
    expect(page.locator("main")).not_to_contain_text("program")
    expect(page.locator("main")).to_contain_text("no attention between cells")
    assert page.locator("#loss").evaluate("image => image.naturalWidth") > 0
    for index, layer in enumerate(["Block 3", "Layer 1"]):
        picker, maps = page.get_by_role("application").nth(index), page.locator(".from-cell").nth(index)
        expect(maps).to_contain_text(layer)
        before = pixels(maps.locator("canvas").first)
        picker.click(position={"x": 30, "y": 5})
        expect(page.get_by_role("status").nth(index)).to_have_text("Row 1, column 2")
        assert pixels(maps.locator("canvas").first) != before
        for key in ("ArrowUp", "ArrowDown", "ArrowLeft"):
            page.keyboard.press(key)
        expect(page.get_by_role("status").nth(index)).to_have_text("Row 2, column 1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert fragment(page) == "#?cell1.1=2_1&cell1.2=2_1"
    page.reload()
    expect(page.get_by_role("status")).to_have_text(["Row 2, column 1"] * 2)


def test_the_search_alone_shows_its_program_and_the_grid_after_each_step(tmp_path, visit):
    explain(TASK, {MARKUP: [ANSWER]}, methods="search", steps=20).write(path := tmp_path / "page.html")
    page = visit(path)
    program = page.locator(".program").first
    expect(page.locator(".origin").first).to_contain_text("From the search (")
    expect(program.locator("p")).to_contain_text(["The program of attempt 1"])
    expect(program.locator("li")).to_have_count(1)
    expect(program.locator("figcaption")).to_have_text(
        ["Demo 1", "After step 1, right", "Test input", "After step 1, right"]
    )
    expect(page.locator("main")).to_contain_text("found a program that fits every demo")
    expect(page.locator("main")).not_to_contain_text("training")
