import numpy as np
import pytest
from playwright.sync_api import expect

from solver.cli import main
from solver.models.store import save_model
from solver.reports.task_map import nearest
from tests.helpers import make_task, task_json, tiny_model, write_json
from tests.reports.runs import MARKUP, fragment

IDS = [MARKUP, *(f"t{index}" for index in range(1, 12))]


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """Two clusters, the even tasks and the odd. Only the first task has grids."""
    folder, model = tmp_path_factory.mktemp("map"), tiny_model(IDS)
    model.task_vectors.data[::2] += 1
    save_model(model, weights := folder / "weights.safetensors", [])
    source = write_json(folder / "tasks.json", {MARKUP: task_json(make_task(MARKUP, np.fliplr, 0)[0])})
    assert main(["map", "--weights", str(weights), "--tasks", str(source), "--out", str(folder / "map.html")]) == 0
    return folder / "map.html"


def centre(dot):
    box = dot.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_map_puts_like_embeddings_together_and_shows_the_task_pointed_at(mapped, visit):
    page = visit(mapped, "#t3")
    assert set(page.locator("#near button").all_text_contents()) == {"t1", "t5", "t7", "t9", "t11"}
    expect(page.locator("#shown")).to_contain_text("grids were not among the tasks given")
    expect(page.locator("#near-pictured button")).to_have_text([MARKUP])
    page.click("#release")
    page.mouse.move(*centre(page.locator("#dots circle")))
    expect(page.locator("#shown h2")).to_have_text(MARKUP)
    expect(page.locator("#shown canvas")).to_have_count(6)
    page.check("#pictured")
    expect(page.locator("circle:visible")).to_have_count(1)


def test_a_click_holds_its_task_until_it_is_let_go(mapped, visit):
    page = visit(mapped)
    first, second = (centre(page.locator("#bare circle").nth(index)) for index in (0, 1))
    page.mouse.click(*first)
    page.mouse.move(*second)
    expect(page.locator("#pointed")).to_have_text("t2")
    expect(page.locator("#shown h2")).to_have_text("t1")
    page.reload()
    expect(page.locator("#shown h2")).to_have_text("t1")
    page.keyboard.press("Escape")
    page.mouse.move(*second, steps=2)
    expect(page.locator("#shown h2")).to_have_text("t2")
    page.go_back()
    expect(page.locator("#shown h2")).to_have_text("t1")


def test_search_and_zoom_find_a_task_and_are_kept_in_the_address(mapped, visit):
    page = visit(mapped)
    view = page.locator("#map")
    whole = view.get_attribute("viewBox")
    page.click("#zoom-in", click_count=2)
    page.fill("#search", "T1")
    expect(page.locator("#matches button")).to_have_text(["t1", "t10", "t11"])
    expect(page.locator("#found circle")).to_have_count(3)
    page.press("#search", "Enter")
    expect(page.locator("#shown h2")).to_have_text("t1")

    # The wheel zooms about the pointer, and a drag takes the map along and keeps the task.
    x, y = centre(page.locator("circle.chosen"))
    page.mouse.move(x, y)
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => location.hash.endsWith('_8')")
    assert centre(page.locator("circle.chosen")) == pytest.approx((x, y), abs=2)
    towards_middle = np.sign(np.subtract(centre(view), (x, y)))
    before, end = fragment(page), (x, y) - 10 * towards_middle
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()
    page.wait_for_function("before => location.hash !== before", arg=before)

    page.reload()
    assert centre(page.locator("circle.chosen")) == pytest.approx(end, abs=2)
    expect(page.locator("#search")).to_have_value("T1")
    page.click("#zoom-all")
    assert (view.get_attribute("viewBox"), fragment(page)) == (whole, "#t1?search=T1")


@pytest.mark.parametrize("pictured", [0, 1, 3, 40])
def test_nearest_matches_a_full_sort(pictured):
    rng = np.random.default_rng(pictured)
    vectors, among = rng.normal(size=(40, 6)), rng.permutation(40)[:pictured]
    for row, found in enumerate(nearest(vectors, among)):
        others = sorted(set(among) - {row}, key=lambda other: np.linalg.norm(vectors[other] - vectors[row]))
        assert found == others[:5]
