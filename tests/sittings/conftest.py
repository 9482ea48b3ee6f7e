import time
from types import SimpleNamespace

import pytest

from ninthcell.assessments.domain.sittings import batch


class Clock:
    def __init__(self):
        self.now = time.time()

    def advance(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    """The answer path's clock, which stands still until it is advanced."""
    stopped = Clock()
    monkeypatch.setattr(batch, "time", SimpleNamespace(time=lambda: stopped.now))
    return stopped
