"""Compare position encodings in transformers that each learn one ARC task. The same command resumes."""

import argparse
import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from solver.arc.corpus import load_corpus
from solver.arc.files import prepare_output, read_json
from solver.cli import exit_code
from solver.cli.options import number
from solver.reports.kinds import CHART
from solver.training.data import data_files
from solver.workers.devices import worker_devices
from tools.outputs import results_with
from tools.position_study import plan, pretrained
from tools.position_study.data import Split, split, task_pairs, wanted_pairs
from tools.position_study.summary import write_figure
from tools.position_study.trial import Trial
from tools.position_study.workers import Job, run_jobs

DEFAULT_PRETRAINED = "Salesforce/codet5p-220m"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.position_study", description=__doc__)
    parser.add_argument("--data", nargs="+", required=True, metavar="SOURCE", help="packed pairs, or RE-ARC files")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(scale=plan.USUAL)
    scale = parser.add_mutually_exclusive_group()
    scale.add_argument("--quick", dest="scale", action="store_const", const=plan.QUICK, help="every arm, briefly")
    scale.add_argument("--paper", dest="scale", action="store_const", const=plan.PAPER, help="the paper's settings")
    parser.add_argument(
        "--pretrained",
        nargs="?",
        const=DEFAULT_PRETRAINED,
        metavar="NAME",
        help=f"also fine-tune this T5 model, from the Hugging Face hub or a folder (default: {DEFAULT_PRETRAINED})",
    )
    parser.add_argument("--figures", nargs="+", choices=["3", "5", "6", "7"], help="only these of the paper's")
    parser.add_argument("--only", nargs="+", metavar="ID", help="the tasks of Figures 6 and 7")
    parser.add_argument("--steps", type=number(int, 1), metavar="N", help="for each model that starts from scratch")
    parser.add_argument("--seeds", type=number(int, 1, 1000), metavar="N", help="of every arm")
    parser.add_argument("--devices", default="auto", help="auto (default), cpu, or a list such as cuda:0,cuda:1")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core or GPU)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return exit_code(study, make_parser().parse_args(argv))


def study(options: argparse.Namespace) -> None:
    scale = replace(options.scale, tasks=tuple(options.only or options.scale.tasks))
    figures = plan.figures(with_pretrained=bool(options.pretrained))
    figures = {name: groups for name, groups in figures.items() if not options.figures or name[-1] in options.figures}
    arms = dict.fromkeys(arm for groups in figures.values() for bars in groups.values() for arm in bars.values())
    jobs, devices = _jobs(list(arms), scale, options), worker_devices(options.devices, options.workers)
    if options.pretrained:
        pretrained.load(options.pretrained)  # to download it once, and to fail early
    for job in jobs:
        prepare_output(job.path, [], results_with("exact"))
    for name in figures:
        prepare_output(options.out / f"{name}.json", data_files(options.data), results_with("trials"))
        prepare_output(options.out / f"{name}.svg", [], CHART)
    run_jobs(jobs, devices)
    results = {job.trial: read_json(job.path) for job in jobs}
    for name, groups in figures.items():
        print(f"\n{write_figure(options.out, name, groups, results)}")


def _jobs(arms: list[plan.Arm], scale: plan.Scale, options: argparse.Namespace) -> list[Job]:
    corpus, jobs = load_corpus(options.data), []
    splits: dict[tuple[str, str], tuple[Split, str]] = {}
    for arm in arms:
        own, is_pretrained = scale.of(arm), arm.size == plan.PRETRAINED
        own = replace(own, steps=options.steps) if options.steps and not is_pretrained else own
        # Less what only says which trials there are, so that a wider study keeps those that are done.
        settings = asdict(replace(own, tasks=(), first_seed=0, seeds=0))
        for task_id in [plan.LINES_TASK] if arm.on_lines else own.tasks:
            if (task_id, arm.data) not in splits:
                pairs = split(task_pairs(corpus, task_id, own.most_sides), task_id, arm, own)
                if len(pairs.training) < (wanted := wanted_pairs(arm, own)):
                    print(f"Too little data: {task_id} trains on {len(pairs.training):,} pairs, not {wanted:,}.")
                grids = (grid for part in pairs for pair in part for grid in pair)
                splits[task_id, arm.data] = pairs, _digest(b"".join(bytes(x.shape) + x.tobytes() for x in grids))
            pairs, digest = splits[task_id, arm.data]
            for seed in range(own.first_seed, own.first_seed + (options.seeds or own.seeds)):
                trial = Trial(arm, task_id, seed, options.pretrained if is_pretrained else None)
                key = _digest(json.dumps([trial, settings, digest]).encode())
                jobs.append(Job(trial, own, pairs, options.out / "trials" / f"{key}.json"))
    return sorted(jobs, key=lambda job: job.trial.seed)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


if __name__ == "__main__":
    sys.exit(main())
