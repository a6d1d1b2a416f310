"""Operations that go on with a grid's symmetries and periods."""

import numpy as np

from solver.arc.tasks import Grid
from solver.programs import repair
from solver.programs.algebra import box_of, each_grid, on_scenes
from solver.programs.language import COLOURS_BY_NAME, NONE, Colour
from solver.programs.repair import Regularity
from solver.programs.scene import Cut, Scene

ODD_PATCH, STRAY_CELLS = "the odd colour", "stray cells"


def _hiding(grid: Grid, hidden: np.ndarray) -> Grid:
    return np.where(hidden, NONE, grid).astype(np.uint8)


def _is_block(mask: np.ndarray) -> bool:
    return 0 < mask.sum() == mask.any(0).sum() * mask.any(1).sum()


def _flawed(grid: Grid, flaw: Colour | str) -> np.ndarray:
    """The odd colour is that without which the grid is most regular; if some form a block, it is one of those."""
    if isinstance(flaw, Colour):
        return grid == int(flaw)
    masks = [grid == colour for colour in np.unique(grid)]
    masks = list(filter(_is_block, masks)) or masks
    return max(masks, key=lambda mask: repair.find_maps(_hiding(grid, mask), NONE, 0xFF, 1 << 20, 3)[:, 3].sum())


def _mended(grid: Grid, hidden: np.ndarray, regularity: Regularity) -> Grid:
    common = int(np.bincount(grid[~hidden], minlength=1).argmax())
    filled = repair.inpaint(_hiding(grid, hidden), common, regularity)
    return np.where(filled == NONE, grid, filled)


@on_scenes(1, "mend {} by the grid's {}", [*COLOURS_BY_NAME, ODD_PATCH, STRAY_CELLS], list(Regularity)[:3])
@each_grid
def mend(grid: Grid, back: int, flaw: Colour | str, regularity: Regularity) -> Grid:
    if flaw == STRAY_CELLS:
        return repair.majority(grid, back, regularity, 7 if regularity is Regularity.SYMMETRIES else 40)
    return _mended(grid, hidden, regularity) if (hidden := _flawed(grid, flaw)).any() else grid


@on_scenes(3, "show what {} hides, by the grid's symmetries and periods", [*COLOURS_BY_NAME, ODD_PATCH])
def uncover(scene: Scene, flaw: Colour | str) -> Scene | None:
    cuts = []
    for grid in scene.grids:
        if not _is_block(patch := _flawed(grid, flaw)):
            return None
        box = box_of(patch)[:2]
        cuts.append(Cut(*box, _mended(grid, patch, Regularity.SYMMETRIES_AND_PERIODS)[box]))
    return scene.with_grids(cuts)


@on_scenes(4, "complete the drawing's {}", list(Regularity)[1:])
@each_grid
def complete(grid: Grid, back: int, regularity: Regularity) -> Grid:
    count = {Regularity.SYMMETRIES: 3, Regularity.PERIODS: 4}.get(regularity, 2)
    filled = repair.inpaint(_hiding(grid, grid == back), NONE, regularity, count, (0.5,))
    return np.where(filled == NONE, back, filled)
