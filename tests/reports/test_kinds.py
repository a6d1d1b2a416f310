"""No command replaces a file of another kind than it writes."""

import numpy as np
import pytest

from solver import InputError
from solver.arc.files import is_of_kind
from solver.models.store import save_model
from solver.reports import charts
from solver.reports.curves import write_curves
from solver.reports.kinds import CHART, CURVES, PAGES, PICTURE
from solver.reports.pages import render
from solver.reports.report import report
from tests.helpers import make_task, tiny_model

FOREIGN = [
    b"my notes",
    b"<!doctype html>\n<html><title>Mine</title>",
    b'<svg xmlns="http://www.w3.org/2000/svg"/>',
    b"\xff",
]

# How version 0.1.0 began a page.
EARLIER_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">
<link rel="icon" href="data:,">
<title>A title</title>
</head>
<body>
<script type="application/json" id="data">{"%s":[],"palette":[]}</script>
"""


def kinds_of(path):
    kinds = PAGES | {"picture": PICTURE, "chart": CHART, "curves": CURVES}
    return [name for name, kind in kinds.items() if is_of_kind(path, kind)]


@pytest.mark.parametrize("content", FOREIGN)
def test_commands_refuse_before_they_read_their_inputs(made, cli, tiny_weights, content):
    made.out.write_text("unreadable")
    commands = [
        ("report.html", *made.scored),
        ("picture.svg", *made.scored),
        ("map.html", "map", "--weights", made.out, "--tasks", made.out),
        ("page.html", "explain", "--tasks", made.source, "--only", "one", "--weights", tiny_weights, "--steps", 3),
    ]
    for name, *command in commands:
        (out := made.folder / name).write_bytes(content)
        code, said = cli(*command, "--out", out)
        assert (code, out.read_bytes()) == (2, content)
        assert "so it is not replaced" in said


def test_train_refuses_at_once_if_its_chart_would_replace_another_file(made, cli):
    (chart := made.folder / "weights.svg").write_bytes(FOREIGN[2])
    assert cli("train", "--data", made.source, "--out", made.folder / "weights", "--steps", 0)[0] == 2
    assert (chart.read_bytes(), (made.folder / "weights").exists()) == (FOREIGN[2], False)


def test_a_page_replaces_only_its_own_kind_and_takes_a_string(tmp_path):
    page, path = report([make_task("t", np.flipud, 0)[0]], {}), tmp_path / "new" / "page.html"
    for _ in range(2):
        page.write(str(path))
    assert kinds_of(path) == ["report"]
    with pytest.raises(InputError, match="is not a map that this solver wrote"):
        render("map", "", {}, total=0, pictured=0).write(str(path))
    assert path.read_text() == page.html


@pytest.mark.parametrize(("key", "kind"), [("tasks", "report"), ("demos", "explain"), ("points", "map")])
def test_pages_that_name_no_generator_are_known(tmp_path, key, kind):
    (path := tmp_path / "page.html").write_text(EARLIER_PAGE % key)
    assert kinds_of(path) == [kind]


def test_pictures_and_charts_are_told_from_each_other_and_from_a_users_own(made, cli):
    for _ in range(2):
        assert cli(*made.scored, "--out", picture := made.folder / "solved.svg")[0] == 0
    assert kinds_of(picture) == ["picture"]

    save_model(tiny_model(), weights := made.folder / "weights", [{"curve": [[1, 0.5, None], [2, 0.4, 0.1]]}])
    curves = write_curves(str(weights))
    assert kinds_of(curves) == ["chart", "curves"]
    figure, _ = charts.panels()
    charts.write_chart(figure, str(curves))
    assert kinds_of(curves) == ["chart"]
    with pytest.raises(InputError, match="not replaced"):
        write_curves(weights)
    figure.savefig(curves)
    with pytest.raises(InputError, match="not replaced"):
        charts.write_chart(figure, curves)
