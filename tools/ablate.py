"""VARC's ablations at a chosen budget: a table, and a chart for each. The same command resumes."""

import argparse
import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solver import InputError, SolverError, cli
from solver.arc.files import FileKind, prepare_output, write_atomically
from solver.cli.options import number
from solver.models.catalogue import PRESETS
from solver.models.headers import read_header, shipped_weights
from solver.models.paper.config import ViTConfig
from solver.models.settings import Config
from solver.reports import charts
from solver.reports.kinds import CHART
from tools.evaluate.arms import parse_arm
from tools.evaluate.exams import add_exam_options, load_exams
from tools.evaluate.signals import SIGNALS, paired_difference, signals
from tools.evaluate.tables import markdown
from tools.outputs import results_with, table_headed


class Variant(NamedTuple):
    training: str | None = None  # further options of `train`; None takes the given weights
    solving: str = ""


RANDOM = Variant("--steps 0")

# Each is compared with its first variant. Those that need no offline training come first.
SHARED = {
    "views": {"all": Variant()} | {f"{n}": Variant(solving=f"--set views={n} snapshot_steps=0") for n in (8, 1)},
    "offline": {"with": Variant(), "without": RANDOM},
    "scope": {"each task alone": Variant(), "all jointly": Variant(solving="--joint")},
    "pairs": {"all": Variant("")} | {f"{n} a source": Variant(f"--pairs-per-task {n}") for n in (100, 10, 3)},
    "tasks": {"all": Variant("")} | {f"{n}": Variant(f"--limit {n}") for n in (80, 16)} | {"0": RANDOM},
}
POSITIONS = {
    "learned and 2D rotary": Variant(""),
    "learned": Variant("--set rotary=none"),
    "2D sinusoidal": Variant("--set absolute=2d rotary=none"),
    "2D rotary": Variant("--set absolute=none"),
}
BACKBONES = {name: Variant(f"--model {name}") for name, config in PRESETS.items() if config.family != "compact"}
COLUMNS = ["Ablation", "Variant", "pass@2", "pass@1", "pass@2 less the first (95%)"]
UNTRAINED_WEIGHTS = FileKind("a file of random weights", lambda path: not read_header(path).training)
NO_TRAINING = ["views", "offline", "scope"]


def priors(config: ViTConfig) -> dict[str, Variant]:
    """The first three have a pixel for each of the model's patches, so that all have as many tokens."""
    unpatched = f"--set canvas={config.canvas // config.patch} patch=1 scale=1 translation=none"
    return {
        "1D positions": Variant(f"{unpatched} absolute=1d rotary=1d"),
        "+ 2D absolute": Variant(f"{unpatched} rotary=1d"),
        "+ 2D rotary": Variant(unpatched),
        f"+ {config.patch}x{config.patch} patches": Variant(f"--set scale={config.patch} translation=pixel"),
        "+ translation": Variant(f"--set scale={config.patch}"),
        "+ scale": Variant(""),
        "all, with 1D rotary": Variant("--set rotary=1d"),
    }


def ablations(config: Config) -> dict[str, dict[str, Variant]]:
    if config.family == "compact":
        return SHARED | {"positions": POSITIONS}
    return SHARED | ({"priors": priors(config)} if isinstance(config, ViTConfig) else {}) | {"backbones": BACKBONES}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.ablate", description=__doc__)
    add_exam_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--weights", type=Path, default=shipped_weights(), metavar="FILE", help="default: shipped")
    parser.add_argument(
        "--solve", default="--steps 100", metavar="OPTIONS", help="as in --solve='%(default)s' (default)"
    )
    parser.add_argument(
        "--train",
        metavar="OPTIONS",
        help="as in --train='--data pairs.npz --budget 10m', for the ablations that train the same model from scratch",
    )
    parser.add_argument("--ablations", nargs="+", metavar="NAME", help="default: all that the options allow")
    parser.add_argument("--seeds", type=number(int, 1, 1000), default=1, metavar="N", help="default: 1")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return cli.exit_code(ablate, make_parser().parse_args(argv))


def ablate(options: argparse.Namespace) -> None:
    known = ablations(read_header(options.weights).config)
    allowed = list(known) if options.train else NO_TRAINING
    if refused := set(options.ablations or ()) - set(allowed):
        raise InputError(
            f"{', '.join(refused)}: these weights have {', '.join(known)}; past the first three, give --train"
        )
    prepare_output(options.out / "ablations.json", [], results_with(SIGNALS[0]))
    prepare_output(options.out / "ablations.md", [], table_headed(COLUMNS))
    for name in options.ablations or allowed:
        prepare_output(options.out / f"{name}.svg", [], CHART)
    exams, measured = load_exams(options), dict[Variant, np.ndarray]()
    rows, summary = [COLUMNS], {}
    for name in options.ablations or allowed:
        bars: dict[str, tuple[float, float, float]] = {}
        for label, variant in known[name].items():
            if variant not in measured:
                by_seed = []
                for seed in range(options.seeds):
                    weights = shlex.join(["--weights", str(_weights(variant, seed, options))])
                    arm = parse_arm(f"{_slug(*variant)}=--methods network {options.solve} {variant.solving} {weights}")
                    by_seed.append(list(map(signals, exams, arm.results(exams, options.out, seed))))
                measured[variant] = np.mean(by_seed, axis=0)
            means = measured[variant].mean(axis=0)
            gain, low, high = (
                x[0] for x in paired_difference(measured[next(iter(known[name].values()))], measured[variant])
            )
            rows.append(
                [
                    name,
                    label,
                    f"{means[0]:.1f}",
                    f"{means[1]:.1f}",
                    f"{gain:+.1f} ({low:+.1f} to {high:+.1f})" * bool(bars),
                ]
            )
            bars[label] = means[0], gain - low, high - gain
            summary[f"{name}: {label}"] = dict(zip(SIGNALS, means.tolist(), strict=True))
        figure, [axes] = charts.panels(width=5)
        charts.draw_bars(axes, bars, "pass@2, %", name.capitalize())
        charts.write_chart(figure, options.out / f"{name}.svg")
        write_atomically(options.out / "ablations.json", json.dumps(summary, indent=1).encode())
        write_atomically(options.out / "ablations.md", f"{markdown(rows)}\n".encode())
    print(markdown(rows))


def _slug(training: str | None, solving: str = "") -> str:
    words = f"{'given' if training is None else 'trained'} {training or ''} {solving}".replace("=", " ").split()
    return "-".join(word.strip("-") for word in words if word != "--set")


def _weights(variant: Variant, seed: int, options: argparse.Namespace) -> Path:
    """Trains them, unless that is done."""
    if variant.training is None:
        return options.weights
    config, path = read_header(options.weights).config, options.out / f"{_slug(variant.training)}.{seed}.safetensors"
    if variant == RANDOM:
        from solver.models.store import new_model, save_model

        prepare_output(path, [options.weights], UNTRAINED_WEIGHTS)
        save_model(new_model(config, seed), path, [])
        return path
    preset = next(name for name, one in PRESETS.items() if one.family == config.family)
    same_model = ["--model", preset, "--set", *(f"{name}={getattr(config, name)}" for name in config.names())]
    arguments = [*same_model * (variant not in BACKBONES.values()), *shlex.split(f"{options.train} {variant.training}")]
    if cli.main(["train", *arguments, "--out", str(path), "--seed", str(seed)]):
        raise SolverError(f"{path} was not trained")
    return path


if __name__ == "__main__":
    sys.exit(main())
