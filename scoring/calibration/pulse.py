"""Progress for work that cannot know how long it will take."""

import time
from collections.abc import Callable
from itertools import count

from ninthcell.scoring.progress import Progress

Pulse = Callable[[], None]
"""Called now and then. It may raise, to cancel the work."""

_SECONDS = 0.1


def pulse_of(progress: Progress, stage: str) -> Pulse:
    """Its bar only ever nears the end."""
    beats, due = count(), 0.0

    def pulse() -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due, beat = now + _SECONDS, next(beats)
            progress(stage, 100 * beat // (beat + 30), 100)

    return pulse
