import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from solver import Pair, load_tasks
from solver.arc.pairs import PairTable
from solver.models.catalogue import PRESETS
from solver.models.families import build_model
from solver.models.headers import read_header
from solver.models.paper.canvas import Placements, draw_canvases
from solver.models.paper.checkpoints import infer_config, their_name, their_shapes
from solver.models.paper.importing import TRAINING_IDS, import_varc
from solver.models.store import load_model
from tests.helpers import ROOT, TINY_UNET, shared_file, tiny_model

PARAMETERS = {
    "vit-6m": 5_942_320,
    "vit-18m": 17_385_008,
    "vit-66m": 66_257_200,
    "unet-7m": 7_661_340,
    "unet-17m": 17_208_780,
    "unet-55m": 54_548_380,
}
CONFIG = TINY_UNET.changed({"width": 40, "heads": 1, "groups": 4})


@pytest.fixture
def checkpoint():
    """As the authors' code writes one."""
    state = tiny_model([""] * 400, CONFIG).state_dict()
    state = {f"_orig_mod.{their_name('unet', name)}": tensor for name, tensor in state.items()}
    return {"model_state": state, "config": {"image_size": 16, "num_heads": 8}, "epoch": 9, "best_eval_accuracy": 0.5}


def imported(family, tmp_path):
    import_varc(str(shared_file(f"varc/{family}-tiny.pt")), tmp_path / "w")
    return load_model(tmp_path / "w"), safetensors.torch.load_file(
        shared_file(f"varc/{family}-tiny-expected.safetensors")
    )


@pytest.mark.parametrize("family", ["vit", "unet"])
def test_logits_match_the_reference(family, tmp_path):
    model, expected = imported(family, tmp_path)
    logits = model.canvas_logits(expected["task_ids"], expected["inputs"]).permute(0, 3, 1, 2)
    assert_close(logits, expected["logits"], rtol=0, atol=1e-5)


def test_canvases_and_the_packed_loss_match_the_reference(tmp_path):
    model, expected = imported("vit", tmp_path)
    pairs = [Pair(*(expected[f"grid_{end}.{i}"].numpy().astype(np.uint8) for end in ("in", "out"))) for i in range(4)]
    placements = Placements(expected["scales"].numpy(), expected["offsets_xy"].flip(1).numpy())
    inputs, targets = draw_canvases(PairTable.from_groups([("t", pairs)]), placements, 20)
    np.testing.assert_array_equal([inputs, targets], [expected["inputs"], expected["targets"]])
    batch = model.make_batch(expected["task_ids"].numpy(), inputs, targets, 1 / (targets != 10).sum(), few_shapes=False)
    assert_close(model(batch), expected["loss"].reshape(()), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", PARAMETERS)
def test_presets_have_the_published_sizes_and_are_recognised_from_their_shapes(name):
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in build_model(PRESETS[name], []).parameters()) == PARAMETERS[name]
    assert infer_config(their_shapes(PRESETS[name], 400), {}) == PRESETS[name]


@pytest.mark.parametrize("name", ["vit-18m", "unet-55m"])
def test_the_real_layouts_have_the_published_keys(name):
    published = json.loads(shared_file(f"varc/keys-{name}.json").read_text())
    assert {key: list(shape) for key, shape in their_shapes(PRESETS[name], 400).items()} == published


def test_a_table_of_400_gets_the_training_tasks_ids_and_nothing_is_replaced(cli, checkpoint, tmp_path):
    torch.save(checkpoint, tmp_path / "c.pt")
    assert cli("import-varc", tmp_path / "c.pt", "--out", tmp_path / "w")[0] == 0
    header = read_header(tmp_path / "w")
    assert header.config == CONFIG
    assert header.task_ids == TRAINING_IDS.read_text().split() == [task.id for task in load_tasks("arc1-train")]
    assert header.training[0]["best_eval_accuracy"] == 0.5
    assert_close(load_model(tmp_path / "w").state_dict(), tiny_model([""] * 400, CONFIG).state_dict(), rtol=0, atol=0)
    assert "never replaced" in cli("import-varc", tmp_path / "c.pt", "--out", tmp_path / "w")[1]
    assert "is an input of the run" in cli("import-varc", tmp_path / "c.pt", "--out", tmp_path / "c.pt")[1]
    assert "is not a weight file" in cli("import-varc", tmp_path / "other.pt", "--out", tmp_path / "c.pt")[1]
    assert "needs import-varc" in cli("--tasks", "arc1-train", "--limit", 1, "--weights", tmp_path / "c.pt")[1]


