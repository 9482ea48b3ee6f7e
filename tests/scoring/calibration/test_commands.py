"""`calibrate` and `compare` on the command line."""

import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from ninthcell.cli import main
from ninthcell.scoring import InputError, calibrate
from ninthcell.scoring.parameters import read_parameters
from tests.scoring.calibration.simulated import study


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def responses(tmp_path):
    study(300, 8).responses.to_csv(tmp_path / "responses.csv", index=False)
    return tmp_path / "responses.csv"


def test_calibrate_writes_a_folder_that_score_and_compare_read(responses, tmp_path):
    folders = [tmp_path / model for model in ("1pl", "2pl")]
    for out in folders:
        result = run("calibrate", responses, "--model", out.name, "--method", "ml", "--out", out)
        assert result.stdout.startswith(f"Converged. {out.name.upper()} by marginal maximum")
    fit = json.loads((out / "fit.json").read_text())
    scored = pd.read_csv(io.StringIO(run("score", responses, "--items", out / "items.csv").stdout))
    assert scored["theta"].to_numpy() == pytest.approx(
        pd.read_csv(out / "persons.csv")["theta"], abs=1e-4
    )
    compared = pd.read_csv(
        io.StringIO(run("compare", *folders, "--report", tmp_path / "c.html").stdout)
    )
    assert compared["n_parameters"].tolist() == [9, 16]
    assert compared["aic"][1] == pytest.approx(32 - 2 * fit["log_likelihood"], abs=1e-3)
    assert "Item parameters" in (tmp_path / "c.html").read_text()


def test_two_tests_of_an_export_are_not_mixed(tmp_path):
    first = study(300, 8).responses.assign(wave=1, block="first")
    second = first.assign(block="second", correct=1 - first["correct"])
    pd.concat([first, second]).to_csv(tmp_path / "export.csv", index=False)
    arguments = ("calibrate", tmp_path / "export.csv", "--method", "ml", "--out", tmp_path / "out")
    assert "holds several tests (first, second)" in run(*arguments).stderr
    assert run(*arguments, "--block", "first").exit_code == 0
    fitted = pd.read_csv(tmp_path / "out" / "items.csv")["beta"].tolist()
    assert fitted == pytest.approx(calibrate(first, method="ml").items["beta"].tolist(), abs=1e-5)


def test_a_fit_that_has_not_converged_says_so_everywhere(responses, tmp_path):
    out = tmp_path / "out"
    result = run("calibrate", responses, "--method", "mcmc", "--draws", 25, "--out", out)
    assert result.exit_code == 3
    assert result.stdout.startswith("NOT CONVERGED")
    assert next(iter(json.loads((out / "fit.json").read_text()).items())) == ("converged", False)
    assert (pd.read_csv(out / "items.csv")["converged"] == 0).all()
    assert "<h1>NOT CONVERGED" in (out / "report.html").read_text()
    assert "has not converged" in run("compare", out).stderr
    with pytest.raises(InputError, match="did not converge"):
        read_parameters(out / "items.csv")


def test_users_text_stays_text(tmp_path):
    hostile = {"i0": "<img src=x onerror=alert(1)>", "i1": "=1+1"}
    study(100, 5).responses.replace(hostile).to_csv(tmp_path / "r.csv", index=False)
    run("calibrate", tmp_path / "r.csv", "--out", tmp_path, "--response-times")
    assert "<img src=x" not in (tmp_path / "report.html").read_text()
    assert '\n"\'=1+1",' in (tmp_path / "items.csv").read_text()
    assert run("compare", tmp_path).exit_code == 0


@pytest.mark.parametrize("option", ["--anchors", "--key"])
def test_an_input_is_never_overwritten(responses, tmp_path, option):
    study(300, 8).items.to_csv(tmp_path / "items.csv", index=False)
    result = run("calibrate", responses, option, tmp_path / "items.csv", "--out", tmp_path)
    assert result.exit_code == 2
    assert "would overwrite" in result.stderr


def test_compare_keeps_a_calibrations_own_report(responses, tmp_path):
    run("calibrate", responses, "--out", tmp_path)
    assert (
        "would overwrite" in run("compare", tmp_path, "--report", tmp_path / "report.html").stderr
    )


def test_templates_reach_the_items_file(tmp_path):
    responses = study(100, 6).responses
    responses["template"] = responses["item_id"].isin(["i0", "i1"]).map({True: "a", False: "b"})
    responses.to_csv(tmp_path / "r.csv", index=False)
    run("calibrate", tmp_path / "r.csv", "--out", tmp_path)
    assert "".join(read_parameters(tmp_path / "items.csv")["family"]) == "aabbbb"


def test_compare_reads_items_that_a_spreadsheet_has_saved_again(responses, tmp_path):
    run("calibrate", responses, "--out", tmp_path)
    items = pd.read_csv(tmp_path / "items.csv").rename(columns=str.upper)
    items[::-1].to_csv(tmp_path / "items.csv", sep=";", decimal=",", index=False)
    assert run("compare", tmp_path, "--report", tmp_path / "c.html").exit_code == 0
    items[1:].to_csv(tmp_path / "items.csv", index=False)
    assert "items.csv has no row for i0" in run("compare", tmp_path).stderr


def test_compare_refuses_what_is_not_a_calibration(tmp_path):
    assert "not a complete folder written by calibrate" in run("compare", tmp_path).stderr


def test_ml_loads_none_of_the_heavy_machinery(responses, tmp_path):
    script = (
        "import sys; from ninthcell.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "print({'numba', 'nutpie', 'arviz_stats', 'statsmodels', 'scipy'} & {*sys.modules})"
    )
    arguments = ["calibrate", responses, "--method", "ml", "--out", tmp_path / "out"]
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert output.endswith("set()\n")
