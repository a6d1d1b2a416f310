from xml.etree import ElementTree

import numpy as np
import pytest

from solver.models.headers import read_header
from solver.reports import charts
from tests.helpers import (
    make_task,
    task_json,
    write_json,
)

TASK, _ = make_task("a", np.fliplr, 0)


@pytest.mark.parametrize(("low", "high"), [(0.5, 0.5), (1.01, 1.02), (0.2, 0.9), (0.3, 4), (0.011, 9), (1e-6, 3)])
def test_a_logarithmic_axis_has_numbers_over_any_range_and_steps_are_whole(low, high):
    _, [axes] = charts.panels()
    charts.draw_lines(axes, {"": ([1, 2], [high, low])}, "Step", "Loss", log="y")
    bottom, top = axes.get_ylim()
    numbers = {label.get_text() for label in axes.get_yticklabels() if bottom <= label.get_position()[1] <= top}
    assert 3 <= len(numbers) <= 10
    assert all(tick.is_integer() for tick in axes.get_xticks())


def test_training_leaves_a_chart_of_the_whole_run(tmp_path, cli, tiny_weights):
    source, out = write_json(tmp_path / "a.json", task_json(TASK)), tmp_path / "new.safetensors"
    for steps in (2, 4):
        command = "train", "--data", source, "--weights", tiny_weights, "--out", out, "--workers", 1
        assert cli(*command, "--steps", steps, "--set", "batch_cells=64")[0] == 0
    assert [step for step, _, _ in read_header(out).training[-1]["curve"]] == [2, 4]
    assert "Training loss" in "".join(ElementTree.parse(f"{out}.svg").getroot().itertext())
