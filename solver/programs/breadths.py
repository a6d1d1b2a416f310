"""How broadly a canvas is searched, each time that its turn comes."""

from solver.programs.extended.parses import PARSES as FURTHER_PARSES
from solver.programs.extended.screening import Screen
from solver.programs.layers import Breadth
from solver.programs.parses import PARSES
from solver.programs.turning import Turning

_BASIC = sorted(PARSES, key=lambda parse: parse.cost)
_ALL = [*_BASIC, *FURTHER_PARSES]
BREADTHS = [  # each with the bits by which it comes later than the first
    (0.0, Breadth(1, 0.8, 2, [])),
    (2.0, Breadth(2, 0.6, 2, _BASIC)),
    (7.0, Breadth(6, 0.4, 3, _BASIC)),
    (13.0, Breadth(20, 0.25, 6, _BASIC)),
    (20.0, Breadth(80, 0.15, 10, _BASIC)),
]
_TURNINGS = list(Turning)
EXTENSIONS = [  # likewise, in the extended language
    (0.0, Breadth(2, 0.6, 2, _ALL), Screen(384, 12, 3, 2, _TURNINGS[:2], _BASIC)),
    (7.0, Breadth(6, 0.4, 3, _ALL), Screen(768, 24, 5, 4, _TURNINGS, _ALL)),
    (14.0, Breadth(24, 0.25, 6, _ALL), Screen(1280, 40, 8, 6, _TURNINGS, _ALL)),
]
GROWTH_BITS, GROWTH = 2.0, Breadth(2, 0.6, 3, [])
