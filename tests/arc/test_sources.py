import json
import sys

import numpy as np
import pytest

from solver import InputError, load_solutions, load_tasks
from tests.helpers import shared_file, write_json

DEMO = {"input": [[1, 2]], "output": [[2, 1]]}
TASK = {"train": [DEMO], "test": [{"input": [[3, 4]], "output": [[4, 3]]}]}
CHALLENGE = {"train": [DEMO], "test": [{"input": [[3, 4]]}]}
GRIDS = [[[1, 2]], [[2, 1]], [[3, 4]]]


def contents(source, **options):
    return {task.id: [grid.tolist() for grid in task.grids()] for task in load_tasks(source, **options)}


@pytest.mark.parametrize(
    "content",
    [TASK, CHALLENGE | {"name": "x"}, {"a.b-c": CHALLENGE}, {"train": {"a.b-c": TASK}, "eval": {}}],
    ids=["one task", "extra keys", "challenges", "arckit's splits"],
)
def test_every_file_shape_gives_the_same_task(tmp_path, content):
    assert contents(write_json(tmp_path / "a.b-c.json", content)) == {"a.b-c": GRIDS}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "a.JSON").write_text(
        json.dumps(TASK | {"name": 'é\\"' + "[" * 99}, indent=1, ensure_ascii=False), encoding, newline="\r\n"
    )
    assert contents(tmp_path) == {"a": GRIDS}


def test_a_folder_gives_its_tasks_and_answers_whatever_else_is_in_it(tmp_path, caplog):
    write_json(tmp_path / "deep" / "er" / "b.json", TASK)
    write_json(tmp_path / "a_challenges.json", {"a": CHALLENGE})
    write_json(tmp_path / "a_copy.json", {"a": CHALLENGE})
    write_json(tmp_path / "a_solutions.json", {"a": [[[7]]]})
    write_json(tmp_path / "submission.json", {"a": [{"attempt_1": [[0]], "attempt_2": [[0]]}]})
    write_json(tmp_path / "notes.json", {"version": 1})
    (tmp_path / "._b.json").write_bytes(b"\0\5")
    (tmp_path / "deep" / "more.json.gz").touch()
    (tmp_path / "deep" / "circle").symlink_to(tmp_path)
    assert contents(tmp_path) == {"a": GRIDS, "b": GRIDS}
    named = {message.split(": ")[-1] for message in caplog.messages}
    assert named == {"a_solutions.json.", "submission.json.", "notes.json.", "deep/more.json.gz."}
    np.testing.assert_equal(load_solutions(tmp_path), {"a": [[[7]]], "b": [[[4, 3]]]})


