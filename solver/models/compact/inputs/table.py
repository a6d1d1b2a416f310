"""Every input of the compact model, declared once. It needs neither numba nor torch.

A weight file records these names and is loaded by them. So an entry may be added anywhere, but one whose meaning,
number of values or kind changes needs a new name. Kernels look up where an entry begins, and write its parts in order.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

POSITIONS = 32  # a frame lies somewhere on a canvas of this side

type LinkKind = Literal["near", "far", "copy"]  # messages pass over it in `n` blocks, in `f` blocks, or not at all


class Links(NamedTuple):
    """Other cells that a cell reads from, and whose colour it may copy: one for each part, or a single one."""

    name: str
    kind: LinkKind
    meaning: str
    parts: str = ""  # separated by spaces


class Codes(NamedTuple):
    """Small integers that describe a cell, each read as a one-hot vector."""

    name: str
    meaning: str
    parts: Mapping[str, int]  # how many values each takes


_EIGHT_WAYS, _FOUR_WAYS = "up up_right right down_right down down_left left up_left", "up right down left"
_AXES, _EXTREMES = "upright rising level falling", "commonest rarest"
_TURNS = "rows columns both diagonal antidiagonal"

LINK_TABLE = [
    Links("neighbour", "near", "The adjacent cells", _EIGHT_WAYS),
    Links("ray", "far", "That way, the first cell that is neither background nor this cell's colour", _EIGHT_WAYS),
    Links("tile", "far", "The input repeated over the frame, under each symmetry", "0 1 2 3 4 5 6 7"),
    Links("scaled", "far", "The input stretched to the expected output size"),
    Links("part", "far", "The next output-sized parts of the input, where the output is smaller", "1 2 3"),
    Links("cropped", "far", "The input with its empty margin removed"),
    Links("flipped", "far", "The mirror images within the cell's own object", "rows columns"),
    Links("mirrored", "far", "The images in the input's best mirror axes", "rows columns both"),
    Links("repeat", "far", "That way by the input's best period, until the colour differs", _FOUR_WAYS),
    Links("nearest", "far", "The nearest cell that is neither background nor this cell's colour"),
    Links("template", "far", "The same place in the template of the cell's site"),
    Links("site_turned", "copy", "The images in the axes and the centre of the site's box", _TURNS),
    Links("site_tiled", "copy", "The site's box repeated", "abutting spaced mirrored"),
    Links("beside", "copy", "One site's box and one gap further", _FOUR_WAYS),
    Links("site_colour", "copy", "A colour of the site's figures", _EXTREMES),
    Links("bordering", "copy", "A colour along the cell's region, background aside", _EXTREMES),
    Links("twin", "copy", "The same cell of a region of the same shape and another colour"),
    Links("diagonal", "copy", "The images in the input's best axis along each diagonal", "falling rising"),
    Links("settled", "copy", "What would land here if all but the background fell that way", _FOUR_WAYS),
]

# Each link's kind. Links of one kind lie side by side.
LINK_KINDS: dict[str, LinkKind] = {
    f"{links.name}.{part}" if part else links.name: kind
    for kind in ("near", "far", "copy")
    for links in LINK_TABLE
    for part in links.parts.split(" ")
    if links.kind == kind
}

_LINE = {
    "on_canvas": POSITIONS,
    "modulo_2": 2,
    "modulo_3": 3,
    "from_start": 6,
    "from_end": 6,
    "in_input": 5,
    "tile": 4,
    "against_hint": 4,
    "in_stretch": 4,
    "against_content": 3,
    "uniform": 3,
}
_GROUP = {
    "size": 14,
    "size_modulo_2": 2,
    "standing": 6,
    "height": 8,
    "width": 8,
    "solid_square": 4,
    "at_edge": 2,
    "row_in_box": 5,
    "column_in_box": 5,
    "euler_number": 6,
    "twins": 3,
    "lopsided": 4,
}
_AXIS = {
    "to_nearest": 9,
    "from_site_start": 9,
    "to_site_end": 9,
    "in_site": 7,
    "sites_away": 7,
    "site_number": 5,
    "site_number_modulo_2": 2,
    "sites_after": 3,
    "figures": 8,
    "figures_extreme": 4,
    "occupied_before": 6,
    "run_before": 7,
    "run_after": 7,
    "run_balance": 3,
}
_PEERS = {
    "on_panel_line": 3,
    "site_sector": 3,
    "template_kind": 3,
    "site_colours": 5,
    "site_extreme": 4,
    "extreme_in_colour": 4,
    "size_rank": 7,
    "bordering_colours": 4,
}


def _each(parts: str, values: int) -> dict[str, int]:
    return dict.fromkeys(parts.split(), values)


CODE_TABLE = [
    Codes("cell", "The cell itself", {"colour": 11, "is_background": 2, "on_diagonal": 3}),
    Codes("row", "Its row", _LINE),
    Codes("column", "Its column", _LINE),
    Codes("link", "Each link's colour: none, the cell's, the background or another", dict.fromkeys(LINK_KINDS, 4)),
    Codes("ray_length", "How far each ray goes", _each(_EIGHT_WAYS, 6)),
    Codes("rays_agree", "Whether opposite rays end on one colour", _each(_AXES, 2)),
    Codes("region", "Its one-colour region", _GROUP),
    Codes("object", "Its object, of any colours but the background", _GROUP),
    Codes("colour", "All cells of its colour", _GROUP),
    Codes("vertical", "Its row against its site, the figures and its run of one colour", _AXIS),
    Codes("horizontal", "Its column, likewise", _AXIS),
    Codes("nearest", "The way to the nearest figure", {"distance": 10, "modulo_2": 2, "modulo_3": 3, "slant": 4}),
    Codes("square", "The one-colour squares around it", {"rings": 7, "rings_modulo_2": 2, "cover": 5}),
    Codes("ray_parity", "Whether each ray's length is odd", _each(_EIGHT_WAYS, 3)),
    Codes("ray_balance", "Which of two opposite rays is the longer", _each(_AXES, 4)),
    Codes("peers", "Its site among the sites, and its region among the regions", _PEERS),
]

# Sets of cells that share the maxima and means of their messages.
POOL_TABLE = {
    "region": "The cell's one-colour region",
    "object": "Its object",
    "colour": "All cells of its colour",
    "row": "Its row",
    "column": "Its column",
    "site": "Its site",
    "place": "The cells at its place in any site",
    "shape": "The regions of its region's shape",
}

CODE_VALUES = {f"{codes.name}.{part}": values for codes in CODE_TABLE for part, values in codes.parts.items()}
INPUTS = {"codes": list(CODE_VALUES), "links": list(LINK_KINDS), "pools": list(POOL_TABLE)}
CODES, LINKS, POOLS = len(CODE_VALUES), len(LINK_KINDS), len(POOL_TABLE)


def links_of(kind: LinkKind, names: Iterable[str] = LINK_KINDS) -> list[str]:
    return [name for name in names if LINK_KINDS[name] == kind]


def code_columns(name: str) -> range:
    """Of an entry of the table, or of one of its parts."""
    return _columns(INPUTS["codes"], name)


def code_at(name: str) -> int:
    return code_columns(name).start


def link_at(name: str) -> int:
    return _columns(INPUTS["links"], name).start


def pool_at(name: str) -> int:
    return INPUTS["pools"].index(name)


def _columns(names: Sequence[str], name: str) -> range:
    found = [column for column, one in enumerate(names) if name in (one, one.partition(".")[0])]
    if not found:
        raise KeyError(name)
    return range(found[0], found[-1] + 1)
