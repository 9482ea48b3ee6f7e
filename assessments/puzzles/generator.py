"""Templates and their clones, from a seed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from random import Random

from ninthcell.assessments.puzzles.distractors import STRATEGIES, Distractors
from ninthcell.assessments.puzzles.drawing import Artist
from ninthcell.assessments.puzzles.grammar import (
    COMPLEXITIES,
    Attribute,
    Layout,
    Pattern,
    Template,
    Trait,
    draft_template,
)
from ninthcell.assessments.puzzles.shapes import SHAPE_SETS
from ninthcell.assessments.puzzles.values import Values

# The simplest templates run out in a large bank. After so many drafts their logic may repeat.
_DRAFTS_FOR_NEW_LOGIC = 30

_SHAPE, _COLOUR, _SIZE = (Trait(0, a) for a in (Attribute.SHAPE, Attribute.COLOUR, Attribute.SIZE))
_PRACTICE = (
    Template(Layout.STILL, 1, ((_SHAPE, Pattern.ALONG_ROWS),)),
    Template(Layout.STILL, 1, ((_COLOUR, Pattern.ALONG_COLUMNS), (_SIZE, Pattern.ALONG_ROWS))),
    Template(Layout.STILL, 1, ((_COLOUR, Pattern.RISING), (_SHAPE, Pattern.ALONG_ROWS))),
)


@dataclass(frozen=True)
class Puzzle:
    """One clone, as SVG. `key` is the answer's index in `options`."""

    template: Template
    shape_set: int
    distractor: str
    matrix: str
    options: tuple[str, ...]
    key: int


def clones_by_template(
    seed: int, strategies: Collection[str] = STRATEGIES
) -> Iterator[list[Puzzle]]:
    """The clones of one template after another, without end: 3 shape sets × `strategies`.

    Every run of 64 templates has the MaRs-IB's spread of elements and rules, and no matrix
    comes twice. A clone is the same whichever other strategies are asked for.
    """
    random = Random(f"templates {seed}")
    logics = {template.logic for template in _PRACTICE}
    matrices = {puzzle.matrix for puzzle in practice(seed)}
    while True:
        for n_elements, n_rules in random.sample(COMPLEXITIES, len(COMPLEXITIES)):
            for drafts in count():
                template = draft_template(random, n_elements, n_rules)
                if template.logic in logics and drafts < _DRAFTS_FOR_NEW_LOGIC:
                    continue
                clones = _clones(random, template, strategies)
                if clones and matrices.isdisjoint(clone.matrix for clone in clones):
                    break
            logics.add(template.logic)
            matrices.update(clone.matrix for clone in clones)
            yield clones


def practice(seed: int) -> list[Puzzle]:
    """Three easy puzzles, which bring in change along rows, along columns and along both."""
    random = Random(f"practice {seed}")
    return [_clones(random, template, ["pd"])[n] for n, template in enumerate(_PRACTICE)]


def _clones(random: Random, template: Template, strategies: Collection[str]) -> list[Puzzle]:
    """Empty if the template's elements cannot be kept apart."""
    distractors = Distractors.plan(random, template)
    clones = []
    for number, shape_set in enumerate(SHAPE_SETS, 1):
        values = Values.deal(random, template, distractors)
        if values is None:
            return []
        artist = Artist.choose(random, template, shape_set)
        matrix = artist.matrix(values.matrix())
        for strategy in STRATEGIES:
            errors = random.sample([{}, *distractors.errors(strategy)], 4)
            if strategy in strategies:
                options, key = artist.options(map(values.cell, errors)), errors.index({})
                clones.append(Puzzle(template, number, strategy, matrix, options, key))
    return clones
