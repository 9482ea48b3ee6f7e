"""Cells as SVG. A cell is 120 units wide, so a matrix of 360 px is drawn pixel for pixel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Self

from ninthcell.assessments.puzzles.grammar import Attribute, Layout, Template, Trait
from ninthcell.assessments.puzzles.shapes import PALETTES, ShapeSet, Triple
from ninthcell.assessments.puzzles.values import Cell

CELL = 120

_STILL_PLACES = {
    1: ((60, 60),),
    2: ((36, 36), (84, 84)),
    3: ((60, 34), (32, 86), (88, 86)),
    4: ((32, 32), (88, 32), (32, 88), (88, 88)),
}
_SECTORS = ((60, 30), (31, 80), (89, 80))
_GRID_CENTRES = (24, 60, 96)
_GRID_RADIUS = 16
# Each size is half as wide again as the one before.
_LONE_RADII = (21, 32, 48)
_RADII = (12, 18, 27)

_GUIDES = {
    Layout.STILL: "",
    Layout.GRID: "m42 6v108m36 0v-108m-72 36h108m0 36h-108",
    Layout.WHEEL: "m60 114v-51l54-31m-54 31-54-31",
}
_FRAME = (
    '<g stroke="#8a8f98">'
    '<path d="M1 1h358v358H1zM120 1v358M240 1v358M1 120h358M1 240h358" stroke-width="2"/>'
    '<path d="M288 289c0-16 24-16 24 0 0 9-12 9-12 19m0 13h0" stroke-width="6"/></g>'
)
"""The lines between cells, and a question mark in the ninth."""


class _Figure(NamedTuple):
    y: int
    x: int
    radius: int
    shape: str
    colour: str


@dataclass(frozen=True)
class Artist:
    """Draws the cells of one clone.

    Elements that share a kind of shape share its three shapes, and all share three colours.
    With a fourth value, two elements could be read as trading places under other rules.
    """

    template: Template
    shapes: tuple[Triple, ...]
    palette: Triple

    @classmethod
    def choose(cls, random: Random, template: Template, shape_set: ShapeSet) -> Self:
        count = template.n_elements
        if template.layout is Layout.GRID:
            kinds = random.sample(shape_set[:count], count)
        elif count == 4:
            # Four of a kind in a square could be read as swapping both across and down.
            one, other = random.sample(shape_set[:2], 2)
            kinds = [one, other, other, one]
        else:
            kinds = [shape_set.solid] * count
        return cls(template, tuple(kinds), random.choice(PALETTES))

    def matrix(self, cells: Iterable[Cell]) -> str:
        return self._svg(3 * CELL, list(cells), _FRAME)

    def options(self, cells: Iterable[Cell]) -> tuple[str, ...]:
        """Padded to one length, so that size says nothing even where one option is the median."""
        drawings = [self._svg(CELL, [cell], "") for cell in cells]
        return tuple(drawing.ljust(max(map(len, drawings))) for drawing in drawings)

    def _svg(self, side: int, cells: Sequence[Cell], frame: str) -> str:
        corners = [(CELL * (n % 3), CELL * (n // 3)) for n in range(len(cells))]
        # In reading order, so the markup holds nothing that the picture does not.
        figures = sorted(
            self._figure(cell, element, left, top)
            for cell, (left, top) in zip(cells, corners, strict=True)
            for element in range(self.template.n_elements)
        )
        names = {
            shape: chr(97 + n) for n, shape in enumerate(dict.fromkeys(f.shape for f in figures))
        }
        definitions = "".join(f'<path id="{name}" {shape}/>' for shape, name in names.items())
        uses = "".join(
            f'<use href="#{names[shape]}" color="{colour}" '
            f'transform="translate({x} {y})scale(.{radius:02})"/>'
            for y, x, radius, shape, colour in figures
        )
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{side}" height="{side}" '
            f'viewBox="0 0 {side} {side}" fill="none" stroke-linecap="round" '
            f'stroke-linejoin="round"><defs>{definitions}</defs>'
            f'<path d="M0 0h{side}v{side}H0z" fill="#fff"/>'
            f"{self._guides(corners)}{frame}{uses}</svg>"
        )

    def _guides(self, corners: list[tuple[int, int]]) -> str:
        guide = _GUIDES[self.template.layout]
        path = "".join(f"M{left} {top}{guide}" for left, top in corners)
        return f'<path d="{path}" stroke="#d5d8dd"/>' if guide else ""

    def _figure(self, cell: Cell, element: int, left: int, top: int) -> _Figure:
        def value(attribute: Attribute) -> int:
            return cell[Trait(element, attribute)]

        layout, count = self.template.layout, self.template.n_elements
        if layout is Layout.GRID:
            x, y = _GRID_CENTRES[value(Attribute.ACROSS)], _GRID_CENTRES[value(Attribute.DOWN)]
            radius = _GRID_RADIUS
        else:
            still = layout is Layout.STILL
            x, y = _STILL_PLACES[count][element] if still else _SECTORS[value(Attribute.SECTOR)]
            radii = _LONE_RADII if still and count == 1 else _RADII
            resized = any(t == (element, Attribute.SIZE) for t, _ in self.template.rules)
            radius = radii[value(Attribute.SIZE)] if resized else (radii[1] + radii[2]) // 2
        shape = self.shapes[element][value(Attribute.SHAPE)]
        return _Figure(top + y, left + x, radius, shape, self.palette[value(Attribute.COLOUR)])
