"""Which traits each wrong option gets wrong.

The traits under test are split into three groups. A minimal-difference (`md`) distractor is wrong
in one group, so the answer is the option that shares most with the others. A paired-difference
(`pd`) distractor is wrong in two, so every trait splits the options two against two and no option
stands out. For three rules or more these are the distances that the MaRs-IB has.
"""

from dataclasses import dataclass
from random import Random
from typing import Self

from ninthcell.assessments.puzzles.grammar import Attribute, Template, Trait

STRATEGIES = ("md", "pd")

Errors = dict[Trait, int]
"""For each trait that is wrong, which of its two wrong values it takes: 1 or 2."""


@dataclass(frozen=True)
class Distractors:
    groups: tuple[Errors, ...]

    @classmethod
    def plan(cls, random: Random, template: Template) -> Self:
        tested = [trait for trait, _ in template.rules]
        random.shuffle(tested)
        if len(tested) == 1:
            # Three values cannot make four options, so a constant trait goes wrong as well.
            ruled = tested[0]
            other = Attribute.SHAPE if ruled.attribute is Attribute.COLOUR else Attribute.COLOUR
            tested.append(Trait(ruled.element, other))
        return cls(tuple({t: random.choice((1, 2)) for t in tested[n::3]} for n in range(3)))

    def errors(self, strategy: str) -> list[Errors]:
        first, second, third = self.groups
        if strategy == "pd":
            return [second | third, first | third, first | second]
        return [first, second, third or {trait: 3 - wrong for trait, wrong in first.items()}]
