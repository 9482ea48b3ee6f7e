"""What a drawing shows, read from its SVG alone. Nothing here knows how it was generated."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

_SVG = "{http://www.w3.org/2000/svg}"
_CELL = 120


class Mark(NamedTuple):
    """One thing to be seen in a cell."""

    shape: str
    colour: str
    size: float
    x: float
    y: float


Picture = frozenset[Mark]


def see(drawing: str) -> list[Picture]:
    """The cells that are not empty, row by row: eight for a matrix, one for an option."""
    root = ElementTree.fromstring(drawing)
    shapes = {
        f"#{path.attrib.pop('id')}": " ".join(path.attrib.values())
        for path in root.iterfind(f"{_SVG}defs/{_SVG}path")
    }
    cells: dict[tuple[float, float], set[Mark]] = {}
    for use in root.iter(f"{_SVG}use"):
        across, down, size = map(float, re.findall(r"[\d.]+", use.attrib["transform"]))
        (column, x), (row, y) = divmod(across, _CELL), divmod(down, _CELL)
        mark = Mark(shapes[use.attrib["href"]], use.attrib["color"], size, x, y)
        cells.setdefault((row, column), set()).add(mark)
    return [frozenset(cells[place]) for place in sorted(cells)]
