"""Build the two folders to upload to Kaggle, a dataset and a notebook, and print the commands that upload them."""

import argparse
import hashlib
import io
import json
import os
import pprint
import re
import shlex
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from solver import InputError, SolverError  # noqa: E402
from solver.arc.corpus import load_corpus, pack_corpus  # noqa: E402
from solver.arc.files import FileKind, file_digest, prepare_output, read_json, write_atomically  # noqa: E402
from solver.cli.options import add_settings_option, number  # noqa: E402
from solver.methods.network.config import MAX_RUNS, NetworkConfig  # noqa: E402
from solver.models.catalogue import PRESETS  # noqa: E402
from solver.models.headers import read_header, shipped_weights  # noqa: E402
from solver.models.settings import offline_method  # noqa: E402
from solver.solving.effort import parse_duration  # noqa: E402
from solver.solving.request import METHODS, SHIPPED, weight_file  # noqa: E402
from solver.workers.devices import parse_devices  # noqa: E402

SOURCE_SUFFIXES = ".py", ".json", ".txt", ".html", ".css", ".js"
BUNDLE = "solver.bundle"  # a zip file; under that suffix Kaggle would unpack it, to a layout that is not documented
CHECKPOINT = "trained.safetensors.checkpoint"
FOLDERS = "dataset", "notebook"
MANIFEST = ".arc-solver-build.json"  # beside the folders, so that it is not uploaded: their files' names and digests
KAGGLE_SECONDS = 12 * 3600
SMALL_BUDGET = 0.5  # of that; a smaller one gets a warning
COMMIT_RUN = {"tasks": 8, "steps": 100}
GPUS = {"NvidiaL4": "L4", "NvidiaTeslaT4": "T4"}  # by Kaggle's name of a machine, a word of its GPUs' name
SLUG = r"[a-z0-9]+(-[a-z0-9]+)*"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--user", required=True, metavar="NAME", help="your Kaggle user name")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets dataset/ and notebook/")
    parser.add_argument("--name", help="of the notebook (default: arc-solver, or arc-solver-training)")
    parser.add_argument("--competition", default="arc-prize-2026-arc-agi-2", help="default: %(default)s")
    parser.add_argument("--machine", choices=GPUS, help="default: NvidiaL4, or NvidiaTeslaT4 for training")
    parser.add_argument("--budget", metavar="TIME", help="of the scored run (default: 11h40m), or of training (11h)")
    parser.add_argument(
        "--weights",
        type=weight_file,
        nargs="+",
        default=[],
        metavar="FILE",
        help=f"to solve with, or to train further: files, or {SHIPPED}",
    )
    parser.add_argument("--runs", type=number(int, 1, MAX_RUNS), default=1, metavar="N", help="of each weight file")
    parser.add_argument("--methods", nargs="+", choices=METHODS, help="where answers come from (default: both)")
    parser.add_argument("--devices", default="auto", help="on Kaggle: auto (default), cpu, or a list: cuda:0,cpu")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each GPU, or else core)")
    parser.add_argument(
        "--candidates",
        nargs="+",
        default=[],
        metavar="NAME",
        help="other solvers' submissions, whose attempts join the vote: files on Kaggle, in /kaggle/working or mounted",
    )
    add_settings_option(parser)
    training = parser.add_argument_group("training")
    training.add_argument("--train", action="store_true", help="build a notebook that trains weights instead")
    training.add_argument("--model", type=str.lower, choices=PRESETS, help="to train from random weights (compact)")
    training.add_argument(
        "--data", type=Path, nargs="+", default=[], metavar="PATH", help="to train on, beside the competition's tasks"
    )
    training.add_argument("--checkpoint", type=Path, metavar="FILE", help="an earlier run's, to go on from")
    return parser


def uses_network(options: argparse.Namespace) -> bool:
    return NetworkConfig.name in (options.methods or METHODS)


