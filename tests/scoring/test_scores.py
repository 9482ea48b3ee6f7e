import re

import numpy as np
import pandas as pd
import pytest

from ninthcell.scoring import InputError, score
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.responses import read_responses
from tests.scoring.reference import brute_force
from tests.shared import REPOSITORY, shared

PARAMETERS = pd.DataFrame(
    {"item_id": ["1", "2", "Q 3"], "alpha": [1, 1.5, 2], "beta": [-1, 0, 1], "gamma": 0.25}
)


def long(*rows, columns="participant item_id correct"):
    return pd.DataFrame(rows, columns=columns.split())


def test_columns_and_values():
    scores = score(long(("b", 2, 0), ("a", 1, 1), ("b", 1, 1)), PARAMETERS)
    assert " ".join(scores.columns) == (
        "participant n_items n_correct theta se lower upper excluded reasons percentile provisional"
    )
    assert scores.iloc[:, :3].to_numpy().tolist() == [["b", 2, 1], ["a", 1, 1]]
    expected = brute_force(to_items(PARAMETERS), [[1, 0, -1], [1, -1, -1]])
    assert pytest.approx(np.array(expected), abs=1e-3) == scores.iloc[:, 3:7].to_numpy().T


def test_fault_24_an_all_missing_row_has_no_score():
    wide = pd.DataFrame({"id": ["a", "b"], "1": [None, 1], "2": [None, 0]})
    nobody, somebody = score(wide, PARAMETERS, plausible_values=1, review=True).to_dict("records")
    assert (nobody["n_items"], nobody["excluded"]) == (0, 0)
    for name in ("theta", "se", "lower", "upper", "percentile", "pv1"):
        assert np.isnan(nobody[name])
        assert np.isfinite(somebody[name])


def test_without_parameters_there_are_sum_scores():
    scores = score(long(("a", "x", 1), ("a", "y", 0)))
    assert scores.loc[0, ["n_items", "n_correct"]].tolist() == [2, 1]
    assert scores.theta.isna().all()
    with pytest.raises(InputError, match="need item parameters"):
        score(long(("a", "x", 1)), plausible_values=1)


def test_item_names_as_other_programs_rewrite_them():
    clean = score(pd.DataFrame({"1": [1], "2": [0], "Q 3": [1]}), PARAMETERS)
    rewritten = score(pd.DataFrame({"X1": [1], "2.0": [0], "q.3": [1]}), PARAMETERS)
    pd.testing.assert_frame_equal(rewritten, clean)
    with pytest.raises(InputError, match="spells item 1 in two ways"):
        score(pd.DataFrame({"X1": [1], "1": [0]}), PARAMETERS)
    with pytest.raises(InputError, match=r"unknown items, which the parameters lack: 01, 9\."):
        score(pd.DataFrame({"01": [1], "9": [0]}), PARAMETERS)


def test_a_template_is_not_taken_for_the_clone_with_its_number():
    with pytest.raises(InputError, match="are named like templates"):
        score(long(("a", 2, 1), columns="id item resp"), PARAMETERS.assign(item=[2, 2, 5]))


def test_templates_are_not_taken_for_clones_in_a_wide_file_or_beside_uncalibrated_ones():
    stats = shared("mars-ib/stats.csv")
    for responses in (
        pd.DataFrame({"55": [1], "66": [0], "30": [1]}),
        pd.DataFrame({"X55": [1], "X66": [0], "X30": [1]}),
        long(("a", 1, 1), ("a", 55, 1), ("a", 66, 0), columns="id item resp"),
        long(("a", 55, 1), columns="id stimulus resp"),
    ):
        with pytest.raises(InputError, match="are named like templates"):
            score(responses, stats)
    clones = pd.DataFrame({"55": [1], "166": [0], "230": [1]})
    assert score(clones, stats).n_items.tolist() == [3]
    assert score(long(("a", 55, 1), ("a", 66, 0)), stats).n_items.tolist() == [2]


def test_a_column_scored_that_means_right_is_refused():
    rows = ("a", 1, 3, 1), ("a", 2, 3, 0), ("b", 1, 2, 0), ("b", 2, 4, 1)
    with pytest.raises(InputError, match="row 2: scored is '0', as in every wrong answer"):
        score(long(*rows, columns="id item_id choice scored"), key="1=3,2=4")


def test_leaving_the_window_during_practice_is_no_focus_loss():
    rows = ("a", "p", 1, 1, 5), ("a", 1, 1, 0, 0), ("b", 1, 1, 0, 5)
    responses = long(*rows, columns="id item_id correct practice focus_losses")
    assert score(responses, review=True)["flags"].tolist() == ["", "focus_loss"]


def test_items_that_a_study_had_no_parameters_for_count_towards_the_sum_score_alone():
    rows = ("a", 1, 0, 1), ("a", "new", 1, 0), ("b", "new", 1, 0)
    export = long(*rows, columns="participant item_id correct has_parameters")
    scores = score(export, PARAMETERS, review=True, plausible_values=1)
    assert scores[["n_items", "n_correct"]].to_numpy().tolist() == [[2, 1], [1, 1]]
    expected = brute_force(to_items(PARAMETERS), [[0, -1, -1]])[0][0]
    assert scores.theta.tolist() == pytest.approx([expected, np.nan], abs=1e-4, nan_ok=True)
    calibrated_since = PARAMETERS.assign(item_id=["1", "2", "new"])
    assert score(export, calibrated_since).theta.notna().all()
    with pytest.raises(InputError, match="the parameters lack: 1"):
        score(export, PARAMETERS[1:])


def test_only_people_who_met_a_predicted_item_are_provisional():
    predicted = PARAMETERS.assign(beta_sd=[0, 1.03, 0])
    assert score(long(("a", 1, 1), ("b", 2, 1)), predicted).provisional.tolist() == [0, 1]


def test_an_export_scores_each_wave_without_its_new_items():
    export = long(
        ("a", 1, "mars", 1, 1, 1),
        ("a", 1, "mars", "new", 1, 0),
        ("a", 2, "mars", 1, 0, 1),
        columns="participant wave block item_id correct scored",
    )
    scores = score(export, PARAMETERS)
    assert scores[["participant", "wave", "n_items", "n_correct"]].to_numpy().tolist() == [
        ["a", "1", 1, 1],
        ["a", "2", 1, 0],
    ]
    assert len(read_responses(export).item) == 3


def test_the_manuals_example_prints_what_the_manual_says(capsys):
    manual = (REPOSITORY / "docs/analysing-files.md").read_text(encoding="utf-8")
    code, output = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", manual, re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == output
