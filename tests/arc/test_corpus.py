import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest

from solver import InputError
from solver.arc.corpus import PACKED as PACKED_KIND
from solver.arc.corpus import load_corpus, load_sources
from tests.helpers import shared_file, write_json

A, B, C = ({"input": [[n, 0]], "output": [[n], [9]]} for n in (1, 2, 3))
PACKED = {
    "task_ids": np.array(["a", "b"]),
    "task": np.array([0, 1, 1], np.int16),
    "shapes": np.array([[1, 2, 2, 1]] * 3, np.uint8),
    "cells": np.array([1, 0, 1, 9, 2, 0, 2, 9, 3, 0, 3, 9], np.uint8),
}


def contents(*sources):
    table, found = load_corpus(sources), {}
    for row in range(len(table)):
        pair = {key: grid.tolist() for key, grid in table.pair(row)._asdict().items()}
        found.setdefault(table.group_ids[table.group[row]], []).append(pair)
    return found


def test_the_public_formats(tmp_path, caplog):
    write_json(tmp_path / "tasks" / "rearc.json", [A, {"input": [[0]] * 31, "output": [[0]]}, B])
    write_json(tmp_path / "synth" / "task.json", [C])
    write_json(tmp_path / "golf.json", {"train": [A], "test": [B], "arc-gen": [C]})
    write_json(tmp_path / "metadata.json", {"rearc": {"runtime": 1.5}})
    assert contents(tmp_path) == {"rearc": [A, B], "synth": [C], "golf": [A, B, C]}
    assert "(no ARC data): metadata.json." in caplog.text
    assert "side above 30: 1 of rearc." in caplog.text


@pytest.mark.parametrize("examples", [[A, B], [list(A.values()), list(B.values())]], ids=["objects", "lists"])
def test_generated_problems(tmp_path, examples):
    record = {"source": "def main(): ...", "examples": examples}
    write_json(tmp_path / "one.json", record)
    write_json(tmp_path / "bare.json", examples)
    write_json(tmp_path / "by id.json", {"x": examples, "y": record})
    (tmp_path / "many.jsonl").write_text(f"{json.dumps(record)}\n{json.dumps(record | {'name': 'z'})}\n")
    (tmp_path / "pairs.jsonl").write_text(f"{json.dumps(A)}\n{json.dumps(B)}\n")
    assert contents(str(tmp_path)) == {task_id: [A, B] for task_id in ("one", "bare", "x", "y", "many-1", "z", "pairs")}


def test_a_solutions_file_adds_the_test_pairs(tmp_path):
    tasks = write_json(tmp_path / "c.json", {"a": {"train": [A], "test": [{"input": B["input"]}]}})
    assert contents(tasks) == {"a": [A]}
    assert contents(write_json(tmp_path / "s.json", {"a": [B["output"]]}), tasks) == {"a": [A, B]}


def test_packed_files_alone_in_a_folder_and_among_other_sources(tmp_path):
    np.savez(tmp_path / "p.npz", **PACKED)
    assert contents(tmp_path) == {"a": [A], "b": [B, C]}
    assert contents(write_json(tmp_path / "a.json", [C]), tmp_path / "p.npz") == {"a": [A, C], "b": [B, C]}
    table, origins = load_sources([tmp_path / "a.json", tmp_path / "p.npz"])
    assert (table.group_ids, origins) == (("a", "b", "a"), [1, 1, 0])
    np.savez(tmp_path / "mine.npz", cells=PACKED["cells"])
    assert [PACKED_KIND.matches(tmp_path / name) for name in ("p.npz", "mine.npz", "a.json")] == [True, False, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cells": PACKED["cells"][:-1]}, "cells is uint8 of shape"),
        ({"cells": PACKED["cells"] + 1}, "cells runs from 1 to 10"),
        ({"task": PACKED["task"] + 1}, "task runs from 1 to 2"),
        ({"shapes": PACKED["shapes"] * 20}, "shapes runs from 20 to 40"),
        ({"task_ids": np.array(["a", None])}, "not a readable file"),
    ],
)
def test_a_damaged_packed_file_never_reaches_a_kernel(tmp_path, change, message):
    np.savez(tmp_path / "p.npz", **PACKED | change)
    with pytest.raises(InputError, match=f"p.npz: {message}"):
        load_corpus([tmp_path / "p.npz"])


@pytest.mark.parametrize(
    ("descr", "listed", "message"),
    [
        ("|u1", None, "header of cells.npy claims"),
        ("<U0", None, "header of cells.npy claims"),
        ("|u1", 10**12, "limit is"),
    ],
)
def test_sizes_that_a_packed_file_only_claims_are_not_allocated(tmp_path, descr, listed, message):
    np.savez(tmp_path / "p.npz", **{name: array for name, array in PACKED.items() if name != "cells"})
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(tmp_path / "p.npz", "a") as archive:
        archive.writestr("cells.npy", header.getvalue())
        archive.getinfo("cells.npy").file_size += listed or 0
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            load_corpus([tmp_path / "p.npz"])
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_real_packed_file():
    pairs = load_corpus([shared_file("data/pairs/position-study.npz")])
    assert (len(pairs), len(pairs.task_ids())) == (89_535, 9)
