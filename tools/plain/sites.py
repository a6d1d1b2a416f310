"""What the kernels of sites, relations and geometry compute, said slowly in numpy."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tools.plain.groups import COMPASS, OUTSIDE, Array, Named, box, by_name, place_code

Box = tuple[int, int, int, int]  # top, bottom, left, right
Cell = tuple[int, int]


def panel_rows(grid: Array, colour: int) -> tuple[int, int, int] | None:
    """The first whole panel's top, its height, and the gap (0 for a single panel). None if they are uneven."""
    runs = [list(rows) for line, rows in groupby(range(len(grid)), lambda row: (grid[row] == colour).all()) if not line]
    if len(runs) < 2:
        return (runs[0][0], len(runs[0]), 0) if runs else None
    tall, gaps = len(runs[1]), {runs[index][0] - runs[index - 1][-1] - 1 for index in range(1, len(runs))}
    whole = runs[1:-1] or runs
    even = len(gaps) == 1 and {*map(len, whole)} == {tall} and max(map(len, runs)) == tall > 1
    return (runs[0][-1] + 1 - tall, tall, gaps.pop()) if even else None


def nearest(frame: Array, back: int, cell: Cell) -> int:
    others = np.argwhere(~np.isin(frame, (back, OUTSIDE, frame[cell])))
    steps = np.sort(np.abs(others - cell), axis=1)
    return int(others[np.lexsort(steps.T)[0]] @ (frame.shape[1], 1)) if len(others) else -1


class Sites(NamedTuple):
    boxes: dict[int, Box]  # by label
    labels: Array
    figures: dict[int, list[Cell]]  # by label
    line_colour: int | None
    gap: int


def find_sites(grid: Array, frame: Array, back: int, objects: Array) -> Sites:
    labels, boxes = np.zeros(frame.shape, int), {}
    cuts = ((colour, panel_rows(grid, colour), panel_rows(grid.T, colour)) for colour in range(10) if colour != back)
    even = [(c, rows, cols) for c, rows, cols in cuts if rows and cols and len({rows[2], cols[2]} - {0}) == 1]
    line_colour, gap = (even[0][0], max(even[0][1][2], even[0][2][2])) if even else (None, 1)
    if even:
        for cell in np.ndindex(frame.shape):
            spans = list(zip(cell, even[0][1:], strict=True))
            top, left = (max(range(first, max(at, first) + 1, side + gap)) for at, (first, side, _) in spans)
            labels[cell] = label = max(top, 0) * frame.shape[1] + max(left, 0)
            boxes[label] = top, top + spans[0][1][1] - 1, left, left + spans[1][1][1] - 1
    else:
        boxes = {label: box(objects == label) for label in np.unique(objects)}
        solid = [label for label in boxes if frame.flat[label] not in (back, OUTSIDE)]
        solid.sort(key=lambda label: np.prod(np.diff(boxes[label])[::2] + 1))
        for row, col in np.ndindex(frame.shape):
            own = [objects[row, col]] * (frame[row, col] not in (back, OUTSIDE))
            around = [x for x in solid if boxes[x][0] <= row <= boxes[x][1] and boxes[x][2] <= col <= boxes[x][3]]
            labels[row, col] = [*own, *around, objects.flat[max(nearest(frame, back, (row, col)), 0)]][0]
    is_figure = (frame != back) & (frame != OUTSIDE) & (frame != line_colour)
    figures = {x: [(r, c) for r, c in np.argwhere(is_figure & (labels == x)).tolist()] for x in np.unique(labels)}
    return Sites(boxes, labels, figures, line_colour, gap)


def turn(symmetry: int, cell: Cell) -> Array:
    return np.array(cell[:: -1 if symmetry & 4 else 1]) * (-1 if symmetry & 1 else 1, -1 if symmetry & 2 else 1)


def template(frame: Array, sites: Sites, label: int) -> tuple[int, int, Array]:
    """Kind, symmetry and shift."""
    own, best = sites.figures[label], []
    colour_at = dict(np.ndenumerate(frame))
    for other, landings in sites.figures.items():
        for landing in landings if 0 < len(own) < len(landings) else []:
            for symmetry in range(8) if frame[landing] == frame[own[0]] else []:
                shift = landing - turn(symmetry, own[0])
                if all(colour_at.get(tuple(turn(symmetry, cell) + shift)) == frame[cell] for cell in own):
                    best.append((symmetry > 0, -len(sites.figures[other]), landing, symmetry, tuple(shift)))
    if best:
        turned, _, _, symmetry, place = min(best)
        return 1 + turned, symmetry, np.array(place)
    filled = [(-len(cells), cells[0], x) for x, cells in sites.figures.items() if cells]
    fullest = min(filled)[2] if filled else sites.labels[0, 0]
    return 0, 0, np.subtract(sites.boxes[fullest], sites.boxes[label]).reshape(2, 2).sum(axis=1) // 2


