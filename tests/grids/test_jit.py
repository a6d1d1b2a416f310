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
