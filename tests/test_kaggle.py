"""The built folders, and the notebook in a real Jupyter kernel on a mock of Kaggle's mounts."""

import ast
import io
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location

import numpy as np
import pytest

import solver
from solver.models.headers import read_header
from solver.models.store import save_model
from tests.helpers import ROOT, TINY_VIT, make_task, pair_json, task_json, tiny_model, write_json

COMPETITION = "arc-prize-2026-arc-agi-2"
LAYOUTS = {
    "flat": (COMPETITION, "{name}-files"),
    "nested": (f"competitions/{COMPETITION}", "datasets/someone/{name}-files"),
}
MADE = [make_task(f"t{seed}", np.flipud, seed) for seed in range(4)]
FILLER = [{"attempt_1": [[0]], "attempt_2": [[1]]}]
# Root ignores permissions. In a user namespace of its own it is user 1000, with no such power.
NOT_ROOT = ["unshare", "--user", "--map-user=1000"] if getattr(os, "geteuid", int)() == 0 and os.name == "posix" else []
CHECK_CELL = """
import os
assert os.geteuid() != 0 and not os.access(os.environ["ARC_KAGGLE_ROOT"] + "/input", os.W_OK)
settings.get("commit_run", {}).update(tasks=2, steps=STEPS)
"""
# By steps in place of the budget, the scored run does the same on a machine of any speed.
UNTIMED = """
import solver
timed = solver.solve
solver.solve = lambda tasks, budget, **options: print("Budget:", budget) or timed(tasks, steps=2, **options)
"""
LAST_CELL = "import solver; assert solver.__file__.startswith(code) and os.path.exists(solver.__file__)"
OWN_CODE = ["solver/__init__.py", "solver.py", "launch.py"]  # an entrant's, in the notebook's folder
IMPORT_ALL = """
import importlib, pathlib
for path in sorted([*pathlib.Path("solver").rglob("*.py"), *pathlib.Path("tools").rglob("*.py")]):
    if path.name != "__main__.py":
        importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
"""
PYTHON = os.environ.get("KAGGLE_TEST_PYTHON", sys.executable)
BUILD = ROOT / "kaggle" / "build.py"
BUILDER = module_from_spec(spec_from_file_location("build", BUILD))  # kaggle/ is no package
BUILDER.__loader__.exec_module(BUILDER)
LAUNCH = module_from_spec(spec_from_file_location("launch", BUILD.with_name("launch.py")))
LAUNCH.__loader__.exec_module(LAUNCH)


def build(out, *options):
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        code = BUILDER.main(list(map(str, ["--user", "someone", "--out", out, *options])))
    return subprocess.CompletedProcess(options, code, stdout.getvalue(), stderr.getvalue())


def metadata(out):
    return [
        json.loads((out / name).read_text())
        for name in ("dataset/dataset-metadata.json", "notebook/kernel-metadata.json")
    ]


def settings_of(out):
    cell = json.loads((out / "notebook" / "notebook.ipynb").read_text())["cells"][1]
    return ast.literal_eval("".join(cell["source"]).removeprefix("settings = "))


