import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from solver import Run, Status, TaskResult, load_solutions, load_tasks
from solver.arc.submission import Candidate, write_submission
from solver.reports.report import report, review_all
from solver.reports.review import pass_at
from solver.solving import record
from tests.helpers import make_task, task_json, write_json

MARKUP = '</script><img src=x onerror=alert(1)> "{{7*7}}" & #%'
OUTCOMES = {
    "one": "solved",
    "two": "solved",
    "third": "outvoted",
    "near": "nearly right",
    MARKUP: "far off",
    "small": "wrong size",
    "none": "unanswered",
}


@pytest.fixture
def made(tmp_path):
    """A run with each outcome, on disk with its record."""
    tasks, solutions, results = [], {}, {}
    for seed, task_id in enumerate(OUTCOMES):
        task, right = make_task(task_id, np.flipud, seed)
        far, near = right + 1, right + 3 * np.eye(1, 16, 5, dtype=np.uint8).reshape(4, 4)
        votes = {"one": [right, far], "two": [far, right], "third": [far, near, right], "near": [far, near]}
        grids = (votes | {MARKUP: [far], "small": [right[:2]], "none": []})[task_id]
        candidates = [[Candidate(grid, 0.5 / place) for place, grid in enumerate(grids, 1)]]
        results[task_id] = TaskResult(Status.TRAINED, candidates, 10, 8, 2.0 + seed, 1.0)
        tasks.append(task)
        solutions[task_id] = [right]
    run, out = Run(results), tmp_path / "<b>run.json"
    write_submission(run.submission, out)
    lines = [record.encode(record.Entry(task.id, task.digest(), "key", results[task.id])) for task in tasks]
    record.append(record.record_path(out), lines, 0)
    source = write_json(tmp_path / "tasks.json", {task.id: task_json(task, solutions[task.id][0]) for task in tasks})
    command = "report", out, "--tasks", source, "--out", tmp_path / "report.html"
    return SimpleNamespace(**locals(), page=command[-1], scored=(*command, "--solutions", source))


def shown(page):
    return page.locator("article h2 a").all_text_contents()


def test_pass_at_k_counts_every_task(made):
    reviews = review_all(made.tasks, made.run.submission, made.solutions, made.results)
    assert pass_at(reviews, 7) == {1: 1 / 7, 2: 2 / 7, 3: 3 / 7}


def test_the_page_scores_filters_searches_sorts_and_links(made, cli, visit):
    assert cli(*made.scored)[0] == 0
    page = visit(made.page)
    expect(page.locator("h1")).to_have_text("Report of <b>run.json")
    expect(page.locator("#score")).to_have_text("28.6%")
    expect(page.locator("#time tr")).to_contain_text(["28 s", "7 s", "5 s"])
    assert dict(zip(shown(page), page.locator(".badge").all_text_contents(), strict=True)) == OUTCOMES

    page.select_option("#outcome", "outvoted")
    captions = [
        "Attempt 1, 50% of votes",
        "Attempt 2, 25% of votes",
        "attempt 2 misses 1 outlined cell; it came in place 3",
    ]
    expect(page.locator("article figcaption")).to_contain_text(captions)
    page.select_option("#outcome", "solved")
    page.fill("#search", " TW")
    assert shown(page) == ["two"]
    expect(page.locator(".right figcaption")).to_have_text("Attempt 2, 25% of votes, right")

    page.fill("#search", "")
    page.select_option("#outcome", "")
    page.select_option("#sort", "seconds")
    assert shown(page) == list(OUTCOMES)[::-1]
    page.select_option("#sort", "wrong")
    assert shown(page) == list(OUTCOMES)

    page.get_by_role("link", name=MARKUP).click()
    linked = visit(made.page, "#" + page.url.partition("#")[2])
    expect(linked.get_by_role("link", name=MARKUP)).to_be_in_viewport()


def test_the_page_works_by_keyboard_on_a_phone_and_shows_digits(made, cli, visit):
    cli(*made.scored)
    page = visit(made.page, width=340)
    canvas = page.locator("canvas").first
    plain = canvas.evaluate("canvas => canvas.toDataURL()")
    for key in ("Tab", "Space", "Tab", "ArrowDown", "Tab", "o"):
        page.keyboard.press(key)
    assert shown(page) == ["one", "two"]
    assert canvas.evaluate("canvas => canvas.toDataURL()") != plain
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_another_solvers_submission_needs_no_record_and_takes_none_that_is_not_its_own(made, cli, visit):
    right = made.solutions["third"][0].tolist()
    write_json(made.out, {"third": [{"attempt_1": "nonsense", "attempt_2": right}], "stranger": []})
    assert cli(*made.scored)[0] == 0
    page = visit(made.page)
    expect(page.locator("#score")).to_have_text("14.3%")
    expect(page.locator("main")).to_contain_text("There is no run record")
    expect(page.locator(".right figcaption")).to_have_text("Attempt 2, right")
    assert cli(*made.command)[0] == 0
    assert set(visit(made.page).locator(".badge").all_text_contents()) == {"unscored", "unanswered"}


def test_a_page_shows_inside_a_notebook(made, visit):
    made.page.write_text(report(made.tasks, made.run.submission, made.solutions, made.results)._repr_html_())
    frame = visit(made.page).frame_locator("iframe")
    frame.get_by_role("link", name="small").click()
    expect(frame.locator("article")).to_have_count(7)
    expect(frame.locator("canvas").first).to_be_attached()


def test_tasks_results_and_solved_tasks_are_drawn_with_their_ids_as_text(made, cli):
    def texts(svg):
        return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]

    assert texts(made.tasks[4]._repr_svg_())[:3] == [MARKUP, "Demo 1", "Its output"]
    assert texts(make_task("a\0\ud800", np.flipud, 0)[0]._repr_svg_())[0] == "a\ufffd\ufffd"
    assert texts(made.results["one"]._repr_svg_()) == ["Test 1: trained", "50% of votes", "25% of votes"]
    assert f"{MARKUP}. Test 1: trained" in texts(made.run._repr_svg_())
    assert cli(*made.scored, "--out", picture := made.page.with_suffix(".svg"))[0] == 0
    assert [text for text in texts(picture.read_text()) if text in OUTCOMES] == ["one", "two"]


def test_mistakes_are_named_and_no_input_is_overwritten(made, cli):
    for kept in (made.out, made.source, record.record_path(made.out)):
        assert "is an input of the run" in cli(*made.scored, "--out", kept)[1]
    assert "has none of the tasks" in cli(*made.command, "--tasks", "arc1-train")[1]


def test_a_missing_extra_gives_the_command_that_installs_it(made, cli, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("solver.reports")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    assert cli(*made.command) == (1, "error: pages and charts need the reports extra: pip install scikit-learn\n")


def test_a_report_of_400_tasks_is_small_and_draws_only_what_is_near(tmp_path, visit):
    tasks, solutions = load_tasks("arc1-train"), load_solutions("arc1-train")
    submission = {x.id: [dict.fromkeys(["attempt_1", "attempt_2"], y.tolist()) for y in x.test_inputs] for x in tasks}
    report(tasks, submission, solutions).write(path := tmp_path / "report.html")
    assert path.stat().st_size < 3e6
    page = visit(path, f"#{tasks[300].id}")
    expect(page.get_by_role("link", name=tasks[300].id)).to_be_in_viewport()
    assert 0 < page.locator("canvas").count() < 300