def check(options: argparse.Namespace) -> None:
    """What would otherwise fail on Kaggle, minutes and a push later."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,49}", options.user):
        raise InputError(f"--user {options.user!r}: expected the name in your Kaggle profile's address")
    for flag, value, low, high in (("name", options.name, 5, 44), ("competition", options.competition, 1, 200)):
        if not (re.fullmatch(SLUG, value) and low <= len(value) <= high):
            raise InputError(f"--{flag} {value!r}: expected {low} to {high} small letters, digits and single dashes")
    if not 0 < parse_duration(options.budget) < KAGGLE_SECONDS:
        raise InputError(f"--budget {options.budget}: Kaggle stops a notebook at 12h, so it must end before that")
    parse_devices(options.devices, options.workers)
    if not options.train:
        if options.model or options.data or options.checkpoint:
            raise InputError("--model, --data and --checkpoint need --train")
        if uses_network(options):
            NetworkConfig.read(options.weights, dict(options.settings))
        elif options.weights or options.settings or options.runs > 1:
            raise InputError("--weights, --runs and --set are for the network, which --methods leaves out")
        return
    if len(options.weights) + bool(options.model) > 1:
        raise InputError("training starts from --model or a single file of --weights")
    if options.runs > 1 or options.methods or options.candidates:
        raise InputError("training takes no --runs, --methods or --candidates")
    config = read_header(options.weights[0]).config if options.weights else PRESETS[options.model or "compact"]
    offline_method(config, dict(options.settings), on_gpu=True, has_weights=bool(options.weights))
    if options.checkpoint:
        read_header(options.checkpoint)


def code_bundle() -> bytes:
    sources = [path for path in sorted((HERE.parent / "solver").rglob("*")) if path.suffix in SOURCE_SUFFIXES]
    members = {path.relative_to(HERE.parent).as_posix(): path for path in sources}
    members |= {"launch.py": HERE / "launch.py", "LICENSE": HERE.parent / "LICENSE"}
    members["WEIGHTS.md"] = shipped_weights().with_name("README.md")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        for name, path in members.items():
            bundle.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def notebook(settings: dict[str, Any]) -> bytes:
    content = json.loads((HERE / "notebook.ipynb").read_bytes())
    [cell] = [cell for cell in content["cells"] if cell["id"] == "settings"]
    cell["source"] = f"settings = {pprint.pformat(settings, width=100, sort_dicts=False)}".splitlines(keepends=True)
    return json.dumps(content, indent=1).encode()


def contents(options: argparse.Namespace) -> dict[str, bytes]:
    """By their paths below --out. The dataset has no subfolder, so no upload mode can lose one."""
    dataset = f"{options.name}-files"
    weights = {
        f"weights-{index}-{re.sub(r'[^A-Za-z0-9_-]', '_', path.stem)}.safetensors": path
        for index, path in enumerate(options.weights, 1)
    }
    data = {"data-1-pairs.npz": pack_corpus(load_corpus(options.data))} if options.data else {}
    settings = {"job": "train" if options.train else "solve", "competition": options.competition, "dataset": dataset}
    settings |= {"budget": options.budget, "weights": list(weights), "set": dict(options.settings)}
    settings |= {"devices": options.devices, "workers": options.workers}
    if options.train:
        settings |= {"model": options.model or "compact", "data": list(data)}
    else:
        settings |= {"methods": options.methods or list(METHODS), "runs": options.runs, "commit_run": COMMIT_RUN}
        settings |= {"candidates": options.candidates, "gpu": GPUS[options.machine]}
    only_ours = options.weights in ([], [shipped_weights()]) and not options.data and not options.checkpoint
    dataset_metadata = {
        "id": f"{options.user}/{dataset}",
        "title": dataset.replace("-", " "),
        "licenses": [{"name": "apache-2.0" if only_ours else "other"}],
    }
    kernel_metadata = {
        "id": f"{options.user}/{options.name}",
        "title": options.name.replace("-", " "),
        "code_file": "notebook.ipynb",
        "language": "python",
        "kernel_type": "notebook",
        "is_private": True,
        "enable_gpu": True,
        "enable_tpu": False,
        "enable_internet": False,
        "machine_shape": options.machine,
        "competition_sources": [options.competition],
        "dataset_sources": [dataset_metadata["id"]],
        "kernel_sources": [],
        "model_sources": [],
    }
    copies = weights | ({CHECKPOINT: options.checkpoint} if options.checkpoint else {})
    files = {BUNDLE: code_bundle(), **data, **{name: path.read_bytes() for name, path in copies.items()}}
    return {f"dataset/{name}": content for name, content in files.items()} | {
        "dataset/dataset-metadata.json": json.dumps(dataset_metadata, indent=2).encode(),
        "notebook/notebook.ipynb": notebook(settings),
        "notebook/kernel-metadata.json": json.dumps(kernel_metadata, indent=2).encode(),
    }


def is_manifest(path: Path) -> bool:
    return isinstance(listed := read_json(path), list) and all(isinstance(line, str) for line in listed)


def earlier_build(out: Path, inputs: Sequence[Path]) -> dict[str, str]:
    """Its files and their digests. Anything else in its folders would be uploaded or lost, and is refused."""
    manifest = out / MANIFEST
    prepare_output(manifest, [], FileKind("the list of a build's files", is_manifest))
    listed = read_json(manifest) if manifest.exists() and manifest.stat().st_size else []
    for path in (out / folder for folder in FOLDERS):
        if os.path.lexists(path) and not (path.is_dir() and os.access(path, os.W_OK)):
            raise InputError(f"{path}: is not a folder that can be written; move it, or choose another --out")
    found = {}
    for path in sorted(path for folder in FOLDERS for path in (out / folder).glob("[!.]*")):
        name = path.relative_to(out).as_posix()
        found[name] = file_digest(path) if path.is_file() and not path.is_symlink() else ""
        if f"{name} {found[name]}" not in listed:
            why = "no build wrote it, or it has been changed since"
        elif path.resolve() in map(Path.resolve, inputs):
            why = "it is also an input"
        else:
            continue
        raise InputError(f"{path}: is in the way of the build, as {why}; move it, or choose another --out")
    return found


def write(out: Path, files: dict[str, bytes], earlier: dict[str, str]) -> None:
    """The manifest first lists both builds, so that an interrupted one can be replaced too."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    listed = [f"{name} {digest}" for build in (digests, earlier) for name, digest in build.items()]
    write_atomically(out / MANIFEST, json.dumps(listed, indent=0).encode())
    for name, content in files.items():
        (out / name).parent.mkdir(exist_ok=True)
        write_atomically(out / name, content)
    for name in earlier.keys() - files.keys():
        (out / name).unlink()
    write_atomically(out / MANIFEST, json.dumps(listed[: len(files)], indent=0).encode())


