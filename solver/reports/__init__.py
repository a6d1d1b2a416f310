"""Pages and charts. They need the `reports` extra, and solving never imports them."""

from importlib.util import find_spec

from solver.arc.errors import SolverError

_NEEDED = {"jinja2": "jinja2", "matplotlib": "matplotlib", "sklearn": "scikit-learn"}  # module -> its package

if _missing := [package for module, package in _NEEDED.items() if find_spec(module) is None]:
    raise SolverError(f"pages and charts need the reports extra: pip install {' '.join(_missing)}")
