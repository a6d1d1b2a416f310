"""What the kernels of the compact model's inputs compute, said slowly in numpy."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from solver.grids.views import Views
from solver.models.compact.inputs.table import INPUTS
from solver.models.examples import Examples
from tools.plain import sites as plain_sites
from tools.plain.answers import plain_view
from tools.plain.groups import (
    COMPASS,
    OUTSIDE,
    Array,
    Named,
    background,
    box,
    by_name,
    content_box,
    group_codes,
    groupings,
    on_frame,
    place_code,
)


def regularity(grid: Array, back: int) -> tuple[int, int]:
    height = len(grid)
    agree = np.triu(((grid[:, None] == grid) & (grid != back)).sum(axis=2), 1)
    clash = np.triu((grid[:, None] != grid).sum(axis=2), 1)
    sums = np.add.outer(range(height), range(height))
    scores = {axis: max((3 * agree - clash)[sums == axis].sum(), 0) for axis in [height - 1, *range(2 * height)]}
    periods = [2, *range(3, 2 * height // 3 + 1)]
    shares = {p: Fraction(int(agree.trace(p)), int((agree + clash).trace(p)) + 8) for p in periods}
    return max(scores, key=scores.__getitem__), max(shares, key=shares.__getitem__)


def stretched(index: int, side: int, hint: int) -> int:
    return Fraction(2 * index + 1, 2) * side // hint if hint else index


def part_offsets(side: int, hint: int) -> list[int]:
    count = max(side // hint, 2) if 0 < hint < side else 1
    return [index * (side - hint) // max(count - 1, 1) for index in range(count)]


def links(grid: Array, frame: Array, back: int, hint: Sequence[int], objects: Array) -> Named:
    cells = np.arange(frame.size).reshape(frame.shape)
    inputs = cells[: grid.shape[0], : grid.shape[1]]
    (row_axis, row_period), (col_axis, col_period) = regularity(grid, back), regularity(grid.T, back)
    crop_top, _, crop_left, _ = content_box(grid, back)
    parts = [(r, c) for r in part_offsets(grid.shape[0], hint[0]) for c in part_offsets(grid.shape[1], hint[1])]
    parts = [*parts, *[(99, 99)] * 3][1:4]
    tiles = [plain_view(inputs, symmetry) for symmetry in range(8)]

    def at(table: Array, row: int, col: int) -> int:
        return table[row, col] if 0 <= row < table.shape[0] and 0 <= col < table.shape[1] else -1

    def ray(row: int, col: int, down: int, right: int, skip: int | None) -> int:
        path = (at(cells, row + n * down, col + n * right) for n in range(1, max(frame.shape)))
        return next((x for x in path if x >= 0 and frame.flat[x] not in (frame[row, col], skip, OUTSIDE)), -1)

    found = []
    for row, col in np.ndindex(frame.shape):
        top, bottom, left, right = box(objects == objects[row, col])
        places = {
            "scaled": [(stretched(row, grid.shape[0], hint[0]), stretched(col, grid.shape[1], hint[1]))],
            "part": [(row + r, col + c) for r, c in parts],
            "cropped": [(row + crop_top, col + crop_left)],
            "flipped": [(top + bottom - row, col), (row, left + right - col)],
            "mirrored": [(row_axis - row, col), (row, col_axis - col), (row_axis - row, col_axis - col)],
        }
        found.append(
            {name: [at(inputs, r, c) for r, c in some] for name, some in places.items()}
            | {
                "neighbour": [at(cells, row + r, col + c) for r, c in COMPASS],
                "ray": [ray(row, col, r, c, back) for r, c in COMPASS],
                "tile": [tile[row % tile.shape[0], col % tile.shape[1]] for tile in tiles],
                "repeat": [ray(row, col, r * row_period, c * col_period, None) for r, c in COMPASS[::2]],
            }
        )
    return by_name(found)


def row_codes(grid: Array, back: int, rows: int, hint: int, place: float, row: int) -> list[int]:
    height = len(grid)
    top, bottom, _, _ = content_box(grid, back)
    tile, within = divmod(row, height)
    above, here, below = (stretched(index, height, hint) for index in (row - 1, row, row + 1))
    return [
        int(place * (33 - rows)) + row,
        row % 2,
        row % 3,
        min(within, 5),
        min(height - 1 - within, 5),
        place_code(within, 0, height - 1),
        min(tile, 3),
        1 + np.sign(row + 1 - hint) if hint else 3,
        (above == here) + 2 * (below == here),
        1 + np.sign(row - (bottom - top)),
        0 if len(set(grid[within])) > 1 else 1 if grid[within, 0] == back else 2,
    ]


def cell_codes(grid: Array, frame: Array, back: int, hint: Sequence[int], place: Array, all_links: Named) -> Named:
    rows = [row_codes(grid, back, frame.shape[0], hint[0], place[0], row) for row in range(frame.shape[0])]
    cols = [row_codes(grid.T, back, frame.shape[1], hint[1], place[1], col) for col in range(frame.shape[1])]
    linked, colours, codes = in_order(all_links, INPUTS["links"]), np.append(frame, OUTSIDE), []
    for (row, col), seen, rays in zip(np.ndindex(frame.shape), colours[linked], all_links["ray"], strict=True):
        own, ends = frame[row, col], colours[rays]
        distances = np.abs(np.array(np.divmod(rays, frame.shape[1])).T - (row, col)).max(axis=1)
        codes.append(
            {
                "cell": [own, own == back, [row == col, row + col == grid.shape[1] - 1, True].index(True)],
                "row": rows[row],
                "column": cols[col],
                "link": np.select([seen == OUTSIDE, seen == own, seen == back], [0, 1, 2], 3),
                "ray_length": np.minimum(distances, 5) * (rays >= 0),
                "rays_agree": (ends[:4] == ends[4:]) & (ends[:4] != OUTSIDE),
            }
        )
    return by_name(codes)


def in_order(entries: Named, names: Sequence[str]) -> Array:
    """Side by side, in the order of the table of inputs."""
    return np.column_stack([entries[entry] for entry in dict.fromkeys(name.partition(".")[0] for name in names)])


def ranks(frame: Array, back: int, regions: Array) -> Array:
    result = 4096 * (frame == OUTSIDE) + 2048 + 1024 * (frame == back)
    for label in np.unique(regions):
        mask = regions == label
        top, bottom, left, right = box(mask)
        cells = np.argwhere(mask)
        result[mask] += mask.sum()
        result[tuple(cells[np.abs(cells - ((top + bottom) / 2, (left + right) / 2)).sum(axis=1).argmin()])] -= 2048
    return result.ravel()


def describe(examples: Examples, row: int, views: Views, first: int) -> dict[str, Array]:
    """The fields of `Cells` for one example under its view, when its cells begin at `first`."""
    symmetry, colours, place = (field[row] for field in views)
    grid, output = (colours[plain_view(part, symmetry)] for part in examples.pairs.pair(row))
    hint, shape = (sizes[row, :: -1 if symmetry & 4 else 1].tolist() for sizes in (examples.hints, examples.frames))
    frame, back = on_frame(grid, shape), background(grid)
    labels = groupings(frame, back)
    sites = plain_sites.find_sites(grid, frame, back, labels[1])
    all_links = links(grid, frame, back, hint, labels[1]) | plain_sites.relations(grid, frame, back, labels[0], sites)
    linked, position = in_order(all_links, INPUTS["links"]), np.array(list(np.ndindex(frame.shape)))
    groups = dict(zip(("region", "object", "colour"), labels, strict=True))
    codes = cell_codes(grid, frame, back, hint, place, all_links)
    codes |= {name: group_codes(frame, grid.shape, back, grouping) for name, grouping in groups.items()}
    codes |= plain_sites.geometry_codes(frame, back, labels[0], sites, all_links["ray"], all_links["nearest"][:, 0])
    pools = {name: grouping.ravel() for name, grouping in groups.items()}
    pools |= {"row": position[:, 0] * shape[1], "column": position[:, 1]}
    pools |= plain_sites.pools(frame, back, labels[0], sites)
    target = on_frame(output, shape)
    if (corner := examples.corners[row])[0] >= 0:
        unviewed = on_frame(colours[examples.pairs.pair(row).output], examples.frames[row])
        target = plain_view(np.roll(unviewed, corner, (0, 1)), symmetry)
    return {
        "codes": in_order(codes, INPUTS["codes"]),
        "links": np.where(linked < 0, -1, linked + first),
        "sources": np.column_stack([np.append(frame, OUTSIDE)[linked], frame.ravel()]),
        "pools": first + in_order(pools, INPUTS["pools"]),
        "position": position,
        "ranks": ranks(frame, back, labels[0]),
        "target": target.ravel(),
    }
