"""What a cell sees of a draft, said slowly."""

import numpy as np

from tools.plain.groups import COMPASS, OUTSIDE, Array, Named, by_name


def draft_inputs(frame: Array, back: int, drafted: Array) -> Named:
    """The codes, and for the links their colours. `drafted` is the frame with the draft painted in."""
    painted, found = drafted != frame, []
    for row, col in np.ndindex(frame.shape):
        rays = []
        for down, right in COMPASS:
            ahead = [(row + n * down, col + n * right) for n in range(1, max(frame.shape))]
            path = [(r, c) for r, c in ahead if 0 <= r < frame.shape[0] and 0 <= c < frame.shape[1]]
            end = next((n for n, cell in enumerate(path) if painted[cell]), None)
            if end is None:
                rays.append((OUTSIDE, 0, 0))
                continue
            colour, beyond = drafted[path[end]], drafted[path[end + 1]] if path[end + 1 :] else OUTSIDE
            goes_on = 2 if beyond == colour else beyond not in (back, OUTSIDE)
            rays.append((colour, min(end + 1, 5), 1 + goes_on + 3 * any(frame[cell] != back for cell in path[:end])))
        own = drafted[row, col] if painted[row, col] else OUTSIDE
        names = "draft_ray", "draft_length", "draft_line"
        found.append({"draft": [own]} | dict(zip(names, np.transpose(rays), strict=True)))
    return by_name(found)
