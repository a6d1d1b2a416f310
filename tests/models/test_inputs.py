"""Weights are loaded by the names of their inputs. The fixtures are of format 1, from the first release."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from solver import InputError
from solver.models.compact.inputs.table import INPUTS
from solver.models.headers import read_header
from solver.models.store import load_model, load_optimiser_state, save_model
from tests.helpers import FIXTURES, ROOT, fixture_logits, tiny_model
from tools import inputs

OLD_LOGITS = np.load(FIXTURES / "format1-logits.npz")["logits"]


@pytest.mark.parametrize("name", ["format1.safetensors", "format1.safetensors.checkpoint"])
def test_a_file_of_format_1_gives_its_logits_and_so_does_its_copy_in_todays_format(name, tmp_path):
    assert read_header(FIXTURES / name).version == 1
    save_model(load_model(FIXTURES / name), tmp_path / "w", [])
    assert json.loads(read_header(tmp_path / "w").metadata()["inputs"]) == INPUTS
    for path in (FIXTURES / name, tmp_path / "w"):
        np.testing.assert_allclose(fixture_logits(load_model(path)), OLD_LOGITS, atol=1e-4)


def saved_with(path, model, names):
    """As a solver that had only these inputs, in this order, would have written it, and the tensors that it held."""
    tensors, ours = model.state_dict(), model.input_axes(INPUTS)
    for name, axis in model.input_axes(names).items():
        parts = dict(
            zip(ours[name].segments, tensors[name].split([*ours[name].segments.values()], axis.dim), strict=True)
        )
        parts["padding"] = torch.ones(len(tensors[name]), axis.segments.get("padding", 0))
        tensors[name] = torch.cat([parts[segment] for segment in axis.segments], axis.dim)
    save_model(model, path, [])
    state = {f"optimiser.{name}.velocity": tensor.clone() for name, tensor in tensors.items()}
    safetensors.torch.save_file(tensors | state, path, read_header(path).metadata() | {"inputs": json.dumps(names)})
    return path


def test_the_order_of_a_files_inputs_changes_no_logit(tmp_path):
    model = tiny_model(["flip", "part"])
    path = saved_with(tmp_path / "w", model, {kind: names[::-1] for kind, names in INPUTS.items()})
    np.testing.assert_array_equal(fixture_logits(load_model(path)), fixture_logits(model))


def test_inputs_that_a_file_lacks_change_no_logit_and_can_be_learnt(tmp_path):
    lacking = {"cell.is_background", "link.ray.up", "ray.up", "neighbour.left", "twin", "site"}
    names = {kind: [name for name in names if name not in lacking] for kind, names in INPUTS.items()}
    path = saved_with(tmp_path / "w", tiny_model(["flip", "part"]), names)
    model = load_model(path)
    loaded, state = model.state_dict(), load_optimiser_state(path, model)
    for name, axis in model.input_axes(INPUTS).items():
        tensors = tiny_model().state_dict()[name], loaded[name], state[f"{name}.velocity"]
        parts = (tensor.split([*axis.segments.values()], axis.dim) for tensor in tensors)
        for segment, saved, weight, velocity in zip(axis.segments, *parts, strict=True):
            if segment.split()[-1] in lacking:
                assert not velocity.any()
                assert weight.any() == name.endswith("message.weight")  # a new pool's message is read by zeros
            elif segment != "padding":
                assert weight.any()
                assert (weight.shape, torch.equal(weight, velocity)) == (saved.shape, True)


@pytest.mark.parametrize("kind", INPUTS)
def test_an_input_that_the_solver_does_not_know_is_refused_by_name(cli, tiny_weights, tmp_path, kind):
    names = json.dumps(INPUTS | {kind: ["knights_move", *INPUTS[kind][1:]]})
    metadata = read_header(tiny_weights).metadata() | {"inputs": names}
    safetensors.torch.save_file(tiny_model().state_dict(), tmp_path / "w", metadata)
    with pytest.raises(InputError, match=f"{kind} that this solver does not know: knights_move"):
        load_model(tmp_path / "w")
    assert (
        cli("train", "--data", "x", "--out", tmp_path / "out", "--weights", tmp_path / "w", "--devices", "cpu")[0] == 2
    )


NEW_LINK = {  # file: the line that it follows, and its own
    "solver/models/compact/inputs/table.py": (
        "LINK_TABLE = [\n",
        '    Links("knight", "far", "Two down, one right"),\n',
    ),
    "solver/models/compact/inputs/links.py": (
        "            cell = row * stride + col\n",
        '            links[cell, link_at("knight")] = link_to(row + 2, col + 1, height, width, stride)\n',
    ),
    "tools/plain/cells.py": ("        places = {\n", '            "knight": [(row + 2, col + 1)],\n'),
}
WITH_NEW_LINK = """
import numpy as np
from solver.models.compact import ops
from solver.models.compact.inputs.packing import pack
from solver.models.compact.inputs.table import link_at
from solver.models.store import load_model, load_optimiser_state
from tests.helpers import FIXTURES, fixture_examples, fixture_logits
from tools.plain.cells import describe

ops._has_kernels = lambda x: False
examples, views = fixture_examples()
cells, _ = pack(examples, np.arange(1), views)
assert cells.links[0, link_at("knight")] == 2 * examples.frames[0, 1] + 1
for name, wanted in describe(examples, 0, views, 0).items():
    np.testing.assert_array_equal(getattr(cells, name)[: len(wanted)], wanted)
model = load_model(FIXTURES / "format1.safetensors.checkpoint")
state = load_optimiser_state(FIXTURES / "format1.safetensors.checkpoint", model)
assert state["blocks.0.expand.weight.velocity"].shape == model.blocks[0].expand.weight.shape
np.save("logits.npy", fixture_logits(model))
"""


def test_a_new_link_is_an_entry_a_kernel_and_a_plain_twin_and_leaves_old_logits_unchanged(tmp_path):
    """In a copy of the source. Its kernels run uncompiled, which is far quicker for a few small grids."""
    for folder in ("solver", "tools", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name, (before, line) in NEW_LINK.items():
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(before, before + line))
    command, environment = [sys.executable, "-c", WITH_NEW_LINK], os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load(tmp_path / "logits.npy"), OLD_LOGITS, atol=1e-4)


def test_the_page_of_inputs_is_up_to_date():
    assert inputs.PAGE.read_text() == inputs.page(), "run python -m tools.inputs"
