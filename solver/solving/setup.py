"""What every worker of a run is given."""

from dataclasses import dataclass
from pathlib import Path

from solver.models.headers import read_header
from solver.models.settings import Changes, TTTConfig, ttt_configs


@dataclass(frozen=True, kw_only=True)
class Setup:
    weights: tuple[Path, ...]
    settings: Changes
    runs: int = 1  # of each weight file
    seed: int = 0

    def methods(self, on_gpu: bool) -> list[TTTConfig]:
        """For each weight file. Refuses a file or a setting that cannot be used."""
        return ttt_configs([read_header(path).config for path in self.weights], self.settings, on_gpu)
