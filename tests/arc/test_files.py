import json

import pytest

from solver.arc.errors import InputError
from solver.arc.files import prepare_output
from solver.arc.submission import SUBMISSION

TEST = {"attempt_1": [[1]], "attempt_2": [[2]]}


@pytest.mark.parametrize("text", ["", "{}", json.dumps({"a": [TEST], "given up": None, "too": [{}]})])
def test_a_submission_or_an_empty_file_may_be_replaced(tmp_path, text):
    out = tmp_path / "out.json"
    out.write_text(text)
    prepare_output(str(out), [], SUBMISSION)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], text)


@pytest.mark.parametrize(
    "content",
    [{"todo": []}, {"a": [[[1]]]}, {"a": [TEST], "note": "mine"}, {"a": [TEST, "mine"]}, [TEST], "words", b"\xff\0\1"],
)
def test_a_file_of_another_kind_is_not_replaced(tmp_path, content):
    out = tmp_path / "notes.json"
    out.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(InputError, match=r"notes\.json: is not a submission, so it is not replaced"):
        prepare_output(out, [], SUBMISSION)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (".", "not a folder"),
        ("new/", "not a folder"),
        ("file/below/out.json", "file is a file and not a folder"),
        ("x" * 250, "cannot be written: File name too long"),
        ("circle", "cannot be written"),
        ("link", "is an input of the run"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused(tmp_path, name, message):
    (tmp_path / "file").write_text("{}")
    (tmp_path / "link").symlink_to("file")
    (tmp_path / "circle").symlink_to("circle")
    with pytest.raises(InputError, match=message):
        prepare_output(f"{tmp_path}/{name}", [tmp_path / "file"], SUBMISSION)
