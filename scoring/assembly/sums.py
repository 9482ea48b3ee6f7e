"""Weighted sums over items. Importing SciPy for its sparse matrices takes longer than a search."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ninthcell.scoring.irt import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Sums:
    """A row for each sum and a column for each item, with an entry for each weight but 0."""

    shape: tuple[int, int]
    row: Ints
    item: Ints
    weight: Floats

    @classmethod
    def of(cls, weights: Floats | Bools) -> Self:
        dense = np.atleast_2d(weights).astype(np.float64)
        row, item = np.nonzero(dense)
        return cls((len(dense), dense.shape[1]), row, item, dense[row, item])

    @classmethod
    def counting(cls, group: Ints) -> Self:
        """A sum for each group, which counts its items."""
        items = len(group)
        return cls((int(group.max()) + 1, items), group, np.arange(items), np.ones(items))

    def among(self, candidates: Ints) -> Self:
        """With a column for each of `candidates`."""
        column = np.full(self.shape[1], -1)
        column[candidates] = np.arange(len(candidates))
        kept = column[self.item] >= 0
        shape = self.shape[0], len(candidates)
        return type(self)(shape, self.row[kept], column[self.item[kept]], self.weight[kept])

    def without_empty_rows(self) -> Self:
        used, row = np.unique(self.row, return_inverse=True)
        return type(self)((len(used), self.shape[1]), row, self.item, self.weight)

    def dense(self) -> Floats:
        weights = np.zeros(self.shape)
        weights[self.row, self.item] = self.weight
        return weights

    def groups(self) -> Ints:
        """Each item's row, where none is in two. Those in none get the number of rows."""
        group = np.full(self.shape[1], self.shape[0])
        group[self.item] = self.row
        return group
