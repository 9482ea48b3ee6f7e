import json

import pandas as pd
from click.testing import CliRunner

from ninthcell.cli import main
from tests.shared import shared


def run(items, out, options):
    arguments = ["assemble", "--items", str(items), "--out", str(out), *options.split()]
    return CliRunner().invoke(main, arguments)


def test_writes_forms_that_meet_the_options(tmp_path):
    stats = shared("mars-ib/stats.csv")
    result = run(
        stats,
        tmp_path / "new" / "folder",
        "--forms 2 --length 10 --templates disjoint --count distractor md 4 4 --require 1,200 "
        "--bar-templates 55 --abilities 0,1 --tolerance 0.2 --json",
    )
    assert result.exit_code == 0, result.output
    forms = pd.read_csv(tmp_path / "new/folder/forms.csv")
    assert list(forms.columns) == ["form", "item_id"]
    items = forms.merge(pd.read_csv(stats))
    assert items["item"].nunique() == 20
    assert (items["distractor"] == "md").groupby(items["form"]).sum().tolist() == [4, 4]
    assert {1, 200} <= set(items["item_id"])
    assert 55 not in set(items["item"])
    summary = json.loads(result.stdout)
    assert summary == json.loads((tmp_path / "new/folder/assembly.json").read_text("utf-8"))
    assert summary["specification"]["abilities"] == [0, 1]
    assert summary["forms"][0]["items"] == forms["item_id"][:10].astype(str).tolist()


def test_an_impossible_request_fails_and_writes_nothing(tmp_path):
    options = "--forms 2 --length 24 --max-accuracy 0.3"
    result = run(shared("mars-ib/stats.csv"), tmp_path / "out", options)
    assert result.exit_code == 1
    assert "2 forms of 24 different items; expected accuracy ≤ 0.3." in result.stderr
    assert not (tmp_path / "out").exists()


def test_ids_stay_text_in_the_report_and_the_spreadsheet(tmp_path):
    items = tmp_path / "items.csv"
    items.write_text("item_id,alpha,beta\n<img src=x>,1,0\n=1+1,1,1\n007,1,2\n")
    assert run(items, tmp_path, "--forms 1 --length 3").exit_code == 0
    written = pd.read_csv(tmp_path / "forms.csv", dtype=str)["item_id"].tolist()
    assert written == ["<img src=x>", "'=1+1", "007"]
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<img src=x>" not in report
    assert "<td>&lt;img src=x&gt;</td>" in report


def test_never_overwrites_its_input(tmp_path):
    items, text = tmp_path / "forms.csv", "item_id,alpha,beta\na,1,0\n"
    items.write_text(text)
    assert "overwrite an input" in run(items, tmp_path, "--forms 1 --length 1").stderr
    assert items.read_text() == text
