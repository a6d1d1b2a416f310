import pytest

from solver import InputError
from solver.workers.locks import exclusive


def test_an_output_has_one_holder_under_any_name_and_the_lock_leaves_no_file(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "out")
    with exclusive(tmp_path / "out"), exclusive(tmp_path / "other"):
        for name in (link, str(tmp_path / "out")):
            with pytest.raises(InputError, match="another run is writing it"), exclusive(name):
                pass
    with exclusive(link):
        pass
    assert list(tmp_path.iterdir()) == [link]