class Kaggle:
    def __init__(self, folder, built, layout, name="arc-solver"):
        self.root, self.working, self.built = folder, folder / "working", built
        self.competition, dataset = (folder / "input" / part.format(name=name) for part in LAYOUTS[layout])
        shutil.copytree(built / "dataset", dataset)
        (self.working / "solver").mkdir(parents=True)
        for name in OWN_CODE:
            (self.working / name).write_text("mine")
        tasks = {task.id: task_json(task) for task, _ in MADE}
        write_json(self.competition / "arc-agi_test_challenges.json", tasks | {"huge": {"train": [], "test": [{}, {}]}})
        write_json(self.competition / "arc-agi_training_challenges.json", tasks)
        write_json(self.competition / "arc-agi_training_solutions.json", {t.id: [a.tolist()] for t, a in MADE})
        write_json(self.competition / "arc-agi_evaluation_challenges.json", {"wrong": tasks["t0"]})
        write_json(folder / "input" / "a-stray-dataset" / "arc-agi_test_challenges.json", {"wrong": tasks["t0"]})

    def run(self, rerun=False, steps=40, compiled=False):
        """The exit code, and all that the notebook showed."""
        if NOT_ROOT and (not shutil.which("unshare") or subprocess.run([*NOT_ROOT, "true"]).returncode):
            pytest.skip("running as root, and unable to become another user")
        notebook = json.loads((self.built / "notebook" / "notebook.ipynb").read_text())
        cell = notebook["cells"][1]
        notebook["cells"][2]["source"].insert(-1, UNTIMED * rerun)
        notebook["cells"].insert(2, cell | {"id": "check", "source": CHECK_CELL.replace("STEPS", str(steps))})
        notebook["cells"].append(cell | {"id": "last", "source": LAST_CELL})
        path = write_json(self.working / "notebook.ipynb", notebook)
        read_only = [self.root / "input", *(self.root / "input").rglob("*")]
        variables = {"ARC_KAGGLE_ROOT": self.root, "HOME": self.root / "input", "NUMBA_DISABLE_JIT": int(not compiled)}
        variables |= dict.fromkeys(["JUPYTER_RUNTIME_DIR", "IPYTHONDIR"], self.root / "jupyter")
        variables["KAGGLE_IS_COMPETITION_RERUN"] = "1" * rerun
        variables |= {"TMPDIR": self.root, "NUMBA_OPT": 1}  # nearly all of a compiled run here is compiling
        script = "from nbclient.cli import main; main()"
        for mounted in read_only:
            mounted.chmod(0o555)
        done = subprocess.run(
            [*NOT_ROOT, PYTHON, "-c", script, "--inplace", path],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            cwd=self.working,
            capture_output=True,
            text=True,
        )
        for mounted in read_only:
            mounted.chmod(0o755)
        assert {(self.working / name).read_text() for name in OWN_CODE} == {"mine"}
        outputs = [output for cell in json.loads(path.read_text())["cells"] for output in cell.get("outputs", [])]
        return done.returncode, "".join([done.stderr, *("".join(output.get("text", "")) for output in outputs)])

    def submission(self):
        return json.loads((self.working / "submission.json").read_text())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """With other weights than the shipped ones, and so small that their kernels need no compiling."""
    folder = tmp_path_factory.mktemp("kaggle")
    save_model(tiny_model(config=TINY_VIT), folder / "vit", [])
    options = "--weights", folder / "vit", "--budget", "20s", "--set", "dropout=0", "variants=1", "views=16"
    assert build(folder / "built", "--methods", "network", "--devices", "cpu", "--workers", 1, *options).returncode == 0
    return folder / "built"


