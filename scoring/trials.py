"""Responses as arrays: the form that scoring, screening and calibration all work on."""

from dataclasses import dataclass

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

    def count(self, where: Bools) -> Ints:
        """How many of each person's trials are marked in `where`."""
        return np.bincount(self.person[where], minlength=len(self.people))
