"""Progress on standard error: a bar on a terminal, and plain lines in a log."""

import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from ninthcell.scoring.progress import Progress

_QUIET_SECONDS = 1.5
_BAR_SECONDS, _LOG_SECONDS = 0.2, 2.0
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {n:,}/{total:,} [{elapsed}]"


class _Display(threading.Thread):
    """Draws on its own clock, so that a long step without callbacks does not look like a hang."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.latest = ("Working", 0, 1)
        self.finished = threading.Event()
        self._since = monotonic()

    def report(self, stage: str, done: int, total: int) -> None:
        self.latest = (stage, done, total)

    def run(self) -> None:
        if self.finished.wait(_QUIET_SECONDS):
            return
        # Most commands have ended by now, and need not wait for this import.
        from tqdm import tqdm

        draw = tqdm.status_printer(sys.stderr) if sys.stderr.isatty() else None
        while not self.finished.is_set():
            stage, done, total = self.latest
            elapsed = monotonic() - self._since
            if draw:
                width = min(shutil.get_terminal_size().columns - 1, 100)
                total = max(total, done, 1)
                draw(tqdm.format_meter(done, total, elapsed, width, stage, bar_format=_BAR))
            else:
                print(f"{stage}: {done:,}/{total:,} [{elapsed:.0f} s]", file=sys.stderr)
            self.finished.wait(_BAR_SECONDS if draw else _LOG_SECONDS)
        if draw:
            draw("")
            sys.stderr.write("\r")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback whose last report is shown once the work has taken a while."""
    display = _Display()
    display.start()
    try:
        yield display.report
    finally:
        display.finished.set()
        display.join()
