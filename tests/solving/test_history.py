"""No later run makes the submission worse, and none destroys what it did not make."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import solver
from solver import BadTask, InputError, Task
from solver.methods.network import config
from solver.solving.history import standing_results
from solver.solving.record import read_record
from solver.workers.locks import exclusive
from tests.helpers import make_task, write_json

A, B = (make_task(name, rule, seed)[0] for seed, (name, rule) in enumerate([("a", np.flipud), ("b", np.transpose)]))
THEIRS = [{"attempt_1": [[7]], "attempt_2": [[8]]}]
NO_TIME = {"budget": 0.1}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.json"


def standing_steps(out):
    return standing_results(out, solver.read_submission(out), [A])["a"].steps


def copies(out):
    return [path.read_bytes() for path in sorted(out.parent.glob("*.kept-*"))]


@pytest.mark.parametrize("other_steps", [0, 13], ids=["another answer", "the same answer"])
def test_the_run_that_was_asked_for_last_stands_through_a_run_that_finishes_nothing(fake_solve, out, other_steps):
    for steps in (20, other_steps, 20):
        fake_solve(A, steps=steps)
        assert standing_steps(out) == steps
    before = out.read_bytes(), out.with_name("out.run.jsonl").read_bytes()
    for options in (NO_TIME, {"steps": 20}):
        fake_solve(A, **options)
        assert (out.read_bytes(), out.with_name("out.run.jsonl").read_bytes()) == before
    assert not copies(out)


def test_an_answer_that_had_no_time_for_training_does_not_replace_a_trained_one(fake_solve, out):
    trained = fake_solve(A, steps=20).submission
    run = fake_solve(A, B, seconds_per_task=0.5)
    assert [result.status for result in run.results.values()] == [solver.Status.UNTRAINED] * 2
    assert solver.read_submission(out) == run.submission == trained | {"b": run.results["b"].attempts}
    assert "for want of better ones: 1 task." in run.summary()
    assert standing_steps(out) == 20


def test_a_run_on_some_tasks_keeps_the_others(fake_solve, out):
    first = fake_solve(*"abcd", steps=5).submission
    run = fake_solve("c", steps=6)
    assert run.submission["c"] != first["c"]
    assert list(solver.read_submission(out).items()) == list((first | run.submission).items())
    assert "Kept in the submission from other runs: 3 tasks." in run.summary()
    assert not copies(out)


@pytest.mark.parametrize("tests", [0, 1])
@pytest.mark.parametrize("lost", [None, "out.json", "out.run.jsonl"])
def test_a_task_that_can_no_longer_be_read_keeps_its_answer(fake_solve, out, tests, lost):
    two_tests = replace(A, test_inputs=A.test_inputs + B.test_inputs)
    first = fake_solve(two_tests, B, steps=5).submission
    if lost:
        out.with_name(lost).unlink()
    assert fake_solve(BadTask("a", tests, "unreadable"), B, steps=5).submission == solver.read_submission(out) == first


@pytest.mark.parametrize("name", ["out.json", "out.run.jsonl"])
@pytest.mark.parametrize("text", ['{"to do": ["buy milk"]}', "[1, 2]", "my notes"])
def test_a_file_of_another_kind_is_refused_and_left_alone(fake_solve, out, weights, name, text):
    out.with_name(name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: is not a (submission|run record)"):
        fake_solve(A)
    assert {path.name for path in out.parent.iterdir()} == {name, weights.name}
    assert out.with_name(name).read_text() == text


def test_each_submission_of_other_making_is_kept_once_and_named(fake_solve, out, caplog):
    theirs = write_json(out, {"a": THEIRS, "b": THEIRS}).read_bytes()
    assert "out.kept-1.json" in fake_solve(A, steps=5).summary()
    assert "out.kept-1.json" in caplog.text
    assert "kept as" not in fake_solve(A, steps=6).summary()
    assert (solver.read_submission(out)["b"], copies(out)) == (THEIRS, [theirs])
    edited = write_json(out, solver.read_submission(out) | {"a": [THEIRS[0] | {"attempt_2": [[9]]}]}).read_bytes()
    fake_solve(A, steps=6)
    assert copies(out) == [theirs, edited]


@pytest.mark.parametrize("content", [{"z": THEIRS}, {"a": [{"attempt_1": [[0] * 31], "attempt_2": None}]}])
def test_what_a_run_cannot_use_of_such_a_submission_is_only_in_the_copy(fake_solve, out, content):
    theirs = write_json(out, content).read_bytes()
    fake_solve(A, **NO_TIME)
    assert (json.loads(out.read_text()), copies(out)) == ({"a": [{"attempt_1": [[0]], "attempt_2": [[1]]}]}, [theirs])


def test_a_second_run_on_one_output_is_refused_before_it_writes(fake_solve, out):
    with exclusive(out), pytest.raises(InputError, match="another run is writing it"):
        fake_solve(A)
    assert not out.exists()


def test_a_new_revision_of_a_method_reuses_nothing(fake_solve, monkeypatch):
    fake_solve(A, steps=5)
    monkeypatch.setattr(config, "REVISION", config.REVISION + 1)
    assert not fake_solve(A, steps=5).results["a"].reused


def test_the_first_releases_files_open_and_their_answers_stay_until_there_are_better_ones(fake_solve, out):
    written = Path(__file__).with_name("format1")  # by 8decc08, with 30 steps on each of A and B
    shutil.copy(written / "answers.json", out)
    shutil.copy(written / "record.jsonl", out.with_name("out.run.jsonl"))
    old, entries = solver.read_submission(out), list(read_record(out.with_name("out.run.jsonl")))
    assert {entry.task_id: entry.result.attempts for entry in entries} == old
    assert [entry.task_digest for entry in entries] == [A.digest(), B.digest()]
    assert fake_solve(A, B, seconds_per_task=0.5).submission == old
    assert standing_steps(out) == 30
    out.unlink()
    assert fake_solve(A, B, **NO_TIME).submission == old
    new = fake_solve(A, steps=30).submission
    assert solver.read_submission(out) == old | new != old
    assert not copies(out)


@pytest.mark.parametrize("task_id", ["a", "buggy"])
def test_a_test_input_that_repeats_a_demo_is_answered_even_with_no_time_or_after_failures(fake_solve, out, task_id):
    task = Task(task_id, A.demos, (A.demos[1].input, *A.test_inputs))
    write_json(out, {task_id: THEIRS * 2})
    for _ in range(2):
        repeated, other = fake_solve(task, **NO_TIME if task_id == "a" else {}).submission[task_id]
        assert (repeated["attempt_1"], [other]) == (A.demos[1].output.tolist(), THEIRS)
    assert len(copies(out)) == 1


@pytest.mark.parametrize(
    ("options", "steps"), [({"methods": None}, 20), ({"methods": None, "fresh": True}, 0), ({"methods": "search"}, 0)]
)
def test_a_search_replaces_a_trained_answer_only_if_it_is_asked_to(fake_solve, out, options, steps):
    fake_solve(A, steps=20, methods=None)
    for _ in range(2):  # which reuses the result, unless it is fresh
        assert fake_solve(A, seconds_per_task=1, **options).results["a"].status is solver.Status.SEARCHED
        assert standing_steps(out) == steps


def test_the_first_releases_votes_can_be_merged_and_added_to(fake_solve, out):
    written = Path(__file__).with_name("format1")
    shutil.copy(written / "answers.json", out)
    shutil.copy(written / "record.jsonl", out.with_name("out.run.jsonl"))
    merged = solver.merge(out, [A, B])
    assert (merged.submission, merged.trusts) == (solver.read_submission(out), {})
    added = fake_solve(A, B, steps=3, add=True).results
    assert {key: one.steps for key, one in added.items()} == {
        key: 30 if one.settled else 33 for key, one in merged.results.items()
    }
    assert not any(one.lacks_confidence for one in added.values())
