import pytest

from solver import InputError, load_solutions, read_submission, score
from tests.helpers import shared_file, write_json

A = [{"attempt_1": [[0]], "attempt_2": [[1, 2], [3, 4]]}]
B = [{"attempt_1": [[5]]}, {"attempt_1": [[0, 6]], "attempt_2": [[7]]}]
TABLE = "output_id,output\na_0,|0| |12|34| |9| \nb_c_1,|06| |7|\nb_c_0,|5|\n"


def harness(test, **metadata):
    return {key: {"answer": grid, "metadata": metadata} for key, grid in test.items()}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE.replace("\n", "\r"), "utf-8"),
        ("sep=;\r\n" + TABLE.replace(",", ";").replace("\n", ";;\r\n") + ";;;\r\n", "utf-8-sig"),
        ("My run\n\n" + TABLE.replace(",", "\t"), "utf-16"),
        (',Output, "Output ID"\n0,"|0| |12|34| |9|", a_0\n\n1,|06| |7|,b_c_1\n2,|5|,b_c_0', "utf-8"),
    ],
    ids=["plain", "old Mac", "Excel with semicolons", "Excel's Unicode text", "pandas, then typed"],
)
def test_a_table_of_kaggle_2020_as_people_save_it(tmp_path, caplog, text, encoding):
    (tmp_path / "s.txt").write_text(text, encoding, newline="")
    assert read_submission(str(tmp_path / "s.txt")) == {"a": A, "b_c": B}
    assert [message.split(": ", 2)[2] for message in caplog.messages] == [
        "only two attempts count, so the third attempts of these tasks do not: a."
    ]


def test_the_rows_and_attempts_of_a_table_that_do_not_count_are_named(tmp_path, caplog):
    (tmp_path / "s.csv").write_text("output_id,output\na_1,|1x| |2|\nTotal,1\n")
    assert read_submission(tmp_path / "s.csv") == {"a": [{}, {"attempt_2": [[2]]}]}
    assert 'line 3 ("Total")' in caplog.text
    assert 'test[1].attempt_1: row 0, column 1 is "x"' in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a_0,|1|", "expected a header"),
        ("output_id,output\na,|1|", "has no row whose output_id"),
        ("output_id,output\na_0,|1|,|2|", "line 2: has more cells than the header"),
        (TABLE + "a_0,|1|", "line 5: a_0 has an earlier row"),
        (TABLE + "a_999999999,|1|", "past the limit of 100"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_submission(tmp_path / "s.csv")


@pytest.mark.parametrize("nothing", [{}, [], None, [{}], [None], [[]]], ids=str)
def test_a_task_that_was_given_up_is_named_and_scores_0(tmp_path, caplog, nothing):
    submission = read_submission(write_json(tmp_path / "s.json", {"a": A, "b": nothing}))
    assert score(submission, {"a": [[[0]]], "b": [[[0]]]}).per_task == {"a": 1, "b": 0}
    assert caplog.text.endswith("counts as wrong: b.\n")


def test_a_folder_from_the_benchmarking_harness(tmp_path, caplog):
    write_json(tmp_path / "a.json", [harness(A[0])])
    write_json(tmp_path / "b.json", [harness(B[1], pair_index=1), harness(B[0], pair_index=0) | {"attempt_2": None}])
    write_json(tmp_path / "c.json", [harness(B[1], pair_index=1)])
    write_json(tmp_path / "results.json", {"score": 1})
    (tmp_path / "cut.json").write_text("[{")
    assert read_submission(tmp_path) == {"a": A, "b": B, "c": [{}, B[1]]}
    assert "hold no attempts: results.json" in caplog.text
    assert "cut.json: not valid JSON" in caplog.text
    assert read_submission(tmp_path / "a.json") == {"a": A}
    write_json(tmp_path / "other model" / "a.json", [harness(B[0])])
    with pytest.raises(InputError, match="task a: differs from"):
        read_submission(tmp_path)


@pytest.mark.parametrize(
    ("submission", "solutions"),
    [
        ("submission.json", "solutions-one-wide.json"),
        ("submission-empty-entry.json", "solutions.json"),
        ("submission-2020.csv", "solutions.json"),
        ("attempts", "solutions.json"),
    ],
)
def test_the_published_shapes(caplog, submission, solutions):
    cases = shared_file("cases")
    assert score(read_submission(cases / submission), load_solutions(cases / solutions)).score == 0.5
    assert "right" in caplog.text
