import numpy as np
import pytest

from solver import InputError
from solver.arc.corpus import load_corpus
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


def test_the_public_formats(tmp_path):
    write_json(tmp_path / "tasks" / "rearc.json", [A, {"input": [[0]] * 31, "output": [[0]]}, B])
    write_json(tmp_path / "synth" / "task.json", [C])
    write_json(tmp_path / "golf.json", {"train": [A], "test": [B], "arc-gen": [C]})
    write_json(tmp_path / "metadata.json", {"rearc": {"runtime": 1.5}})
    assert contents(tmp_path) == {"rearc": [A, B], "synth": [C], "golf": [A, B, C]}


def test_a_solutions_file_adds_the_test_pairs(tmp_path):
    tasks = write_json(tmp_path / "c.json", {"a": {"train": [A], "test": [{"input": B["input"]}]}})
    assert contents(tasks) == {"a": [A]}
    assert contents(write_json(tmp_path / "s.json", {"a": [B["output"]]}), tasks) == {"a": [A, B]}


def test_packed_files_alone_in_a_folder_and_among_other_sources(tmp_path):
    np.savez(tmp_path / "p.npz", **PACKED)
    assert contents(tmp_path) == {"a": [A], "b": [B, C]}
    assert contents(write_json(tmp_path / "a.json", [C]), tmp_path / "p.npz") == {"a": [A, C], "b": [B, C]}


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


def test_a_real_packed_file():
    pairs = load_corpus([shared_file("data/pairs/position-study.npz")])
    assert (len(pairs), len(pairs.task_ids())) == (89_535, 9)