def bordering(frame: Array, back: int, region: Array) -> list[int]:
    """The colour across each of a region's cell sides."""
    padded = np.pad(frame, 1, constant_values=OUTSIDE)
    across = np.concatenate([np.roll(padded, step, (0, 1))[1:-1, 1:-1][region] for step in COMPASS[::2]])
    return across[~np.isin(across, (back, OUTSIDE, frame[region][0]))].tolist()


def extremes(frame: Array, colours: Iterable[int]) -> list[int]:
    counts = sorted((np.argmax(frame == colour).item(), count) for colour, count in Counter(colours).items())
    return [pick(counts, key=lambda item: item[1])[0] if counts else -1 for pick in (max, min)]


def kin(frame: Array, back: int, regions: Array) -> dict[int, list[int]]:
    """By region: all regions of its shape, in order."""
    members: dict[int, Array] = {x: np.argwhere(regions == x) for x in np.unique(regions)}
    shapes = {x: (cells - cells.min(axis=0)).tolist() for x, cells in members.items()}
    solid = [x for x in shapes if frame.flat[x] not in (back, OUTSIDE)]
    return {x: [other for other in solid if shapes[other] == shapes[x]] if x in solid else [x] for x in shapes}


def diagonal_shift(grid: Array, back: int, sign: int) -> int:
    rows, cols = np.meshgrid(*map(np.arange, grid.shape), indexing="ij")

    def score(shift: int) -> int:
        r, c = shift + sign * cols, sign * (rows - shift)
        compared = (rows < r) & (r < grid.shape[0]) & (c >= 0) & (c < grid.shape[1])
        one, other = grid[compared], grid[r[compared], c[compared]]
        return max(3 * ((one == other) & (one != back)).sum() - (one != other).sum(), 0)

    usual, shifts = 0 if sign > 0 else sum(grid.shape) // 2 - 1, range(1 - grid.shape[1], sum(grid.shape))
    return max(shifts, key=score) if any(map(score, shifts)) else usual


def settled(grid: Array, frame: Array, back: int, quarter_turns: int) -> Array:
    cells, links = np.arange(frame.size).reshape(frame.shape), np.full(frame.shape, -1)
    inside = np.s_[: grid.shape[0], : grid.shape[1]]
    for colours, sources, line in zip(
        *(np.rot90(x[inside], quarter_turns).T for x in (frame, cells, links)), strict=True
    ):
        line[: (colours != back).sum()] = sources[colours != back]
    return links


def relations(grid: Array, frame: Array, back: int, regions: Array, sites: Sites) -> Named:
    templates = {label: template(frame, sites, label) for label in sites.figures}
    kindred, falls = kin(frame, back, regions), [settled(grid, frame, back, way) for way in range(4)]
    diagonals = [(sign, diagonal_shift(grid, back, sign)) for sign in (1, -1)]
    borders = cache(lambda region: extremes(frame, bordering(frame, back, regions == region)))

    def at(row: int, col: int) -> int:
        return row * frame.shape[1] + col if 0 <= row < grid.shape[0] and 0 <= col < grid.shape[1] else -1

    found = []
    for row, col in np.ndindex(frame.shape):
        label, region, gap = sites.labels.item(row, col), regions.item(row, col), sites.gap
        (top, bottom, left, right), (_, symmetry, shift) = sites.boxes[label], templates[label]
        rows, cols = range(top, bottom + 1), range(left, right + 1)
        tilings = [(rows, cols), (range(top, bottom + 1 + gap), range(left, right + 1 + gap))]
        apart, total = (top + bottom - left - right) // 2, (top + bottom + left + right) // 2
        places: dict[str, list[tuple[int, ...]]] = {
            "template": [tuple(turn(symmetry, (row, col)) + shift)],
            "site_turned": [
                *[(top + bottom - row, col), (row, left + right - col), (top + bottom - row, left + right - col)],
                *[(col + apart, row - apart), (total - col, total - row)],
            ],
            "site_tiled": [
                (down[(row - top) % len(down)], across[(col - left) % len(across)])
                for down, across in [*tilings, ([*rows, *rows[::-1]], [*cols, *cols[::-1]])]
            ],
            "beside": [(row + r * (len(rows) + gap), col + c * (len(cols) + gap)) for r, c in COMPASS[::2]],
            "diagonal": [(shift + sign * col, sign * (row - shift)) for sign, shift in diagonals],
        }
        twins = [row * frame.shape[1] + col - region + x for x in kindred[region] if frame.flat[x] != frame[row, col]]
        found.append(
            {name: [at(*place) for place in some] for name, some in places.items()}
            | {
                "nearest": [nearest(frame, back, (row, col))],
                "site_colour": extremes(frame, [frame[cell] for cell in sites.figures[label]]),
                "bordering": borders(region),
                "twin": [*twins, -1][:1],
                "settled": [fall[row, col] for fall in falls],
            }
        )
    return by_name(found)


