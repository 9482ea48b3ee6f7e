import io

import pytest

from ninthcell.cli import progress
from tests.servers import eventually


@pytest.mark.parametrize("terminal", [False, True])
def test_a_long_step_is_shown_without_further_reports(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    for name in ("_QUIET_SECONDS", "_BAR_SECONDS", "_LOG_SECONDS"):
        monkeypatch.setattr(progress, name, 0.01)
    with progress.progress_bar() as report:
        report("Fitting", 1200, 4800)
        eventually(lambda: stream.getvalue().count("1,200/4,800") > 1)
    assert "Fitting" in stream.getvalue()
    assert stream.getvalue().endswith(" \r" if terminal else "s]\n")
    assert ("\r" in stream.getvalue()) == terminal


def test_quick_work_shows_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 60)
    with progress.progress_bar() as report:
        report("Scoring", 1, 2)
    assert capsys.readouterr().err == ""
