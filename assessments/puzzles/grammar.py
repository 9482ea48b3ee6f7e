"""Templates: which attributes of which elements change, and in what pattern."""

from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import NamedTuple


class Attribute(StrEnum):
    """Each takes one of three values."""

    SHAPE = "shape"
    COLOUR = "colour"
    SIZE = "size"
    ACROSS = "across"
    DOWN = "down"
    SECTOR = "sector"


class Layout(StrEnum):
    STILL = "still"
    """Every element keeps a place of its own."""
    GRID = "grid"
    """Elements move on a 3 × 3 grid, and are told apart by their kind of shape."""
    WHEEL = "wheel"
    """One element moves between three sectors."""


class Pattern(StrEnum):
    ALONG_ROWS = "along rows"
    ALONG_COLUMNS = "along columns"
    RISING = "along both, rising"
    FALLING = "along both, falling"

    def step(self, row: int, column: int) -> int:
        """Which of the three values a cell shows. The ninth cell always shows value 0."""
        per_row, per_column = _STEPS[self]
        return (per_row * (row - 2) + per_column * (column - 2)) % 3


_STEPS = {
    Pattern.ALONG_ROWS: (0, 1),
    Pattern.ALONG_COLUMNS: (1, 0),
    Pattern.RISING: (1, 1),
    Pattern.FALLING: (-1, 1),
}


class Trait(NamedTuple):
    """One attribute of one element."""

    element: int
    attribute: Attribute


@dataclass(frozen=True)
class Template:
    """The logic that a puzzle's clones share. A trait without a rule is constant."""

    layout: Layout
    n_elements: int
    rules: tuple[tuple[Trait, Pattern], ...]

    @property
    def traits(self) -> list[Trait]:
        return _traits(self.layout, self.n_elements)

    @property
    def logic(self) -> tuple[object, ...]:
        """Equal for templates that differ only in the order of their elements."""
        by_element = (
            tuple(sorted((t.attribute, p) for t, p in self.rules if t.element == element))
            for element in range(self.n_elements)
        )
        return (self.layout, *sorted(by_element))


ATTRIBUTES = {
    Layout.STILL: (Attribute.SHAPE, Attribute.COLOUR, Attribute.SIZE),
    # A grid square is too small for three sizes that are plain to see.
    Layout.GRID: (Attribute.SHAPE, Attribute.COLOUR, Attribute.ACROSS, Attribute.DOWN),
    Layout.WHEEL: (Attribute.SHAPE, Attribute.COLOUR, Attribute.SIZE, Attribute.SECTOR),
}
POSITIONS = frozenset({Attribute.ACROSS, Attribute.DOWN, Attribute.SECTOR})

# How many of the MaRs-IB's 64 calibrated templates have so many elements and so many rules.
# The equation that predicts difficulty was fitted to this spread.
_TEMPLATES_BY_ELEMENTS_AND_RULES = {
    1: {2: 5, 3: 7, 4: 2},
    2: {2: 4, 3: 6, 4: 5, 5: 5, 6: 2},
    3: {1: 1, 2: 1, 3: 3, 4: 4, 5: 6, 6: 4},
    4: {2: 4, 3: 3, 4: 1, 5: 1},
}
COMPLEXITIES = tuple(
    (n_elements, n_rules)
    for n_elements, counts in _TEMPLATES_BY_ELEMENTS_AND_RULES.items()
    for n_rules, count in counts.items()
    for _ in range(count)
)

# As in the MaRs-IB, shape and colour rules are the commonest, and most rules run along both axes.
_ATTRIBUTE_WEIGHTS = {Attribute.SHAPE: 3.0, Attribute.COLOUR: 3.0}
_PATTERN_WEIGHTS = (2, 2, 3, 3)


def draft_template(random: Random, n_elements: int, n_rules: int) -> Template:
    """A random template. Its elements may turn out to collide however they are placed."""
    layouts = [Layout.STILL, Layout.GRID, Layout.WHEEL if n_elements == 1 else Layout.STILL]
    layout = random.choice([one for one in layouts if len(_traits(one, n_elements)) >= n_rules])
    while True:
        # Sorting by weighted exponential draws samples without replacement.
        ruled = sorted(
            _traits(layout, n_elements),
            key=lambda trait: random.expovariate(_ATTRIBUTE_WEIGHTS.get(trait.attribute, 1.0)),
        )[:n_rules]
        patterns = random.choices(list(Pattern), _PATTERN_WEIGHTS, k=n_rules)
        moves = any(trait.attribute in POSITIONS for trait in ruled)
        # Under one pattern the answer is a copy of a visible cell, however many rules there are.
        varied = len(set(patterns)) >= min(2, n_rules)
        if varied and moves == (layout is not Layout.STILL):
            return Template(layout, n_elements, tuple(sorted(zip(ruled, patterns, strict=True))))


def _traits(layout: Layout, n_elements: int) -> list[Trait]:
    return [Trait(element, name) for element in range(n_elements) for name in ATTRIBUTES[layout]]
