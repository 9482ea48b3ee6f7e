import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from ninthcell.cli import main
from ninthcell.scoring import score

RESPONSES = "participant,item_id,correct,rt\n007,q1,1,2.5\n007,q2,0,9\n=cmd,q1,,\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("responses.csv").write_text(RESPONSES)
    Path("items.csv").write_text("item_id,a,b,c\nq1,1.2,-0.5,0.25\nq2,1.4,0.5,0.25\n")


def run(arguments):
    return CliRunner().invoke(main, ["score", *arguments.split()], catch_exceptions=False)


def table(result):
    assert (result.exit_code, result.stderr) == (0, "")
    return pd.read_csv(io.StringIO(result.stdout), dtype={"participant": str})


def test_it_writes_what_the_function_returns_safely_for_a_spreadsheet():
    written = table(run("responses.csv --items items.csv -D 1.702 --plausible-values 2 --seed 5"))
    expected = score("responses.csv", "items.csv", scaling=1.702, plausible_values=2, seed=5)
    assert written.participant.tolist() == ["007", "'=cmd"]
    numeric = expected.select_dtypes("number")
    pd.testing.assert_frame_equal(written[numeric.columns], numeric, atol=1e-6)


def test_thresholds_and_review():
    strict = table(run("responses.csv --rapid-trials 1 --timeouts 1 --review"))
    assert strict.reasons.tolist() == ["rapid", "timeouts"]
    assert list(strict.columns[-2:]) == ["person_fit", "flags"]
    assert table(run("responses.csv --rapid-trials 1 --rapid-seconds 2")).excluded.sum() == 0


def test_a_threshold_that_is_no_number_does_not_turn_its_rule_off():
    assert "rapid_seconds" in run("responses.csv --rapid-seconds nan").stderr


def test_key():
    Path("options.csv").write_text("q1,q2\n3,4\n3,1\n")
    assert table(run("options.csv --key 3,4")).n_correct.tolist() == [2, 1]


def test_out_writes_a_file_but_never_over_an_input():
    assert run("responses.csv --out scores.csv").stdout == ""
    assert Path("scores.csv").read_text() == run("responses.csv").stdout
    assert "overwrite an input" in run("responses.csv --out ./responses.csv").stderr
    assert Path("responses.csv").read_text() == RESPONSES


def test_bad_input_gives_one_message_and_keeps_the_earlier_output():
    Path("responses.csv").write_text(RESPONSES + "007,q1,1,4\n")
    Path("scores.csv").write_text("earlier")
    result = run("responses.csv --items items.csv --out scores.csv")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "responses.csv, row 5: a duplicate of row 2" in result.stderr
    assert Path("scores.csv").read_text() == "earlier"


def test_it_loads_nothing_heavy_whatever_it_reads():
    """pandas is kept out of the process, so any path that needed it would fail."""
    Path("wide.csv").write_text("Title\n\nid;wave;X1;Q2\n=a;1;3;4\n;;;\n=a;2;3;NA\n")
    Path("key.csv").write_text("item,key\nX1,3\nq2,4\n")
    Path("clones.csv").write_text("item_id;item;alpha;beta;note\n1;6;1,5;0;x\nq2;7;1;0;\n")
    Path("blocks.csv").write_text("id,wave,block,item,choice\na,1,m,X1,3\na,1,r,q2,1\n")
    pd.read_csv("responses.csv")[:2].to_excel("responses.xlsx")
    trial = {"trial_type": "mars", "puzzle": "6_M_ss1", "distractor": "md", "accuracy": 1, "rt": 9}
    Path("p.json").write_text(json.dumps([trial]))
    commands = [
        "responses.csv --items items.csv --review --plausible-values 2 --out scores.csv",
        "wide.csv --key key.csv --items clones.csv",
        "blocks.csv --key x1=3 --block m",
        "responses.xlsx",
        "p.json",
    ]
    code = f"""
import sys
from ninthcell.cli import main
for command in {commands}:
    main(["score", *command.split()], standalone_mode=False)
heavy = "django", "scipy", "numba", "plotly", "pandas"
sys.exit(" ".join(set(heavy) & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout.count("participant,")) == (0, 4), result.stderr
    in_process = (run(command).stdout for command in commands)
    assert result.stdout == "".join(in_process)
