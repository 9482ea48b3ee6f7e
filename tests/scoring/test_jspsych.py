import json

import pandas as pd
import pytest

from ninthcell.scoring import InputError, score
from tests.shared import shared

PARAMETERS = pd.DataFrame(
    {"item_id": [1, 2], "item": [6, 60], "distractor": "pd", "shape_set": 3, "alpha": 1, "beta": 0}
)


def puzzle(template, **fields):
    image = f"../static/img/is3/tf1/tf1_{template}_M_ss3.jpeg"
    recorded = {"trial_type": "mars", "puzzle": image, "distractor": "pd", "correct": 0}
    return recorded | {"accuracy": 1, "rt": 6088.5, "minimum_resolution": 1} | fields


def test_the_raw_files_score_as_the_authors_table_does():
    parameters = shared("mars-ib/stats.csv")
    raw = score(shared("jspsych"), parameters, review=True)
    table = score(shared("mars-calibration/responses.csv"), parameters, review=True)
    assert len(raw) == 25
    expected = table[table.participant.isin(raw.participant)].reset_index(drop=True)
    pd.testing.assert_frame_equal(raw, expected, atol=1e-10)


def test_practice_other_events_and_stray_files_are_left_out(tmp_path):
    practice = puzzle(1, puzzle="img/practice/pt1_M1.png", item_set="practice", distractor=None)
    events = [{"trial_type": "survey", "rt": [1]}, practice, practice, puzzle(6)]
    timeout = puzzle(60, accuracy=None, rt=None, minimum_resolution=0)
    (tmp_path / "007.json").write_text(json.dumps([*events, timeout]), encoding="utf-8-sig")
    (tmp_path / "quit.JSON").write_text(json.dumps(events[:2]))
    (tmp_path / "._007.json").write_bytes(b"\0\5")
    (tmp_path / "notes.txt").write_text("pilot")
    scores = score(tmp_path, PARAMETERS)
    assert scores[["participant", "n_items", "n_correct", "reasons"]].to_numpy().tolist() == [
        ["007", 2, 1, "small_window"],
        ["quit", 0, 0, ""],
    ]
    assert scores.theta.tolist() == pytest.approx([0, float("nan")], abs=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[{", r"a\.json is not a jsPsych list"),
        (b'{"trials": 1}', r"a\.json is not a jsPsych list"),
        (b'[{"trial_type": "\xe9"}]', r"a\.json"),
        ([], "holds no jsPsych"),
        ([puzzle(6), puzzle(6)], r"a\.json, trial 2: a duplicate"),
        ([puzzle(6, rt="slow")], r"trial 1: .*rt"),
        ([puzzle(6, rt=-1)], "rt is -1, but it must be milliseconds"),
        pytest.param(b"[" * 100_000, r"a\.json is not a jsPsych list", id="nested"),
        ([puzzle(6, accuracy=None)], "an answer needs 1 or 0"),
        ([puzzle(6, distractor=None)], "distractor type is not recorded"),
        ([puzzle(7)], "unknown items.*7/pd/3"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "a.json").write_bytes(
        content if isinstance(content, bytes) else json.dumps(content).encode()
    )
    with pytest.raises(InputError, match=message):
        score(tmp_path, PARAMETERS)
