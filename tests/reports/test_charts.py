from xml.etree import ElementTree

import numpy as np

from solver.models.headers import read_header
from tests.helpers import (
    make_task,
    task_json,
    write_json,
)

MARKUP = "<img src=x onerror=alert(1)>$\\frac$"
TASK, ANSWER = make_task(MARKUP, np.fliplr, 0)


def test_training_leaves_a_chart_of_the_whole_run(tmp_path, cli, tiny_weights):
    source, out = write_json(tmp_path / "a.json", task_json(TASK)), tmp_path / "new.safetensors"
    for steps in (2, 4):
        command = "train", "--data", source, "--weights", tiny_weights, "--out", out, "--workers", 1
        assert cli(*command, "--steps", steps, "--set", "batch_cells=64")[0] == 0
    assert [step for step, _, _ in read_header(out).training[-1]["curve"]] == [2, 4]
    assert "Training loss" in "".join(ElementTree.parse(f"{out}.svg").getroot().itertext())
