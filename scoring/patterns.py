"""People's scored answers, laid out so that their log-likelihoods can be summed quickly.

Both layouts sum rows of a table that has a column for each θ, and these rows: for each item a
wrong and then a right answer, then zeros, and last the prior.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ninthcell.scoring.distinct import factorize
from ninthcell.scoring.irt import Bools, Floats, Ints

Codes = NDArray[np.int32]

_WRONG, _RIGHT = 1, 2
# As a number in base 3, a pattern of 39 items fits 63 bits.
_MOST_ITEMS_IN_KEY = 39
_FEWEST_TO_SHARE = 2_000


@dataclass(frozen=True, eq=False)
class Runs:
    """For people who each took a small part of the items: a run of table rows for each."""

    codes: Codes
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, person: Ints, codes: Codes, people: int) -> Self:
        if (person[1:] < person[:-1]).any():
            order = np.argsort(person, kind="stable")
            person, codes = person[order], codes[order]
        ends = np.flatnonzero(np.append(person[1:] != person[:-1], True)[: len(person)])
        lengths = np.zeros(people, dtype=np.intp)
        lengths[person[ends]] = np.diff(ends, prepend=-1)
        return cls(codes, lengths.cumsum() - lengths, lengths)

    def alike_together(self) -> Ints:
        """As they are: with different items, a sum score says too little to be worth sorting by."""
        return np.arange(len(self.lengths))

    def log_posteriors(self, table: Floats, block: Ints) -> Floats:
        """A row for each θ, and a column for each person in `block`."""
        starts, lengths = self.starts[block], self.lengths[block]
        longest = int(lengths.max())
        if lengths.min() == longest:
            codes = sliding_window_view(self.codes, longest)[starts]
        else:
            codes = self.codes.take(starts[:, None] + np.arange(longest), mode="clip")
            codes[np.arange(longest) >= lengths[:, None]] = len(table) - 2
        slots = codes.T.astype(np.intp, order="C")
        total = table.take(slots[0], axis=0)
        term = np.empty_like(total)
        for slot in slots[1:]:
            total += table.take(slot, axis=0, out=term, mode="clip")
        by_point: Floats = np.add(total.T, table[-1][:, None], order="C")
        return by_point


@dataclass(frozen=True, eq=False)
class Matrix:
    """For people who each took much of the items, whose sums are one matrix product."""

    marks: NDArray[np.uint8]
    """A row for each person and a column for each item: 0 not taken, 1 wrong, 2 right."""

    @classmethod
    def of(cls, person: Ints, item: Ints, right: Bools, shape: tuple[int, int]) -> Self | None:
        """None if someone has an item twice, which a matrix cannot hold."""
        given = right.view(np.uint8) + np.uint8(_WRONG)
        if _is_row_by_row(person, item, shape):
            return cls(given.reshape(shape))
        marks = np.zeros(shape, np.uint8)
        cell = np.multiply(person, shape[1], dtype=np.intp)
        cell += item
        marks.reshape(-1)[cell] = given
        return cls(marks) if np.count_nonzero(marks) == len(given) else None

    @cached_property
    def lengths(self) -> Ints:
        people, items = self.marks.shape
        if np.count_nonzero(self.marks) == self.marks.size:
            return np.full(people, items)
        return np.asarray(np.count_nonzero(self.marks, axis=1))

    def without_empty_columns(self) -> tuple[Self, Bools]:
        """The matrix of the items that someone took, and which those are."""
        if (taken := self.marks[0] > 0).all():
            return self, taken
        taken = np.asarray(self.marks.any(axis=0))
        return self if taken.all() else type(self)(self.marks.compress(taken, axis=1)), taken

    def alike_together(self) -> Ints:
        """People in order of sum score, so that neighbours' posteriors lie close."""
        return np.argsort(np.einsum("ij->i", self.marks, dtype=np.uint16), kind="stable")

    def distinct(self) -> tuple[Self, Ints] | None:
        """The distinct patterns, and which of them each person has. None if few would share one."""
        people, items = self.marks.shape
        if items > _MOST_ITEMS_IN_KEY or people < _FEWEST_TO_SHARE:
            return None
        same_as, found = factorize(np.einsum("ij,j->i", self.marks, 3 ** np.arange(items)))
        examples = np.empty(len(found), dtype=np.intp)
        examples[same_as] = np.arange(people)
        return type(self)(self.marks.take(examples, axis=0)), same_as

    def log_posteriors(self, table: Floats, block: Ints) -> Floats:
        """A row for each θ, and a column for each person in `block`."""
        marks = self.marks.take(block, axis=0)
        wrong, right, prior = table[:-2:2], table[1:-2:2], table[-1]
        if self.lengths[block].min() == marks.shape[1]:
            # Everyone took every item, which halves the product.
            terms = np.vstack([right - wrong, prior + wrong.sum(axis=0)])
            counts = [marks == _RIGHT]
        else:
            terms = np.vstack([wrong, right, prior])
            counts = [marks == _WRONG, marks == _RIGHT]
        always = np.ones((len(block), 1), bool)
        product: Floats = terms.T @ np.hstack([*counts, always]).astype(np.float64).T
        return product


Patterns = Runs | Matrix


def _is_row_by_row(person: Ints, item: Ints, shape: tuple[int, int]) -> bool:
    """Whether the trials are a complete matrix as they stand, as those of a wide file are."""
    people, items = shape
    if len(person) != people * items or (item[:items] != np.arange(items)).any():
        return False
    # People who ascend, and are right at both ends of each row, are right throughout.
    ends = person[::items], person[items - 1 :: items]
    return (
        all(np.array_equal(end, np.arange(people)) for end in ends)
        and np.array_equal(item[items:], item[:-items])
        and bool((person[1:] >= person[:-1]).all())
    )