def extremity(value: int, among: Iterable[int]) -> int:
    values = list(among)
    return (value == max(values, default=-1)) + 2 * (value == min(values, default=-1))


def axis_codes(frame: Array, sites: Sites, near: int, cell: Cell, axis: int) -> list[int]:
    line, (first, last) = cell[axis], sites.boxes[sites.labels[cell]][2 * axis : 2 * axis + 2]
    counts = Counter(figure[axis] for figures in sites.figures.values() for figure in figures)
    begins = sorted({max(sites.boxes[label][2 * axis], 0) for label in sites.figures})
    ordinal = begins.index(max(first, 0))
    differs = (frame[cell[0]] if axis else frame[:, cell[1]]) != frame[cell]
    before, after = ([*side.tolist(), True].index(True) for side in (differs[:line][::-1], differs[line + 1 :]))
    towards = divmod(near, frame.shape[1])[axis] - line if near >= 0 else 0
    return [
        *np.clip([towards, line - first, last - line], -4, 4) + 4,
        5 if line < first else 6 if line > last else place_code(line, first, last),
        np.clip((line - first) // (last - first + 1 + sites.gap), -3, 3) + 3,
        *[min(ordinal, 4), ordinal % 2, min(len(begins) - 1 - ordinal, 2)],
        *[min(counts[line], 7), extremity(counts[line], counts.values()), min(sum(x < line for x in counts), 5)],
        *[min(before, 6), min(after, 6), np.sign(before - after) + 1],
    ]


def spot_codes(frame: Array, cell: Cell, near: int, rays: Array) -> dict[str, list[int]]:
    def is_square(top: int, left: int, side: int) -> bool:
        square = frame[top : top + side, left : left + side]
        return min(top, left) >= 0 and square.shape == (side, side) and bool((square == frame[cell]).all())

    steps = [np.abs(np.subtract(divmod(x, frame.shape[1]), cell)) * (x >= 0) for x in (near, *rays)]
    (distance, *lengths), (row, col) = [step.max() for step in steps], cell
    slant = [near < 0, steps[0].min() == 0, steps[0].min() == distance, True].index(True)
    rings = next(ring for ring in range(16) if not is_square(row - ring - 1, col - ring - 1, 2 * ring + 3))
    cover = max(x for x in range(1, 6) if any(is_square(row - r, col - c, x) for r, c in np.ndindex(x, x)))
    return {
        "nearest": [min(distance, 9), distance % 2, distance % 3, slant],
        "square": [min(rings, 6), rings % 2, cover - 1],
        "ray_parity": [length and 1 + length % 2 for length in lengths],
        "ray_balance": [a and b and 2 + np.sign(a - b) for a, b in zip(lengths[:4], lengths[4:], strict=True)],
    }


def geometry_codes(frame: Array, back: int, regions: Array, sites: Sites, rays: Array, near: Array) -> Named:
    sizes = Counter(regions.ravel().tolist())
    solid_sizes = {size for x, size in sizes.items() if frame.flat[x] not in (back, OUTSIDE)}
    kinds = {label: template(frame, sites, label)[0] for label in sites.figures}
    borders = {region: len(set(bordering(frame, back, regions == region))) for region in sizes}
    codes = []
    for index, (row, col) in enumerate(np.ndindex(frame.shape)):
        cell = row, col
        label, region, colour = sites.labels.item(cell), regions.item(cell), frame[cell]
        top, bottom, left, right = sites.boxes[label]
        peers = [
            0 if sites.line_colour is None else 1 + (colour == sites.line_colour),
            1 + np.sign(abs(2 * row - top - bottom) - abs(2 * col - left - right)),
            kinds[label],
            min(len({frame[figure] for figure in sites.figures[label]}), 4),
            extremity(len(sites.figures[label]), map(len, sites.figures.values())),
            extremity(sizes[region], (size for x, size in sizes.items() if frame.flat[x] == colour)),
            min(sum(size >= sizes[region] for size in solid_sizes), 6) * (colour not in (back, OUTSIDE)),
            min(borders[region], 3),
        ]
        vertical, horizontal = (axis_codes(frame, sites, near[index], cell, axis) for axis in range(2))
        spots = spot_codes(frame, cell, near[index], rays[index])
        codes.append({"vertical": vertical, "horizontal": horizontal, "peers": peers} | spots)
    return by_name(codes)


def pools(frame: Array, back: int, regions: Array, sites: Sites) -> Named:
    labels, kindred = sites.labels.ravel().tolist(), kin(frame, back, regions)
    cells = zip(np.ndindex(frame.shape), labels, strict=True)
    places = [(row - sites.boxes[label][0], col - sites.boxes[label][2]) for (row, col), label in cells]
    shapes = [kindred[region][0] for region in regions.flat]
    return {
        "site": np.array([*map(labels.index, labels)]),
        "place": np.array([*map(places.index, places)]),
        "shape": np.array(shapes),
    }
