import itertools

import arckit
import numpy as np
import pytest

from solver import BadTask, InputError, Task
from solver.arc.conversion import as_tasks
from tests.helpers import write_json

RAW = {"train": [{"input": [[1, 2]], "output": [[2, 1]]}], "test": [{"input": [[3, 4]], "output": [[4, 3]]}]}
GRIDS = [[[1, 2]], [[2, 1]], [[3, 4]]]
ARRAYS = {"train": [(np.array(GRIDS[0]), [np.array([2, 1])])], "test": ({"input": [[np.int8(3), 4]]},)}
ARCKIT = arckit.Task("a", RAW["train"], RAW["test"])
OURS = Task("a", [GRIDS[:2]], [GRIDS[2]])


def contents(given):
    tasks = as_tasks(given)
    assert all(grid.dtype == np.uint8 for task in tasks for grid in task.grids())
    return {task.id: [grid.tolist() for grid in task.grids()] for task in tasks}


@pytest.mark.parametrize(
    "given", [{"a": RAW}, RAW | {"id": "a"}, {"a": ARRAYS}, {"a": OURS}, ARCKIT, arckit.data.TaskSet([ARCKIT]), OURS]
)
def test_every_way_to_hold_a_task_gives_the_same_task(given):
    assert contents(given) == contents([given]) == contents(iter([given])) == {"a": GRIDS}


def test_paths_names_and_dicts_without_an_id(tmp_path):
    path = write_json(tmp_path / "a.json", RAW)
    assert contents(path) == contents(str(path)) == {"a": GRIDS}
    assert list(contents(RAW)) == ["task"]
    assert list(contents([RAW, path, RAW])) == ["task-1", "a", "task-3"]
    assert len(as_tasks("arc2-eval")) == 120


@pytest.mark.parametrize("bad", [3, RAW | {"train": [{"input": object(), "output": [[1]]}]}, Task("b", None, 5)])
def test_one_bad_task_does_not_spoil_the_others(bad):
    good, other = as_tasks({"a": RAW, "b": bad})
    assert (type(good), type(other), other.id) == (Task, BadTask, "b")


@pytest.mark.parametrize(
    "given", [None, 3, b"a", {}, [], "", [None], GRIDS, np.array(1), {"a": [[[1]]]}, [RAW, 3], "absent.json"], ids=repr
)
def test_anything_else_is_refused(given):
    with pytest.raises(InputError):
        as_tasks(given)


def test_a_generator_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("solver.arc.conversion.MAX_TASKS", 5)
    with pytest.raises(InputError, match="too many tasks"):
        as_tasks(itertools.repeat(RAW))