@pytest.mark.parametrize("name", ["set.jsonl", "set.NDJSON", "set.json"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_one_task_a_line(tmp_path, name, encoding, newline):
    records = [{"id": "a", "name": "x\u2028y"}, {"id": None, "task_id": 7}, {"name": "c"}, {}]
    lines = [json.dumps(TASK | record, ensure_ascii=False) for record in records]
    (tmp_path / name).write_text("\n".join([*lines[:3], " ", lines[3], "", ""]), encoding, newline=newline)
    expected = dict.fromkeys(["a", "7", "c", "set-5"], GRIDS)
    assert contents(tmp_path / name) == contents(str(tmp_path)) == expected
    np.testing.assert_equal(load_solutions(tmp_path), {task_id: [[[4, 3]]] for task_id in expected})


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_a_list_of_tasks(tmp_path, name):
    assert contents(write_json(tmp_path / name, [TASK | {"id": "a"}, TASK])) == {"a": GRIDS, "t-2": GRIDS}


def test_a_bad_line_is_named_and_spoils_no_other(tmp_path, caplog):
    path = tmp_path / "t.jsonl"
    path.write_text("\n".join(['{"version": 1}', json.dumps(TASK), json.dumps(TASK)[:-9]]))
    tasks = {task.id: task for task in load_tasks(path, keep_bad=True)}
    assert (tasks.keys(), len(tasks["t-2"].demos)) == ({"t-2", "t-3"}, 1)
    assert "not valid JSON at line 3" in tasks["t-3"].error
    assert "(no ARC data): t.jsonl line 1." in caplog.text
    with pytest.raises(InputError, match="not valid JSON at line 3"):
        load_tasks(path)


def test_an_answer_with_a_side_above_30_is_kept_and_named(tmp_path, caplog):
    wide = [[5] * 32]
    write_json(tmp_path / "a.json", TASK | {"test": [{"input": [[1]], "output": wide}]})
    write_json(tmp_path / "solutions.json", {"b": [wide], "c": [[[1]]]})
    np.testing.assert_equal(load_solutions(tmp_path), {"a": [wide], "b": [wide], "c": [[[1]]]})
    assert "still count in a score: a, b." in caplog.text


def test_two_different_tasks_with_one_id_are_refused(tmp_path):
    write_json(tmp_path / "x" / "a.json", TASK)
    write_json(tmp_path / "y" / "a.json", TASK | {"train": [DEMO, DEMO]})
    with pytest.raises(InputError, match=r"y.a\.json, task a: differs from .*x.a\.json"):
        load_tasks(tmp_path)


def test_an_empty_path_is_not_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_json(tmp_path / "a.json", TASK).parent)
    with pytest.raises(InputError, match="found an empty text"):
        load_tasks("")


def test_only_and_limit(tmp_path):
    path = write_json(tmp_path / "t.json", dict.fromkeys("cab", TASK))
    assert list(contents(path, limit=2)) == ["c", "a"]
    assert list(contents(path, only=["b", "a"], limit=1)) == ["a"]
    with pytest.raises(InputError, match="has no task z"):
        load_tasks(path, only=["a", "z"])


def test_test_outputs_are_not_even_read(tmp_path):
    path = write_json(tmp_path / "a.json", TASK | {"test": [{"input": [[3, 4]], "output": "no grid"}]})
    assert contents(path) == {"a": GRIDS}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ([[1, 2], [3]], ": row 1 has 1 cells but row 0 has 2"),
        ([[1, 10]], ": row 0, column 1 is 10"),
        ([[-1]], ": row 0, column 0 is -1"),
        ([[1.5]], ": row 0, column 0 is 1.5"),
        ([[1, True]], ": row 0, column 1 is true"),
        ([["1"]], ': row 0, column 0 is "1"'),
        ([[[1]]], ": row 0, column 0 is a list"),
        ([[0] * 31], ": the grid is 1x31; the limit is 30x30"),
        ([], ": expected a list of one or more rows, found an empty list"),
        ([1], ", row 0: expected a list of one or more cells, found 1"),
        (None, ": expected a list of one or more rows, found null"),
    ],
)
def test_a_bad_grid_is_named_by_file_task_and_place(tmp_path, grid, message):
    path = write_json(tmp_path / "t.json", {"good": TASK, "bad": TASK | {"train": [DEMO, DEMO | {"output": grid}]}})
    with pytest.raises(InputError) as caught:
        load_tasks(path)
    assert str(caught.value).startswith(f"{path}, task bad, train[1].output{message}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (json.dumps(TASK)[:-3], "not valid JSON at line 1.*is it cut short"),
        ("// mine\n{}", "not valid JSON at line 1.*near '// mine"),
        ("[" * 65 + "]" * 65, "deeper than the limit of 64"),
        (json.dumps(TASK | {"train": [DEMO] * 101}), "train: has 101 pairs; the limit is 100"),
        (json.dumps(TASK | {"test": [DEMO] * 101}), "test: has 101 test inputs; the limit is 100"),
        ("[" * 100_000, "deeper than the limit of 64"),
        ('{"a": 1, "a": 2}', "'a' appears twice"),
        ("{}", "holds no ARC data"),
        (json.dumps([DEMO]), "holds a bare list of pairs"),
        (json.dumps({"a": [[[1]]]}), "holds test outputs"),
        (json.dumps({"train": [DEMO]}), 'task t: "test" is missing'),
        (json.dumps({"a": TASK | {"train": []}}), "task a, train: expected a list of one or more pairs"),
        (json.dumps({"a": {"train": [], "test": []}}), "task a, train: expected a list of one or more pairs"),
        (json.dumps({"a": TASK, "b": 3}), "task b: expected an object"),
        (json.dumps({"a": TASK | {"train": [{"input": [[1]]}]}}), r'task a, train\[0\]: "output" is missing'),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(InputError, match=f"t.json.*{message}"):
        load_tasks(tmp_path / "t.json")


def test_text_in_a_legacy_code_page_is_named_as_such(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps(TASK | {"name": "é"}, ensure_ascii=False), "cp1252")
    with pytest.raises(InputError, match=r"is not utf-8 text at byte \d+; save it in UTF-8"):
        load_tasks(tmp_path / "t.json")


def test_a_file_or_a_set_past_its_limit_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "t.json").open("wb") as file:
        file.truncate(257 << 20)
    with pytest.raises(InputError, match="larger than the limit of 256 MiB"):
        load_tasks(tmp_path / "t.json")
    monkeypatch.setattr("solver.arc.sources.MAX_TASKS", 2)
    with pytest.raises(InputError, match="has 3 tasks; the limit is 2"):
        load_tasks(write_json(tmp_path / "t.json", dict.fromkeys("abc", TASK)))


@pytest.mark.parametrize(
    ("name", "count"), [("arc1-train", 400), ("arc1-eval", 400), ("arc2-train", 1000), ("arc2-eval", 120)]
)
def test_built_in_sets(name, count):
    assert len(load_tasks(name)) == len(load_solutions(name)) == count


def test_the_built_in_evaluation_set_is_the_one_that_we_measure_on():
    assert contents("arc1-eval") == contents(shared_file("data/tasks/arc1-evaluation_challenges.json"))


def test_without_arckit_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "arckit", None)
    with pytest.raises(InputError, match="pip install arckit"):
        load_tasks("arc1-eval")
