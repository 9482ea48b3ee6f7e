"""Responses as arrays: the form that scoring, screening and calibration all work on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ninthcell.scoring.irt import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Trials:
    """One entry for each trial that ended. A person may have none; an item not shown has none.

    A timeout is scored wrong. A technical fault is never scored, so take `scored` first.
    """

    people: tuple[str, ...]
    item_ids: tuple[str, ...]
    person: Ints
    """Position in `people`."""
    item: Ints
    """Position in `item_ids`."""
    correct: Bools
    timed_out: Bools
    fault: Bools
    small_window: Bools
    rt: Floats
    """Seconds; NaN where there is none."""

    @property
    def scored(self) -> Bools:
        return ~self.fault

    @property
    def answered(self) -> Bools:
        return ~(self.fault | self.timed_out)

    @property
    def right(self) -> Bools:
        """The trials that count towards the sum score."""
        return self.correct & self.answered

    def count(self, where: Bools) -> Ints:
        """How many of each person's trials are marked in `where`."""
        return np.bincount(self.person[where], minlength=len(self.people))

    def select(self, where: Bools) -> Self:
        """The marked trials, with the same people and items."""
        arrays = ("person", "item", "correct", "timed_out", "fault", "small_window", "rt")
        return replace(self, **{name: getattr(self, name)[where] for name in arrays})
