from pathlib import Path

import pytest
from filelock import FileLock

from solver.grids import jit


def test_a_kernel_is_cached_by_what_it_imports_and_by_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "ROOT", tmp_path)
    sources = {
        "kernel": "import numpy\nfrom package.helper import twice",
        "helper": "from package import constants\nimport package.kernel",
        "constants": "SIDE = 1",
        "unrelated": "from package.helper import twice",
    }
    (tmp_path / "package").mkdir()

    def folder(edited):
        for name, source in sources.items():
            (tmp_path / "package" / f"{name}.py").write_text(source + "  # edited" * (name == edited))
        return jit.cache_folder.__wrapped__(tmp_path / "package" / "kernel.py")

    assert [name for name in sources if folder(name) != folder(None)] == ["kernel", "helper", "constants"]


@pytest.mark.parametrize("writable", [True, False])
def test_a_part_that_another_process_is_compiling_is_put_off_and_none_is_left_out(tmp_path, monkeypatch, writable):
    (tmp_path / "file").touch()
    monkeypatch.setattr(jit, "cache_folder", lambda file: tmp_path if writable else tmp_path / "file" / "cache")
    monkeypatch.setattr(jit, "WAITING_SECONDS", 0.01)
    called = []
    with FileLock(tmp_path / "part-0.lock"):
        jit.compile_together([lambda: called.append(0), lambda: called.append(1)], Path(__file__))
    assert called == ([1, 0] if writable else [0, 1])
