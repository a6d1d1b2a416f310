"""Write a small weight file: in 16 bits, with fewer task embeddings, or as the mean of several files."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from solver.arc.errors import InputError
from solver.arc.files import file_digest, prepare_output
from solver.arc.sources import load_tasks
from solver.cli import exit_code
from solver.learning.precision import DTYPES
from solver.models.compact.model import CompactModel
from solver.models.headers import WEIGHTS, read_header
from solver.models.interface import Model
from solver.models.store import load_model, save_model
from solver.training.plan import checkpoint_paths
from solver.workers.locks import exclusive


def average(paths: Sequence[Path]) -> Model:
    """Of models from one line of training. It has the last one's tasks, each averaged over the files that know it."""
    *others, model = map(load_model, paths)
    sums = model.state_dict()
    sharers = torch.ones(len(model.task_ids))
    row_of = {task_id: row for row, task_id in enumerate(model.task_ids)}
    starts = [_new_task(one) for one in (*others, model)]
    for path, other in zip(paths, others, strict=False):
        if other.config != model.config:
            raise InputError(f"{path}: holds another model than {paths[-1]}, so they cannot be averaged")
        theirs = [row for row, task_id in enumerate(other.task_ids) if task_id in row_of]
        ours = [row_of[other.task_ids[row]] for row in theirs]
        sharers[ours] += 1
        for name, tensor in other.state_dict().items():
            if name in model.task_tables:
                sums[name][ours] += tensor[theirs]
            else:
                sums[name] += tensor
    for name, total in sums.items():
        total /= sharers.view(-1, *[1] * (total.ndim - 1)) if name in model.task_tables else len(paths)
    model.new_task = {name: torch.stack([start[name] for start in starts]).mean(0) for name in starts[-1]}
    return model


def _new_task(model: Model) -> dict[str, torch.Tensor]:
    """Where its new tasks start. The other families draw that at random, whatever their tables hold."""
    tables = model.new_tables(model.state_dict(), 1) if isinstance(model, CompactModel) else {}
    return {name: table[0].clone() for name, table in tables.items()}


def export(paths: Sequence[Path], out: Path, dtype: torch.dtype, keep: set[str] | None = None) -> Model:
    """`keep` has the ids of the tasks whose embeddings stay; None keeps all."""
    prepare_output(out, paths, WEIGHTS)
    if checkpoint_paths(out)[0].exists():
        raise InputError(f"{out}: belongs to a training run; choose another output")
    model = average(paths)
    if keep is not None:
        kept = [task_id for task_id in model.task_ids if task_id in keep]
        if not kept and not model.new_task:
            raise InputError(f"{paths[-1]}: a {model.config.family} model must keep at least one task")
        model.set_tasks(kept)
    header = read_header(paths[-1])
    if len(paths) > 1 and header.training:
        sources = [{"file": path.name, "sha256": file_digest(path)} for path in paths]
        runs = [run for path in paths for run in read_header(path).training]
        facts = {"averaged": sources, "exclusions": all(run.get("exclusions") for run in runs)}
        header = replace(header, training=[*header.training[:-1], header.training[-1] | facts])
    with exclusive(out):
        save_model(model, out, header.training, dtype)
    return model


def run(options: argparse.Namespace) -> None:
    keep = None if options.keep is None else {task.id for source in options.keep for task in load_tasks(source)}
    model = export(options.weights, options.out, DTYPES[options.dtype], keep)
    size = options.out.stat().st_size / 2**20
    print(f"Wrote {options.out}: {size:.1f} MiB in {options.dtype}, with {len(model.task_ids):,} task embeddings.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.export", description=__doc__)
    parser.add_argument("weights", type=Path, nargs="+", help="weight files or checkpoints, the latest last")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the weight file to write")
    parser.add_argument("--dtype", choices=DTYPES, default="float16", help="default: %(default)s")
    parser.add_argument(
        "--keep", nargs="*", metavar="SOURCE", help="keep only the embeddings of these tasks; with no source, none"
    )
    return exit_code(run, parser.parse_args(argv))


if __name__ == "__main__":
    sys.exit(main())
