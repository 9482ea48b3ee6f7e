"""Responses with equal patterns collapsed, in memory that grows with the responses alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ninthcell.scoring.irt import Bools, Floats, Ints

_ALWAYS_DENSE_CELLS = 40_000
_SMALL_CELLS = 8000
_DENSE_SHARE = 0.12
_BLOCK_CELLS = 250_000


def matrix(rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> Any:
    """An array or a sparse array, whichever multiplies faster. Repeated entries add up."""
    size = shape[0] * shape[1]
    if size <= max(_ALWAYS_DENSE_CELLS, len(rows) / _DENSE_SHARE):
        return np.bincount(rows * shape[1] + columns, values, size).reshape(shape)
    from scipy.sparse import csr_array  # Slow to import, and complete data never needs it.

    return csr_array((values, (rows, columns)), shape=shape)


@dataclass(frozen=True, eq=False)
class Block:
    """A run of patterns of one length, small enough to be worked on in the processor's cache."""

    rows: slice
    cells: Ints
    """A row for each pattern."""


@dataclass(frozen=True, eq=False)
class Patterns:
    """A *cell* is an item with its outcome: 2 · item + correct.

    A *stratum* holds the people who share a prior for θ. Patterns are ordered by length.
    """

    n_items: int
    cells: Ints
    """Every pattern's cells, each pattern in ascending order."""
    starts: Ints
    """Where each pattern starts in `cells`, and where the last one ends."""
    weight: Floats
    """How many people gave each pattern."""
    stratum: Ints
    of_person: Ints

    @classmethod
    def of(cls, person: Ints, item: Ints, correct: Bools, n_items: int, stratum: Ints) -> Self:
        """Every person must have a response."""
        n_cells = 2 * n_items
        ordered = 2 * item + correct
        keys = person * np.intp(n_cells) + ordered
        if (keys[1:] < keys[:-1]).any():
            ordered = np.sort(keys) % n_cells
        lengths = np.bincount(person, minlength=len(stratum))
        firsts = np.cumsum(lengths) - lengths
        of_person = np.empty(len(stratum), np.intp)
        tables: list[np.ndarray] = []
        for length in np.flatnonzero(np.bincount(lengths)):
            people = np.flatnonzero(lengths == length)
            table = np.empty((len(people), length + 1), np.int32)
            table[:, 0] = stratum[people]
            if len(people) == len(stratum):
                table[:, 1:] = ordered.reshape(-1, length)
            else:
                table[:, 1:] = ordered[firsts[people, None] + np.arange(length)]
            as_bytes = table.view(f"V{table.strides[0]}").ravel()
            _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
            of_person[people] = sum(map(len, tables)) + inverse
            tables.append(table[first])
        pattern_lengths = np.concatenate([np.full(len(t), t.shape[1] - 1) for t in tables])
        return cls(
            n_items,
            np.concatenate([table[:, 1:].ravel() for table in tables], dtype=np.intp),
            np.concatenate([[0], np.cumsum(pattern_lengths)]),
            np.bincount(of_person).astype(float),
            np.concatenate([table[:, 0] for table in tables], dtype=np.intp),
            of_person,
        )

    def __len__(self) -> int:
        return len(self.weight)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def owner(self) -> Ints:
        """The pattern of each entry of `cells`."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def repeats(self) -> bool:
        """Whether anyone met an item twice."""
        same = np.diff(self.cells >> 1) == 0
        same[self.starts[1:-1] - 1] = False
        return bool(same.any())

    @cached_property
    def dense(self) -> bool:
        """Whether a table of patterns × items is the better way to hold the responses."""
        return len(self.cells) >= _DENSE_SHARE * 2 * len(self) * self.n_items and not self.repeats

    @cached_property
    def cell_table(self) -> Ints:
        """Patterns × items, for dense data. The cell after the last stands for "not shown"."""
        if self.complete:
            return self.cells.reshape(len(self), -1)
        table = np.full((len(self), self.n_items), 2 * self.n_items)
        table[self.owner, self.cells >> 1] = self.cells
        return table

    @cached_property
    def outcomes(self) -> NDArray[np.float32]:
        """Items × (wrong, right) × patterns, for dense data: 1 where the pattern has that cell."""
        cells = np.arange(2 * self.n_items, dtype=np.int32).reshape(-1, 2, 1)
        by_item = self.cell_table.T.astype(np.int32, order="C")
        return np.asarray(by_item[:, None] == cells, np.float32)

    @cached_property
    def complete(self) -> bool:
        """Whether everyone met every item once."""
        return len(self.cells) == len(self) * self.n_items and not self.repeats

    @cached_property
    def _right_only(self) -> bool:
        """Complete data needs only its right answers. Small data gains nothing from that."""
        return self.complete and len(self.cells) > _SMALL_CELLS

    @cached_property
    def _indicator(self) -> Any:
        """Patterns × cells, or × items if `_right_only`, and then a column of ones."""
        if self._right_only:
            table = np.ones((len(self), self.n_items + 1))
            table[:, :-1] = self.cell_table & 1
            return table
        rows = np.append(self.owner, np.arange(len(self)))
        columns = np.append(self.cells, np.full(len(self), 2 * self.n_items))
        return matrix(rows, columns, np.ones(len(rows)), (len(self), 2 * self.n_items + 1))

    @cached_property
    def _weighted_transpose(self) -> Any:
        if isinstance(self._indicator, np.ndarray):
            return self._indicator.T * self.weight
        return self._indicator.multiply(self.weight[:, None]).T.tocsr()

    def by_pattern(self, by_cell: Floats, common: Floats | float = 0.0) -> Floats:
        """For each pattern, the sum of its cells' rows and of `common`."""
        rows = np.empty((self._indicator.shape[1], by_cell.shape[1]))
        if self._right_only:
            rows[:-1], rows[-1:] = by_cell[1::2] - by_cell[::2], by_cell[::2].sum(axis=0) + common
        else:
            rows[:-1], rows[-1:] = by_cell, common
        sums: Floats = self._indicator @ rows
        return sums

    def by_cell(self, by_pattern: Floats) -> Floats:
        """For each cell, the sum over its people of their patterns' rows."""
        sums: Floats = self._weighted_transpose @ by_pattern
        if not self._right_only:
            return sums[:-1]
        right, sums = sums, np.empty((2 * self.n_items, sums.shape[1]))
        sums[1::2], sums[::2] = right[:-1], right[-1] - right[:-1]
        # What rounding leaves of a difference must not be divided by a tiny probability.
        sums[::2] *= sums[::2] > 1e-13 * right[-1]
        return sums

    @cached_property
    def counts(self) -> Floats:
        """Items × (wrong, right)."""
        return self.by_cell(np.ones((len(self), 1))).reshape(-1, 2)

    @cached_property
    def responses(self) -> tuple[Ints, Ints]:
        """The person and the position in `cells` of every response, patterns expanded again."""
        lengths = self.lengths[self.of_person]
        person = np.repeat(np.arange(len(lengths)), lengths)
        shift = self.starts[self.of_person] - (np.cumsum(lengths) - lengths)
        return person, np.arange(len(person)) + shift[person]

    def blocks(self, cost_per_cell: int, budget: int = _BLOCK_CELLS) -> Iterator[Block]:
        edges = [0, *(np.flatnonzero(np.diff(self.lengths)) + 1), len(self)]
        for low, high in pairwise(edges):
            length = int(self.lengths[low])
            step = max(1, budget // (length * cost_per_cell))
            for first in range(low, high, step):
                last = min(first + step, high)
                cells = self.cells[self.starts[first] : self.starts[last]]
                yield Block(slice(first, last), cells.reshape(-1, length))
