"""Benchmarks: `python -m tools.bench [NAME...] [--json]`."""

import argparse
import json
import pkgutil
import sys
from typing import Any

from solver.arc.errors import SolverError
from solver.workers.devices import allotted_cores, worker_devices
from solver.workers.processes import keep_freed_memory

BENCHMARKS = {
    "startup": "tools.bench.processes:startup",
    "cores": "tools.bench.processes:cores",
    "worker": "tools.bench.processes:worker",
    "search-memory": "tools.bench.processes:search_memory",
    "scale": "tools.bench.processes:scale",
    "ensembles": "tools.bench.ensembles:ensembles",
    "kernels": "tools.bench.kernels:kernels",
    "feed": "tools.bench.models:feed_rate",
    "batches": "tools.bench.models:batch_rate",
    "compact": "tools.bench.models:compact",
    "vit": "tools.bench.models:vit",
    "unet": "tools.bench.models:unet",
    "paper": "tools.bench.paper:paper",
}


def show(name: str, result: dict[str, Any]) -> None:
    def text(value: Any) -> str:
        return f"{value:.3g}" if isinstance(value, float) and value < 100 else str(value).split(".")[0]

    print(f"{name}: {', '.join(f'{key} {text(value)}' for key, value in result.items() if key != 'rows')}")
    if rows := result.get("rows"):
        table = [list(rows[0]), *([text(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for line in table:
            print("  " + "  ".join(map(str.rjust, line, widths)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--json", action="store_true", help="print one JSON object per benchmark, each on a line")
    parser.add_argument("--device", default="auto", help="auto (default), cpu, or a GPU such as cuda:1")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    keep_freed_memory()
    device = worker_devices(options.device)[0]
    for name in options.names or BENCHMARKS:
        result = {"device": device, "cores": allotted_cores()} | pkgutil.resolve_name(BENCHMARKS[name])(device)
        if options.json:
            print(json.dumps({"benchmark": name} | result), flush=True)
        else:
            show(name, result)


if __name__ == "__main__":
    try:
        main()
    except SolverError as error:
        sys.exit(f"error: {error}")