def test_the_default_build_has_valid_metadata_and_uploads_nothing(tmp_path):
    command = [sys.executable, BUILD, "--user", "someone", "--out", "a b"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert ("The scored run has a budget of 11h40m" in done.stdout, done.stderr) == (True, "")
    dataset, kernel = metadata(tmp_path / "a b")
    assert dataset == {
        "id": "someone/arc-solver-files",
        "title": "arc solver files",
        "licenses": [{"name": "apache-2.0"}],
    }
    assert (kernel["id"], kernel["title"], kernel["machine_shape"]) == ("someone/arc-solver", "arc solver", "NvidiaL4")
    assert (kernel["enable_internet"], kernel["enable_gpu"], kernel["is_private"]) == (False, True, True)
    assert (kernel["competition_sources"], kernel["dataset_sources"]) == ([COMPETITION], [dataset["id"]])
    assert (tmp_path / "a b" / "notebook" / kernel["code_file"]).stat().st_size < 10**4
    files = {path.name for path in (tmp_path / "a b" / "dataset").iterdir()}
    assert files == {"dataset-metadata.json", "solver.bundle", "weights-1-compact.safetensors"}
    assert f"kaggle kernels push -p '{tmp_path}/a b/notebook'" in done.stdout


def test_a_rebuild_drops_old_weights_and_refuses_a_folder_with_other_files(tmp_path, tiny_weights):
    odd = shutil.copy(tiny_weights, tmp_path / 'it\'s "mine".safetensors')
    build(tmp_path / "out")
    assert build(tmp_path / "out", "--weights", odd).returncode == 0
    assert [path.name for path in (tmp_path / "out" / "dataset").glob("w*")] == ["weights-1-it_s__mine_.safetensors"]
    assert metadata(tmp_path / "out")[0]["licenses"] == [{"name": "other"}]
    (tmp_path / "out" / "dataset" / "kaggle.json").write_text("a token")
    assert "kaggle.json: is in the way" in build(tmp_path / "out").stderr


@pytest.mark.parametrize("name", ["notebook/notebook.ipynb", "dataset/weights-2-mine.safetensors", "notebook"])
@pytest.mark.parametrize("built_before", [False, True])
def test_a_build_replaces_nothing_that_it_did_not_make(tmp_path, name, built_before):
    if built_before:
        build(tmp_path)
    shutil.rmtree(tmp_path / name, ignore_errors=True)
    mine = write_json(tmp_path / name, "mine")
    done = build(tmp_path)
    assert (done.returncode, done.stderr.startswith(f"error: {mine}: "), mine.read_text()) == (2, True, '"mine"')


def test_the_search_alone_needs_no_weights(tmp_path):
    assert build(tmp_path, "--methods", "search", "--devices", "cpu", "--workers", 40).returncode == 0
    settings = settings_of(tmp_path)
    assert settings | {"methods": ["search"], "devices": "cpu", "workers": 40, "weights": []} == settings
    assert not list((tmp_path / "dataset").glob("weights*"))


def test_the_shipped_weights_go_by_their_name_and_other_solvers_join_the_scored_run(tmp_path, monkeypatch, caplog):
    names = "submission.json", "mounted.json", "absent.json"
    assert build(tmp_path / "built", "--weights", "shipped", "--candidates", *names).returncode == 0
    kaggle, settings = Kaggle(tmp_path, tmp_path / "built", "flat"), settings_of(tmp_path / "built")
    for path, (task, answer) in zip((kaggle.working / names[0], kaggle.competition / names[1]), MADE, strict=False):
        write_json(path, {task.id: [{"attempt_1": answer.tolist()}]})

    def find(name, folder):
        return max((tmp_path / "input").rglob(name))

    with pytest.raises(ValueError, match="empty"):  # a commit run needs them all
        LAUNCH.solve(settings, find, kaggle.working, 0)
    monkeypatch.setenv("KAGGLE_IS_COMPETITION_RERUN", "1")
    monkeypatch.setattr("solver.solving.run._arrivals", lambda *_: (arrived for arrived in ()))
    LAUNCH.solve(settings, find, kaggle.working, time.monotonic())
    assert solver.score(kaggle.submission(), {task.id: [answer] for task, answer in MADE}).score == 0.5
    assert "Going on without absent.json." in caplog.text


def test_a_small_budget_gets_a_warning(tmp_path):
    done = build(tmp_path, "--budget", "90m")
    assert "a budget of 90m" in done.stdout
    assert done.stderr == "warning: --budget 90m uses only 12% of the 12h that Kaggle allows\n"


@pytest.mark.kaggle
@pytest.mark.skipif(sys.executable == PYTHON, reason="KAGGLE_TEST_PYTHON names no other Python")
def test_every_module_imports_on_kaggles_python():
    """Before 3.14, an annotation may not name what is defined after it."""
    done = subprocess.run([PYTHON, "-c", IMPORT_ALL], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--user", "a; rm"], "--user 'a; rm'"),
        (["--name", "My Solver"], "small letters"),
        (["--budget", "12h"], "must end before"),
        (["--weights", "absent"], "no such weight file"),
        (["--set", "epochs=3"], "epochs cannot be set"),
        (["--model", "vit-6m"], "need --train"),
        (["--devices", "gpu"], "expected auto, cpu"),
        (["--methods", "search", "--runs", "2"], "are for the network"),
        (["--train", "--methods", "search"], "takes no --runs, --methods or --candidates"),
        (["--train", "--model", "vit-6m", "--set", "patch=3"], "a multiple of patch"),
    ],
)
def test_what_would_fail_on_kaggle_is_refused_here(tmp_path, options, message):
    done = build(tmp_path / "out", *options)
    assert (done.returncode, done.stderr.count("\n"), (tmp_path / "out").exists()) == (2, 1, False)
    assert message in done.stderr


