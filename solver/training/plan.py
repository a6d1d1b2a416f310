"""What an offline run is asked to do. It needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solver.models.settings import Config, Recipe


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    out: Path
    config: Config
    recipe: Recipe
    named_settings: frozenset[str] = frozenset()  # those of the recipe that the user gave
    start_from: Path | None  # weights to continue from; None for random ones
    seconds: float | None  # in all, earlier stretches of this run included
    steps: int | None  # likewise; with neither, the recipe gives the length
    seed: int
    identity: dict[str, Any]  # the data and the start, as recorded in the weights; a resumed run must have the same
    graphs: bool = True  # whether a lone process on a GPU records CUDA graphs

    @property
    def checkpoint(self) -> Path:
        return checkpoint_paths(self.out)[0]

    @property
    def previous_checkpoint(self) -> Path:
        return checkpoint_paths(self.out)[1]


def checkpoint_paths(out: Path) -> tuple[Path, Path]:
    """The last checkpoint of the run that writes `out`, and the one before."""
    return Path(f"{out}.checkpoint"), Path(f"{out}.checkpoint.previous")
