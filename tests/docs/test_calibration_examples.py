"""The Python examples of docs/calibration.md, run as written."""

from pathlib import Path

import pytest

from ninthcell.scoring import calibrate
from tests.docs.manual import blocks
from tests.scoring.calibration.simulated import study


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = study(150, 16, length=8, guessing=0.25)
    data.responses.to_csv("responses.csv", index=False)
    data.items.to_csv("items.csv", index=False)


def run(number):
    scope = {}
    exec(blocks("calibration", "python")[number], scope)
    return scope


def test_every_example_is_run_here():
    assert len(blocks("calibration", "python")) == 2


def test_fitting_saving_and_comparing():
    calibrate("responses.csv", method="ml").save("another-folder")
    scope = run(0)
    assert scope["fit"].converged
    assert scope["fit"].fit["draws"] == 2000
    assert Path("fit/report.html").stat().st_size
    assert scope["table"]["name"].tolist() == ["3pl mcmc", "another-folder"]


def test_recovery_and_response_times():
    scope = run(1)
    assert scope["recovery"].set_index("parameter").loc["beta", "r"] > 0.95
    assert len(scope["times"]) == 8
