import numpy as np
import pytest
import torch

from solver import Candidate, Run, Status, TaskResult
from tests.helpers import TINY_UNET, TINY_VIT, make_task, task_json, tiny_model, write_json
from tools import gpu_check
from tools.bench import kernels, models, paper
from tools.bench.__main__ import show


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)


def test_the_gpu_check_rehearses_on_the_cpu(capsys, monkeypatch, tmp_path):
    monkeypatch.setitem(gpu_check.TIMED_SECONDS, "cpu", 0.01)
    monkeypatch.setitem(gpu_check.SMALL_BATCHES, "batch_cells", 128)
    source = write_json(tmp_path / "t.json", task_json(*make_task("t", np.flipud, 0)))
    assert gpu_check.main(["--device", "cpu", "--tasks", str(source)]) == 0
    said = capsys.readouterr().out
    assert "100% on cpu" in said
    for family in ("compact", "tiny vit", "tiny unet"):
        for part in ("float32 gradient", "bfloat16 gradient", "float16 loss", "TTT", "offline"):
            assert f"{family}: {part}" in said


def test_the_gpu_check_fails_a_gpu_that_learns_nothing(monkeypatch):
    task, answer = make_task("t", np.flipud, 0)

    def solve(tasks, devices, **options):
        grid = answer if devices == "cpu" else task.test_inputs[0]
        return Run({"t": TaskResult(Status.TRAINED, [[Candidate(grid, 1.0)]])})

    monkeypatch.setattr(gpu_check, "solve", solve)
    checks = gpu_check.compare_scores([task], {"t": [answer]}, torch.device("cuda:0"))
    assert gpu_check.count_failures("solving", checks) == 2


def test_the_paper_benchmark_compares_the_first_twelve_evaluation_tasks(capsys):
    result = paper.paper("cpu", TINY_VIT.changed({"canvas": 32, "depth": 1}))
    assert result["speedup"] == result["dense_seconds"] / result["packed_seconds"]
    assert [len(result["rows"]), result["rows"][0]["task"]] == [12, "00576224"]
    show("paper", result)
    assert len(capsys.readouterr().out.splitlines()) == 14


def test_the_model_and_kernel_benchmarks_cover_small_and_large_tasks(monkeypatch):
    tasks = {size: make_task(size, np.flipud, 0, side=side)[0] for size, side in [("small", 3), ("large", 6)]}
    for module in (models, kernels):
        monkeypatch.setattr(module, "small_and_large", lambda: tasks)
    monkeypatch.setattr(models, "product_rate", lambda device, dtype: 1e9)
    timed = models.time_model(tiny_model(config=TINY_UNET.changed({"canvas": 32})), "cpu", calls=1)["rows"]
    assert all(row["gflops"] == pytest.approx(row["share_of_peak"]) and row["gflops"] > 0 for row in timed)
    for rows in (timed, kernels.kernels("cpu", at_least=0)["rows"]):
        assert {row["task"] for row in rows} == {"small", "large"}
