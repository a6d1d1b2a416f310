import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

from solver.cli import train
from solver.models.catalogue import PRESETS
from solver.models.headers import read_header
from solver.models.settings import offline_method
from tests.helpers import TINY, make_task, task_json, train_in_process, write_json
from tools import ablate
from tools.evaluate.arms import parse_arm
from tools.outputs import results_with, table_headed


def training_options(text):
    return train.make_parser().parse_args(["--data", "x", "--out", "y", *shlex.split(text)])


@pytest.mark.parametrize("preset", ["compact", "vit-6m", "unet-7m"])
def test_every_variant_is_made_of_existing_options(preset):
    for variants in ablate.ablations(PRESETS[preset]).values():
        for training, solving in variants.values():
            options = training_options(training or "")
            config, _ = offline_method(PRESETS[preset], dict(options.settings), on_gpu=False, has_weights=False)
            assert all(str(getattr(config, name)) == value for name, value in options.settings)
            assert parse_arm(f"a={solving}").options["joint"] == ("--joint" in solving)


@pytest.mark.parametrize("canvas", [24, 64])
def test_every_rung_of_the_priors_has_as_many_patches_as_the_given_model(canvas):
    given = replace(PRESETS["vit-6m"], canvas=canvas)
    rungs = [given.changed(dict(training_options(one.training).settings)) for one in ablate.priors(given).values()]
    assert {rung.canvas / rung.patch for rung in rungs} == {canvas / 2}
    assert len(set(rungs)) == 7


def test_an_ablation_trains_the_same_model_and_leaves_a_table_and_a_chart(tmp_path, tiny_weights, monkeypatch, cli):
    train_in_process(monkeypatch)
    monkeypatch.setitem(ablate.SHARED, "tasks", {"1": ablate.Variant("--limit 1"), "0": ablate.RANDOM})
    source = write_json(tmp_path / "tasks.json", {x: task_json(*make_task(x, np.flipud, ord(x))) for x in "ab"})
    arguments = ["--tasks", source, "--only", "a", "--out", tmp_path, "--weights", tiny_weights, "--solve=--steps 1"]
    arguments = [*map(str, arguments), "--ablations", "tasks"]
    assert ablate.main(arguments) == 2
    assert ablate.main([*arguments, f"--train=--data {source} --steps 1 --workers 1"]) == 0
    header = read_header(tmp_path / "trained-limit-1.0.safetensors")
    assert (header.config, header.task_ids) == (TINY, ["a"])
    assert list(json.loads((tmp_path / "ablations.json").read_text())) == ["tasks: 1", "tasks: 0"]
    assert (tmp_path / "tasks.svg").exists()
    assert table_headed(ablate.COLUMNS).matches(tmp_path / "ablations.md")
    assert results_with(ablate.SIGNALS[0]).matches(tmp_path / "ablations.json")


@pytest.mark.parametrize("name", ["ablations.json", "ablations.md", "views.svg"])
def test_no_file_of_another_kind_is_replaced(tmp_path, capsys, name):
    (tmp_path / name).write_text('{"mine": 1}')
    assert ablate.main(["--tasks", "unread", "--out", str(tmp_path)]) == 2
    assert f"{name}: is not" in capsys.readouterr().err
