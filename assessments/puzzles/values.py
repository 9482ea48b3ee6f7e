"""Giving a template's traits their values, so that no two elements ever share a place."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product
from random import Random
from typing import Self

from ninthcell.assessments.puzzles.distractors import STRATEGIES, Distractors, Errors
from ninthcell.assessments.puzzles.grammar import Attribute, Layout, Template, Trait

Cell = dict[Trait, int]
"""The value, 0 to 2, of every trait."""

_ORDERS = list(permutations(range(3)))
_ATTEMPTS = 150


@dataclass(frozen=True)
class Values:
    """Each trait's three values in order. The first is the one that the answer shows."""

    template: Template
    orders: dict[Trait, tuple[int, ...]]

    @classmethod
    def deal(cls, random: Random, template: Template, distractors: Distractors) -> Self | None:
        """Random values, or None if the elements keep colliding."""
        traits = template.traits
        for _ in range(_ATTEMPTS):
            values = cls(template, {trait: random.choice(_ORDERS) for trait in traits})
            # A deal stands only if it would with any paired-difference option as the answer.
            # Otherwise the deals that survive could favour one, and the options would give it away.
            rivals = (values._with_answer(errors) for errors in [{}, *distractors.errors("pd")])
            if not any(rival._collides(distractors) for rival in rivals):
                return values
        return None

    def matrix(self) -> Iterator[Cell]:
        """The eight visible cells, row by row."""
        for row, column in list(product(range(3), repeat=2))[:-1]:
            yield self.cell({trait: rule.step(row, column) for trait, rule in self.template.rules})

    def cell(self, steps: dict[Trait, int]) -> Cell:
        """The answer, but for the traits that are so many steps away from it."""
        return {trait: order[steps.get(trait, 0)] for trait, order in self.orders.items()}

    def _with_answer(self, errors: Errors) -> Self:
        orders = dict(self.orders)
        for trait, wrong in errors.items():
            order = list(orders[trait])
            order[0], order[wrong] = order[wrong], order[0]
            orders[trait] = tuple(order)
        return type(self)(self.template, orders)

    def _collides(self, distractors: Distractors) -> bool:
        if self.template.layout is not Layout.GRID:
            return False
        errors = [{}, *(one for strategy in STRATEGIES for one in distractors.errors(strategy))]
        return any(map(self._crowded, map(self.cell, errors))) or any(
            map(self._crowded, self.matrix())
        )

    def _crowded(self, cell: Cell) -> bool:
        elements = range(self.template.n_elements)
        places = {
            (cell[Trait(n, Attribute.ACROSS)], cell[Trait(n, Attribute.DOWN)]) for n in elements
        }
        return len(places) < len(elements)
