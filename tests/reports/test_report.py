import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from solver.arc.submission import ATTEMPTS
from solver.arc.tasks import digit_rows
from solver.reports.report import review_all
from solver.reports.review import pass_at
from solver.solving import record
from tests.helpers import make_task, write_json
from tests.reports.runs import MARKUP, OUTCOMES, page_data


def test_pass_at_k_counts_every_task(made):
    reviews = review_all(made.tasks, made.run.submission, made.solutions, made.results)
    assert pass_at(reviews, 7) == {1: 1 / 7, 2: 2 / 7, 3: 3 / 7}


@pytest.mark.parametrize("shape", ["table", "folder", "given up"])
def test_other_solvers_formats_are_reported(made, cli, monkeypatch, shape):
    right = made.solutions["one"][0]
    if shape == "table":
        (path := made.folder / "old.csv").write_text(f"output_id,output\none_0,|0| |{'|'.join(digit_rows(right))}|\n")
    elif shape == "folder":
        write_json(made.folder / "all" / "one.json", [{"attempt_1": {"answer": right.tolist()}}])
        monkeypatch.chdir(made.folder / "all")
        path = "."
    else:
        path = write_json(made.out, {"one": [{"attempt_2": right.tolist()}], "two": [{}], "third": None})
    assert cli("report", path, *made.scored[2:], "--limit", 3)[0] == 0
    assert [task["outcome"] for task in page_data(made.page.read_text())["tasks"]] == ["solved", *["unanswered"] * 2]


def test_steps_and_times_are_those_of_the_run_whose_answer_stands(made, cli):
    """Both later runs gave the same attempts, and only the first of them reached the submission."""
    task, result = made.tasks[0], made.results["one"]
    both = replace(result, steps=20, seconds=9.0, search_seconds=3.0)
    entries = [
        record.Entry(task.id, task.digest(), "longer", both),
        record.Entry(task.id, task.digest(), "untrained", replace(result, steps=0), submitted=False),
    ]
    record.append(record.record_path(made.out), list(map(record.encode, entries)), 0)
    assert cli(*made.scored, "--limit", 1)[0] == 0
    html = made.page.read_text()
    assert page_data(html)["tasks"][0]["work"] == "9.0 s, 20 steps, 3.0 s of search"
    times = re.findall(r'"row">(\w+ing)<.*<td>(\d+) s', html)
    assert times == [("Training", "5"), ("Predicting", "1"), ("Searching", "3")]


def test_a_partial_run_is_judged_on_its_own_tasks(made, cli):
    for choice, ids in [(("--limit", 2), ["one", "two"]), (("--only", "near", "two", "--limit", 1), ["two"])]:
        assert cli(*made.scored, *choice)[0] == 0
        assert [task["id"] for task in page_data(made.page.read_text())["tasks"]] == ids
        assert 'id="score">100.0%' in made.page.read_text()


@pytest.mark.parametrize(
    ("demo_side", "attempts", "answer", "fillers", "outcome"),
    [
        (2, [[[0]], [[1]]], [[5]], [True, True], "unanswered"),
        (2, [[[0]], [[1]]], [[1]], [True, True], "solved"),  # by luck, as the score counts it
        (2, [[[5, 5]], [[0]]], [[5]], [False, True], "wrong size"),
        (1, [[[4]], [[0]]], [[5]], [False, False], "nearly right"),
        (1, [[[0]], [[1]]], [[5]], [True, True], "unanswered"),
    ],
)
def test_fillers_are_known_without_a_record(demo_side, attempts, answer, fillers, outcome):
    task, _ = make_task("t", np.flipud, 0, side=demo_side)
    submission = {"t": [dict(zip(ATTEMPTS, attempts, strict=True))]}
    [one] = review_all([task], submission, {"t": [np.array(answer, np.uint8)]}, {})
    assert ([attempt.is_filler for attempt in one.questions[0].attempts], one.outcome) == (fillers, outcome)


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
