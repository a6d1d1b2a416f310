"""Convert a checkpoint of the VARC authors to a weight file."""

import argparse
import shlex
from pathlib import Path


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", metavar="CHECKPOINT", help="a .pt file, or vit or unet to download theirs")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the weight file to write")
    return parser


def run(options: argparse.Namespace) -> None:
    from solver.models.paper.importing import import_varc

    model = import_varc(options.checkpoint, options.out)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    print(
        f"Wrote {options.out}: a {model.config.family} with {parameters:,} parameters and {len(model.task_ids)} tasks."
    )
    print(f"To check it: python -m solver check-varc {shlex.quote(str(options.out))}")
