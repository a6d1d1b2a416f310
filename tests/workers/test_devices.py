import sys
from multiprocessing import Pipe

import pytest
import torch

from solver import InputError
from solver.workers import devices
from solver.workers.ranks import Rank


def test_workers_are_dealt_over_the_gpus_present(monkeypatch):
    monkeypatch.setattr(devices, "_gpu_count", lambda seconds: 2)
    assert devices.worker_devices("auto") == ["cuda:0", "cuda:1"]
    assert devices.worker_devices("cuda:1, cuda:0", workers=3) == ["cuda:1", "cuda:0", "cuda:1"]
    assert devices.worker_devices("cpu") == ["cpu"] * devices.allotted_cores()
    for spec, message in [("cuda:2", "there is no cuda:2"), ("gpu", "expected auto")]:
        with pytest.raises(InputError, match=message):
            devices.worker_devices(spec)


@pytest.mark.parametrize(
    ("spec", "gpus", "cores", "threads", "beside"),
    [
        ("auto", 4, 48, 4, 32),
        ("auto", 2, 4, 2, 1),
        ("auto", 2, 2, 2, 0),
        ("cuda:0,cpu", 2, 8, 2, 6),
        ("cuda", 4, 48, 4, 0),
    ],
)
def test_the_cores_draw_the_gpus_batches_and_the_rest_are_spare(monkeypatch, spec, gpus, cores, threads, beside):
    monkeypatch.setattr(devices, "_gpu_count", lambda seconds: gpus)
    monkeypatch.setattr(devices, "allotted_cores", lambda: cores)
    machine = devices.find_machine(spec, None, 240, False, 1)
    assert (machine.threads, machine.beside, machine.on_gpu) == (threads, beside, True)


def test_ranks_on_one_machine_divide_its_gpus_or_share_the_only_one(monkeypatch):
    for gpus, expected in [(4, [["cuda:0", "cuda:2"], ["cuda:1", "cuda:3"]]), (1, [["cuda:0"]] * 2)]:
        monkeypatch.setattr(devices, "_gpu_count", lambda seconds, gpus=gpus: gpus)
        ranks = (Rank(2 + number, 4, number, 2, "") for number in range(2))
        assert [devices.find_machine("auto", None, 9, True, 1, rank).devices for rank in ranks] == expected


def test_gpus_are_counted_by_another_process_and_a_silent_one_means_none(monkeypatch, caplog):
    monkeypatch.setattr(devices.metadata, "version", lambda name: "2.13.0+cu128")
    assert devices._gpu_count(60) == torch.cuda.device_count()
    assert "did not say" not in caplog.text
    assert devices._gpu_count(0) == 0
    assert "did not say how many GPUs" in caplog.text or sys.platform == "darwin"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere torch is always asked")
@pytest.mark.parametrize("has_file", [False, True])
@pytest.mark.parametrize("has_library", [False, True])
def test_torch_is_asked_for_gpus_on_any_sign_of_a_driver(monkeypatch, tmp_path, has_file, has_library):
    monkeypatch.setattr(devices, "DRIVER_FILES", [tmp_path / "absent", *[tmp_path] * has_file])
    monkeypatch.setattr(devices, "DRIVER_LIBRARY", "libm.so.6" if has_library else "libabsent.so")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "L4")
    ours, theirs = Pipe()
    devices._report_gpus(theirs)
    assert ours.recv() == ["L4"] * (has_file or has_library)


def test_a_containers_quota_limits_the_cores(monkeypatch, tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    monkeypatch.setattr(devices, "CGROUP_LIMIT", tmp_path / "cpu.max")
    assert devices.allotted_cores() == 1
