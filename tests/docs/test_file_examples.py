"""The examples that work on files, run as written on files with the names that they use."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ninthcell.cli import main
from tests.docs.manual import blocks, commands
from tests.shared import shared

PEOPLE, ITEMS = 120, 18


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(shared("mars-ib/stats.csv"), "stats.csv")
    shutil.copy(shared("spm-ls/responses.csv"), "spm.csv")
    Path("jspsych-folder").symlink_to(shared("jspsych"))
    pd.read_csv("spm.csv").to_excel("options.xlsx", index=False)

    rng = np.random.default_rng(1)
    items = pd.DataFrame({"item_id": range(1, ITEMS + 1), "alpha": 1.5, "gamma": 0.25})
    items["beta"] = np.linspace(-2, 1, ITEMS)
    people = pd.DataFrame({"participant": range(PEOPLE), "theta": rng.normal(size=PEOPLE)})
    trials = people.merge(items, how="cross")
    chance = 0.25 + 0.75 / (1 + np.exp(trials["beta"] - trials["alpha"] * trials["theta"]))
    pace = rng.normal(0, 0.2, PEOPLE)[trials["participant"]]
    trials["correct"] = (rng.random(len(trials)) < chance).astype(int)
    trials["rt"] = rng.lognormal(2.5 + 0.1 * trials["beta"] + pace, 0.3)
    responses = trials[["participant", "item_id", "correct", "rt"]]
    features = items[["item_id"]].assign(template=items.index // 2, rules=items.index // 6)
    for name, table in {
        "responses": responses,
        "new": responses[: 3 * ITEMS],
        "parameters": items,
        "items": items,
        "features": features,
        "people": people[["participant"]].assign(age=rng.integers(18, 70, PEOPLE)),
    }.items():
        table.to_csv(f"{name}.csv", index=False)


def run(command):
    result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{command}\n{result.output}"
    return result.stdout


def run_python(name):
    scope = {}
    for block in blocks(name, "python"):
        exec(block, scope)
    return scope


def test_analysing_files():
    to_file, jspsych, keyed = map(run, commands("analysing-files"))
    assert (to_file, len(pd.read_csv("scores.csv"))) == ("", PEOPLE)
    assert (len(jspsych.splitlines()), len(keyed.splitlines())) == (1 + 25, 1 + 499)


def test_designing_tests():
    Path("fit").mkdir()
    pd.read_csv("stats.csv")[["item_id", "alpha", "beta", "gamma"]].to_csv("fit/items.csv")
    for command in commands("designing-tests"):
        run(command)
    assert "Adaptive, 18 items" in Path("designs.html").read_text("utf-8")
    chosen = pd.read_csv("new/forms.csv").merge(pd.read_csv("stats.csv"))
    assert chosen.groupby("form")["item"].nunique().tolist() == [12, 12]
    fixed, adaptive = run_python("designing-tests")["results"]
    assert adaptive.summary["r2"] > fixed.summary["r2"]


def test_calibration():
    for command in commands("calibration"):
        # Sampling these would take half a minute, and has tests of its own.
        run(command.replace("--method mcmc", "--method laplace"))
    assert json.loads(Path("model5/fit.json").read_text("utf-8"))["effects"]
    assert Path("comparison.html").stat().st_size
