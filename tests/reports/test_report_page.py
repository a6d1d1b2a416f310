"""The report in a browser."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from solver import load_solutions, load_tasks
from solver.cli import main
from solver.reports.report import report
from tests.helpers import make_task, write_json
from tests.reports.runs import MARKUP, OUTCOMES, fragment, make_run, pixels


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    made = make_run(tmp_path_factory.mktemp("run"))
    assert main(list(map(str, made.scored))) == 0
    return made.page


def shown(page):
    return page.locator("article h2 a").all_text_contents()


def controls(page):
    return page.evaluate("[outcome.value, search.value, sort.value, digits.checked]")


def test_the_page_scores_filters_searches_sorts_and_links(scored, visit):
    page = visit(scored)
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
    page.select_option("#outcome", "missed")
    assert shown(page) == list(OUTCOMES)[2:]
    page.select_option("#outcome", "solved")
    page.fill("#search", " TW")
    assert shown(page) == ["two"]
    expect(page.locator("figure.right figcaption")).to_have_text("Attempt 2, 25% of votes, right")

    page.fill("#search", "")
    page.select_option("#outcome", "")
    page.select_option("#sort", "seconds")
    assert shown(page) == list(OUTCOMES)[::-1]
    page.select_option("#sort", "wrong")
    assert shown(page) == list(OUTCOMES)

    page.get_by_role("link", name=MARKUP).click()
    expect(visit(scored, fragment(page)).get_by_role("link", name=MARKUP)).to_be_in_viewport()


def test_the_address_holds_the_whole_state_through_links_reloads_and_back(scored, visit):
    page = visit(scored)
    page.select_option("#outcome", "solved")
    page.select_option("#sort", "seconds")
    page.locator("#search").press_sequentially("on")
    page.check("#digits")
    assert fragment(page) == "#?digits=on&outcome=solved&search=on&sort=seconds"

    page.evaluate("location.hash = 'near'")
    for _ in ("followed", "reloaded"):
        expect(page.locator(".linked h2 a")).to_have_text("near")
        assert page.locator(".linked").bounding_box()["y"] == pytest.approx(8, abs=1)
        assert (controls(page), shown(page)) == (["", "", "given", False], list(OUTCOMES))
        page.reload()

    steps_back = [
        (["solved", "on", "seconds", True], ["one"]),
        (["solved", "on", "seconds", False], ["one"]),
        (["solved", "", "seconds", False], ["two", "one"]),  # a typed word is one step
    ]
    for values, ids in steps_back:
        page.go_back()
        expect(page.locator("article h2 a")).to_have_text(ids)
        assert controls(page) == values
    page.get_by_role("link", name="one").click()
    assert fragment(page) == "#one?outcome=solved&sort=seconds"
    page.select_option("#outcome", "missed")
    assert fragment(page) == "#?outcome=missed&sort=seconds"


def test_a_link_opens_its_task_whatever_else_it_says(scored, visit):
    page = visit(scored, "#small?outcome=solved&search=x&sort=nonsense")
    expect(page.get_by_role("link", name="small")).to_be_in_viewport()
    assert (fragment(page), controls(page)) == ("#small", ["", "", "given", False])
    page.evaluate("location.hash = '100%'")
    expect(page.get_by_role("alert")).to_have_text("This page has no task 100%.")
    expect(page.get_by_role("alert")).to_be_in_viewport()


def test_wrong_sizes_fillers_and_marks_are_spelt_out(scored, visit):
    page = visit(scored, "#small")
    captions = ["Attempt 1, 50% of votes, 2 \u00d7 4", "Attempt 2, a filler", "Answer, 4 \u00d7 4"]
    expect(page.locator(".linked figcaption")).to_contain_text(captions)
    expect(page.locator("article").last.locator("figure.filler")).to_have_count(2)
    expect(page.locator(".legend li")).to_contain_text(["The right grid", "gets wrong", "A filler", "rows"])


def test_each_attempt_has_its_source_and_its_program(scored, visit):
    page = visit(scored, "#one")
    expect(page.locator(".linked .origin")).to_have_text(
        ["From the search (12 bits) and the network (50% of its votes)", "From the search (25 bits)"]
    )
    titles = [
        "The program of attempt 1, which fits every demo:",
        "The program of attempt 2, which does not fit every demo:",
    ]
    expect(page.locator(".linked .program p")).to_have_text(titles)
    expect(page.locator(".program li")).to_have_text(["flip the grid upside down", MARKUP, "Leave the grid as it is."])
    expect(page.locator("article").nth(1).locator(".origin")).to_have_text(["From the network (50% of its votes)"] * 2)
    expect(page.locator("#sources tr")).to_have_text(["Network and search1", "Network alone1"])


def test_answers_and_attempts_may_be_of_any_size(made, cli, visit):
    wide = [[5] * 9000]
    solutions = write_json(made.folder / "wide.json", {"one": [wide], "two": [[[1]] * 31]})
    write_json(made.out, {"one": [{"attempt_1": wide}], "two": [{"attempt_1": [[2]]}]})
    command = *made.command, "--solutions", solutions, "--limit", 2
    assert cli(*command)[0] == cli(*command, "--out", made.folder / "solved.svg")[0] == 0
    page = visit(made.page, "#one")
    expect(page.locator("#score")).to_have_text("50.0%")
    expect(page.locator("article").last).to_contain_text("Answer, 31 \u00d7 1")
    last_cell = "canvas => [...canvas.getContext('2d').getImageData(canvas.width - 1, 0, 1, 1).data]"
    assert page.locator("figure.right canvas").evaluate(last_cell) == [170, 170, 170, 255]
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200


def test_the_page_works_by_keyboard_on_a_phone_and_shows_digits(scored, visit):
    page = visit(scored, width=340)
    canvas = page.locator("canvas").first
    plain = pixels(canvas)
    for key in ("Tab", "Space", "Tab", "ArrowDown", "Tab", "o"):
        page.keyboard.press(key)
    assert shown(page) == ["one", "two"]
    assert pixels(canvas) != plain
    assert page.evaluate("document.documentElement.scrollWidth") <= 340

    page.fill("#search", "two")
    page.uncheck("#digits")  # while the first task is out of the list
    page.fill("#search", "")
    assert pixels(canvas) == plain


def test_printing_draws_every_listed_task(tmp_path, visit):
    tasks = [make_task(f"t{seed}", np.flipud, seed, demos=1)[0] for seed in range(12)]
    report(tasks, {}).write(path := tmp_path / "report.html")
    page = visit(path)
    assert page.locator("article.waiting").count() > 0
    assert b"/Subtype /Image" in page.pdf()
    assert page.locator("canvas").count() == 12 * 3


def test_another_solvers_submission_needs_no_record_and_takes_none_that_is_not_its_own(made, cli, visit):
    right = made.solutions["third"][0].tolist()
    write_json(made.out, {"third": [{"attempt_1": "nonsense", "attempt_2": right}], "stranger": []})
    assert cli(*made.scored)[0] == 0
    page = visit(made.page)
    expect(page.locator("#score")).to_have_text("14.3%")
    expect(page.locator("main")).to_contain_text("There is no run record")
    expect(page.locator("figure.right figcaption")).to_have_text("Attempt 2, right")
    assert cli(*made.command)[0] == 0
    assert set(visit(made.page).locator(".badge").all_text_contents()) == {"unscored", "unanswered"}


def test_a_page_shows_inside_a_notebook(made, visit):
    made.page.write_text(report(made.tasks, made.run.submission, made.solutions, made.results)._repr_html_())
    frame = visit(made.page).frame_locator("iframe")
    frame.get_by_role("link", name="small").click()
    expect(frame.locator("article")).to_have_count(7)
    expect(frame.locator(".linked canvas").first).to_be_attached()
    frame.locator("#outcome").select_option("missed")
    expect(frame.locator("article")).to_have_count(5)


def test_a_report_of_400_tasks_is_small_and_draws_only_what_is_near(tmp_path, visit):
    tasks, solutions = load_tasks("arc1-train"), load_solutions("arc1-train")
    submission = {x.id: [dict.fromkeys(["attempt_1", "attempt_2"], y.tolist()) for y in x.test_inputs] for x in tasks}
    report(tasks, submission, solutions).write(path := tmp_path / "report.html")
    assert path.stat().st_size < 3e6
    page = visit(path, f"#{tasks[300].id}")
    expect(page.get_by_role("link", name=tasks[300].id)).to_be_in_viewport()
    assert 0 < page.locator("canvas").count() < 300


def test_attempts_show_their_confidence_and_the_page_the_expected_score(made, visit, tmp_path):
    result = made.results["one"]
    likely = [replace(one, confidence=chance) for one, chance in zip(*result.candidates, (0.92, 0.03), strict=True)]
    results = {"one": replace(result, candidates=[likely])}
    report(made.tasks[:1], made.run.submission, results=results).write(tmp_path / "likely.html")
    page = visit(tmp_path / "likely.html", "#one")
    expect(page.locator(".linked figcaption")).to_contain_text(["Attempt 1, 92% likely", "Attempt 2, 3% likely"])
    expect(page.locator(".linked h2")).to_contain_text("settled")
    expect(page.locator("#expected")).to_contain_text("95.0")