@pytest.mark.kaggle
@pytest.mark.parametrize(("layout", "rerun"), [("flat", False), ("nested", True)], ids=["commit", "scored"])
def test_the_notebook_writes_a_complete_submission(built, tmp_path, layout, rerun):
    if as_shipped := not rerun:
        built = tmp_path / "built"
        assert build(built, "--devices", "cpu", "--workers", 1).returncode == 0
    kaggle = Kaggle(tmp_path, built, layout)
    code, said = kaggle.run(rerun, compiled=as_shipped)
    assert code == 0, said
    submission = kaggle.submission()
    assert list(submission) == ["t0", "t1", "t2", "t3", "huge"]
    assert submission["huge"] == FILLER * 2
    assert sum(tests[0] != FILLER[0] for tests in submission.values()) == (4 if rerun else 2), said
    assert ("4 trained, 1 failed" if rerun else "2 trained") in said
    assert ("Search: " in said) == as_shipped
    assert f"ARC solver {solver.__version__}" in said
    assert ("Budget: 20s" in said, "commit run" in said) == (rerun, not rerun)
    assert said.count("built on: pass@2 100.00%") == 2 * as_shipped
    assert ("The plan for the scored run" in said and "Total time: 41" in said) == as_shipped


@pytest.mark.kaggle
def test_a_missing_file_lists_what_is_mounted(built, tmp_path):
    kaggle = Kaggle(tmp_path, built, "flat")
    next((tmp_path / "input").rglob("solver.bundle")).unlink()
    code, said = kaggle.run()
    assert code
    assert "solver.bundle is not among the mounted files" in said
    assert "arc-agi_training_solutions.json" in said


@pytest.mark.kaggle
def test_a_commit_run_that_scores_nothing_fails(built, tmp_path):
    code, said = Kaggle(tmp_path, built, "nested").run(steps=1)
    assert code
    assert "the network scores next to nothing on easy tasks, so do not submit this" in said


@pytest.mark.parametrize("names", [[], ["Tesla T4"] * 2, ["NVIDIA L40S"]])
def test_a_commit_run_fails_without_the_gpus_that_were_asked_for(monkeypatch, names):
    monkeypatch.setattr(LAUNCH, "gpu_names", lambda: names)
    settings = {"gpu": "L4", "methods": ["network"], "devices": "auto", "workers": None}
    with pytest.raises(solver.SolverError, match="the L4 GPUs that were asked for are missing"):
        LAUNCH._check_gpus(settings)
    assert LAUNCH._check_gpus(settings | {"devices": "cpu"}) == set()


def test_a_commit_run_fails_if_a_gpu_had_to_be_dropped(monkeypatch):
    task, answer = MADE[0]
    run = solver.Run({task.id: solver.TaskResult(solver.Status.TRAINED, [[solver.Candidate(answer, 1.0)]])})
    run.devices = ["cuda:0"]
    monkeypatch.setattr(solver, "solve", lambda *tasks, **options: run)
    LAUNCH._check_method("network", [task], {task.id: [answer]}, 1, {"cuda:0"}, {})
    with pytest.raises(solver.SolverError, match="cuda:1 cannot be used"):
        LAUNCH._check_method("network", [task], {task.id: [answer]}, 1, {"cuda:0", "cuda:1"}, {})


@pytest.mark.kaggle
def test_the_training_notebook_trains_and_goes_on_from_a_checkpoint(tmp_path):
    data = write_json(
        tmp_path / "data" / "mine.json", [*map(pair_json, make_task("m", np.fliplr, 9, demos=20)[0].demos)]
    )
    options = (
        "--train",
        "--data",
        data.parent,
        "--budget",
        "1s",
        "--workers",
        1,
        "--model",
        "vit-6m",
        "--set",
        "width=32",
        "depth=1",
        "canvas=8",
        "batch=2",
        "dropout=0",
    )
    records, further = [], []
    for layout in LAYOUTS:
        assert build(tmp_path / "built", *options, *further).returncode == 0
        kaggle = Kaggle(tmp_path / layout, tmp_path / "built", layout, "arc-solver-training")
        code, said = kaggle.run()
        assert code == 0, said
        header = read_header(kaggle.working / "trained.safetensors")
        records += header.training
        further = ["--checkpoint", kaggle.working / "trained.safetensors.checkpoint"]
    assert (header.config.width, header.task_ids) == (32, ["mine", "t0", "t1", "t2", "t3"])
    assert [record["pairs"] for record in records] == [20 + 4 * 4] * 2
    assert records[1]["steps"] > records[0]["steps"] > 0