def build(options: argparse.Namespace) -> None:
    check(options)
    try:
        earlier = earlier_build(options.out, [*options.weights, *options.data, *filter(None, [options.checkpoint])])
        write(options.out, contents(options), earlier)
    except OSError as error:
        raise SolverError(f"{error.filename or options.out}: {error.strerror}") from None
    print(next_steps(options))
    if (share := parse_duration(options.budget) / KAGGLE_SECONDS) < SMALL_BUDGET:
        print(
            f"warning: --budget {options.budget} uses only {100 * share:.2g}% of the 12h that Kaggle allows",
            file=sys.stderr,
        )


def next_steps(options: argparse.Namespace) -> str:
    dataset, folder = (shlex.quote(str(options.out.absolute() / name)) for name in ("dataset", "notebook"))
    kernel = f"{options.user}/{options.name}"
    run = "Training" if options.train else "The scored run"
    last = (
        f"kaggle kernels output {kernel} -p trained  # the weights, and the checkpoint to go on from"
        if options.train
        else f"kaggle competitions submit {options.competition} -k {kernel} -v VERSION -f submission.json -m solver"
    )
    return f"""Built both folders. {run} has a budget of {options.budget}, of the 12h that Kaggle allows.
Nothing has been uploaded. Accept the competition's rules on Kaggle, then run:

kaggle datasets create -p {dataset} --dir-mode zip  # the first time; it is private
kaggle datasets version -p {dataset} -m update --dir-mode zip  # any later time instead
kaggle datasets status {kernel}-files  # until it says ready
kaggle kernels push -p {folder}  # starts a run; read the reply, and note its VERSION
kaggle kernels status {kernel}  # until it is complete
kaggle kernels logs {kernel}  # see which GPUs it got
{last}"""


def main(argv: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(argv)
    options.name = options.name or ("arc-solver-training" if options.train else "arc-solver")
    options.budget = options.budget or ("11h" if options.train else "11h40m")
    options.machine = options.machine or ("NvidiaTeslaT4" if options.train else "NvidiaL4")
    options.weights = options.weights or ([shipped_weights()] if uses_network(options) and not options.train else [])
    try:
        build(options)
    except SolverError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
