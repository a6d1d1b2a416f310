"""The submission and the run record, from one run to the next."""

import errno
import io
import json
import os
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from solver import InputError, Origin, SolverError
from solver.models.store import save_model
from solver.solving import output, record
from tests.helpers import make_task, tiny_model, write_json

FILLER = [{"attempt_1": [[0]], "attempt_2": [[1]]}]
TASK, OTHER = (make_task("a", np.flipud, seed)[0] for seed in range(2))
# As the first released version writes it.
RECORDED = (
    '{"format":"arc-solver-run","version":1,"run":"r","settings":{}}\n'
    '{"format":"arc-solver-run","version":1,"run":"r","id":"a","task":"t","status":"trained","steps":3,"views":8,'
    '"seconds":1.5,"predict_seconds":0.5,"error":"","faults":["worker died (exit code -9)"],'
    '"candidates":[[{"share":0.75,"grid":["012","345"]},{"share":0.25,"grid":["9"]}],[]]}\n'
)


@pytest.fixture
def written(tmp_path):
    return lambda: json.loads((tmp_path / "out.json").read_text())


def reused(run):
    return [task_id for task_id, result in run.results.items() if result.reused]


def test_a_version_1_record_opens_whole_and_is_written_alike(tmp_path):
    (tmp_path / "r").write_text(RECORDED)
    [entry] = record.read_record(tmp_path / "r")
    assert [(grid.tolist(), share) for grid, share in entry.result.candidates[0]] == [
        ([[0, 1, 2], [3, 4, 5]], 0.75),
        ([[9]], 0.25),
    ]
    assert entry.result.candidates[0][1].origins == (Origin("network", 0.25, views=entry.result.views),)
    written = (record.encode_settings("r", {}) + record.encode(entry)).decode()
    assert re.sub(r',"origins":\[.*?\]|,"settled":false', "", written) == RECORDED


@pytest.mark.parametrize(
    "change", [('"012"', '"01x"'), ('"012"', '"0"'), ('["9"]', "[]"), ("trained", "?"), ('"steps"', '"s"')]
)
def test_a_damaged_line_is_passed_over(tmp_path, caplog, change):
    (tmp_path / "r").write_text(RECORDED.replace(*change) + "[1]\n" + RECORDED)
    assert len(list(record.read_record(tmp_path / "r"))) == 1
    assert "2 damaged lines" in caplog.text


def test_a_newer_record_is_refused_and_nothing_is_touched(fake_solve, tmp_path):
    (tmp_path / "out.run.jsonl").write_text(RECORDED.replace('"version":1', '"version":2'))
    with pytest.raises(InputError, match=r"out\.run\.jsonl: has version 2"):
        fake_solve("a")
    assert not (tmp_path / "out.json").exists()


def test_the_same_call_resumes_even_after_a_line_was_cut_short(fake_solve, tmp_path, written):
    whole = fake_solve("a", "b", "buggy", steps=5)
    path, answers = tmp_path / "out.run.jsonl", written()
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:3])[:-20])
    (tmp_path / "out.json").unlink()
    assert reused(fake_solve("a", "b", "buggy", steps=5)) == ["a"]
    again = fake_solve("a", "b", "buggy", steps=5)
    assert (reused(again), written()) == (["a", "b"], answers)
    assert replace(again.results["a"], reused=False, candidates=[]) == replace(whole.results["a"], candidates=[])


def test_reuse_follows_the_grids_the_weights_and_every_setting_and_not_the_id(fake_solve, tmp_path):
    fake_solve(TASK, steps=5)
    assert reused(fake_solve(replace(TASK, id="renamed"), steps=5, workers=2)) == ["renamed"]
    save_model(tiny_model(["t"]), tmp_path / "other", [])
    changes = [{"steps": 6}, {"seed": 1}, {"runs": 2}, {"joint": True}, {"settings": {"views": 8}}, {"fresh": True}]
    for change in [*changes, {"weights": tmp_path / "other"}]:
        assert not reused(fake_solve(TASK, **{"steps": 5} | change)), change
    for task in (OTHER, replace(TASK, demos=TASK.demos[1:]), replace(TASK, test_inputs=OTHER.test_inputs)):
        assert not reused(fake_solve(task, steps=5))


def test_a_rerun_keeps_finished_answers_until_it_has_new_ones(fake_solve, written):
    fake_solve(TASK, "b", steps=5)
    answers = written()
    run = fake_solve(TASK, "b", "c", budget=0.1)
    assert written() == answers | {"c": FILLER}
    assert "earlier run, for want of better ones: 2 tasks" in run.summary()
    fake_solve(replace(TASK, id="buggy"), steps=6)
    assert written() == answers | {"c": FILLER, "buggy": answers["a"]}
    fake_solve(OTHER, "b", budget=0.1)  # under the id of TASK
    assert written() == {"a": FILLER, "b": answers["b"], "c": FILLER, "buggy": answers["a"]}


def test_answers_with_no_record_are_kept_too_if_they_fit(fake_solve, tmp_path, written):
    theirs = [{"attempt_1": [[7]], "attempt_2": [[8]]}]
    write_json(tmp_path / "out.json", {"buggy": theirs})
    assert fake_solve("buggy").submission == fake_solve("buggy").submission == {"buggy": theirs}
    write_json(tmp_path / "out.json", {"a": theirs, "b": theirs * 2, "c": [{"attempt_1": [[7]], "attempt_2": []}]})
    fake_solve("a", "b", "c", budget=0.1)
    assert written() == {"a": theirs, "b": FILLER, "c": [{"attempt_1": [[7]], "attempt_2": [[1]]}]}


@pytest.mark.parametrize("recovers", [True, False])
def test_a_full_disk_leaves_the_last_good_file_and_the_run_goes_on(
    fake_solve, monkeypatch, tmp_path, written, recovers
):
    note, fsync, noted = output.OutputWriter.note, os.fsync, []

    def filling(writer, task_id):
        noted.append(task_id)
        note(writer, task_id)

    def full(descriptor):
        if noted and not (recovers and len(noted) == 3):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    monkeypatch.setattr(output.OutputWriter, "note", filling)
    monkeypatch.setattr(os, "fsync", full)
    if recovers:
        assert fake_solve("a", "b", "c").submission == written()
        assert reused(fake_solve("a", "b", "c")) == ["a", "b", "c"]
    else:
        with pytest.raises(SolverError, match=r"out\.json: cannot be written: No space"):
            fake_solve("a", "b", "c")
        assert written() == dict.fromkeys("abc", FILLER)
    assert noted == ["a", "b", "c"]
    assert not list(tmp_path.glob(".*partial"))


def test_on_a_nearly_full_disk_the_record_leaves_the_room_to_the_submission(fake_solve, monkeypatch, tmp_path, written):
    monkeypatch.setattr(record.shutil, "disk_usage", lambda path: SimpleNamespace(free=10_000))
    assert fake_solve("a", "b").submission == written() != dict.fromkeys("ab", FILLER)
    assert not (tmp_path / "out.run.jsonl").exists()


def test_a_log_that_cannot_be_written_does_not_end_the_run(fake_solve, monkeypatch):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("sys.stderr", Full())
    assert fake_solve("slow", "a", progress=True).trained == 2
