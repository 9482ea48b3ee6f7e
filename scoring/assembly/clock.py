"""The time limit of a search."""

from time import monotonic

import numpy as np

from ninthcell.scoring.progress import Progress

_REPORT_SECONDS = 0.2


class Clock:
    """One time limit for all the runs of a search. Progress is seconds used of that limit."""

    def __init__(self, limit: float, progress: Progress) -> None:
        self.limit = limit
        self.stage = ""
        self._progress = progress
        self._started = self._reported = monotonic()

    @property
    def elapsed(self) -> float:
        return monotonic() - self._started

    @property
    def left(self) -> float:
        return max(self.limit - self.elapsed, 0.0)

    def begin(self, stage: str) -> None:
        self.stage = stage
        self._report()

    def tick(self) -> None:
        if monotonic() - self._reported > _REPORT_SECONDS:
            self._report()

    def _report(self) -> None:
        self._reported = monotonic()
        total = int(np.ceil(self.limit))
        self._progress(self.stage, min(int(self.elapsed), total), total)