def test_every_missing_surplus_and_mis_shaped_key_is_named(cli, checkpoint, tmp_path):
    state = checkpoint["model_state"]
    del state["_orig_mod.encoder.conv_out.bias"], state["_orig_mod.encoder.conv_in.weight"]
    state |= {"module.extra": torch.zeros(1), "_orig_mod.color_embed.weight": torch.zeros(11, 4)}
    torch.save(checkpoint, tmp_path / "c.pt")
    code, said = cli("import-varc", tmp_path / "c.pt", "--out", tmp_path / "w")
    assert (code, (tmp_path / "w").exists()) == (2, False)
    assert said == (
        f"error: {tmp_path / 'c.pt'}: missing keys: encoder.conv_in.weight, encoder.conv_out.bias; "
        "surplus keys: extra; mis-shaped keys: color_embed.weight is [11, 4], not [12, 4]\n"
    )


def test_other_rotary_tables_are_refused(cli, tmp_path):
    checkpoint = torch.load(shared_file("varc/vit-tiny.pt"), weights_only=True)
    checkpoint["model_state"]["_orig_mod.encoder.layers.1.self_attn.rotary.freqs_sin"] *= -1
    torch.save(checkpoint, tmp_path / "c.pt")
    assert (
        "layers.1.self_attn.rotary.freqs_sin is not"
        in cli("import-varc", tmp_path / "c.pt", "--out", tmp_path / "w")[1]
    )


def test_a_checkpoint_saved_from_a_gpu_loads_without_one(checkpoint, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:7")
        torch.save(checkpoint, tmp_path / "c.pt")
    assert import_varc(str(tmp_path / "c.pt"), tmp_path / "w").config == CONFIG


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("code", "nothing else is unpickled"),
        ("cut", "not a whole"),
        ("bare", 'no "model_state"'),
        ("absent", "no such"),
    ],
)
def test_a_file_that_is_no_checkpoint_is_refused_and_never_run(cli, checkpoint, tmp_path, fault, message):
    path = tmp_path / "c.pt"
    contents = {"code": checkpoint | {"epoch": MakesFolder(tmp_path / "ran")}, "bare": checkpoint["model_state"]}
    if fault != "absent":
        torch.save(contents.get(fault, checkpoint), path)
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:-1000])
    code, said = cli("import-varc", path, "--out", tmp_path / "w")
    assert (code, said.count("\n"), (tmp_path / "ran").exists()) == (2, 1, False)
    assert message in said


IMPORT_BOTH = """
from solver.cli import main
for name in "unet", "vit":
    print("exit", main(["import-varc", name, "--out", name]))
"""


def test_a_short_name_downloads_from_a_stand_in_for_the_hub(checkpoint, tmp_path):
    torch.save(checkpoint, tmp_path / "c.pt")
    content = (tmp_path / "c.pt").read_bytes()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            found = self.path == "/VisionARC/offline_train_Unet/resolve/main/checkpoint_best.pt"
            self.send_response(200 if found else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content) * found))
            self.end_headers()
            return found

        def do_GET(self):
            self.wfile.write(content * self.do_HEAD())

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path), "no_proxy": "*"}
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | hub
        environment["PYTHONPATH"] = str(ROOT)
        done = subprocess.run(
            [sys.executable, "-c", IMPORT_BOTH], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        server.shutdown()
    assert re.findall("exit (.)", done.stdout) == ["0", "1"], done.stderr
    assert read_header(tmp_path / "unet").training[0]["sha256"] == hashlib.sha256(content).hexdigest()
    assert "error: checkpoint_best.pt of the Hugging Face repository VisionARC/offline_train_ViT cannot" in done.stderr


def test_without_the_hub_package_the_message_says_how_to_get_it(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert "pip install huggingface_hub" in cli("import-varc", "vit", "--out", tmp_path / "w")[1]
