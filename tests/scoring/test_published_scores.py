"""The scoring values of Zorowitz et al. (2023), and the flag rates in docs/methods.md."""

import re

import pandas as pd
import pytest

from ninthcell.scoring import score
from ninthcell.scoring.flags import FLAGS
from ninthcell.scoring.parameters import read_parameters, to_items
from tests.shared import REPOSITORY, shared

LONG_FORMS = (
    "55/pd/1 30/pd/3 64/pd/1 45/pd/3 35/pd/1 72/pd/1 27/pd/1 79/pd/3 29/pd/2 24/pd/3 42/pd/3 "
    "54/pd/1 17/pd/3 58/md/3 73/pd/2 36/pd/3 63/pd/3 75/pd/2 74/pd/3 76/pd/1 80/pd/2 66/pd/2 "
    "21/pd/1 78/pd/1",
    "45/pd/1 30/pd/1 55/pd/3 58/md/2 42/pd/1 52/pd/2 29/pd/3 24/pd/1 17/pd/2 76/pd/2 75/pd/3 "
    "72/pd/2 35/pd/2 36/pd/1 64/pd/3 80/pd/1 74/pd/1 46/pd/2 59/pd/2 66/pd/3 63/pd/1 21/pd/3 "
    "78/pd/3 44/pd/2",
)


def scored(study):
    responses, parameters = shared(f"{study}/responses.csv"), shared("mars-ib/stats.csv")
    return score(responses, parameters, review=True).set_index("participant")


def authors(name):
    return pd.read_csv(shared(name), index_col="subject")


@pytest.fixture(scope="module")
def calibration():
    return scored("mars-calibration")


def test_exactly_the_authors_83_are_excluded_for_their_reasons(calibration):
    verdicts = authors("mars-calibration/exclusions.csv").loc[calibration.index]
    reasons = calibration.reasons.str.get_dummies(";")
    assert calibration.excluded.sum() == 83
    assert calibration.excluded.tolist() == (verdicts.reject > 0).tolist()
    for ours, theirs in (("rapid",) * 2, ("timeouts", "missing"), ("small_window", "resolution")):
        assert reasons[ours].tolist() == verdicts[theirs].tolist()


def test_the_retained_sample(calibration):
    totals = calibration.n_correct[calibration.excluded == 0]
    assert [totals.mean(), totals.std()] == pytest.approx([9.58, 3.06], abs=0.005)
    assert (len(totals), (totals == 16).sum(), (totals < 4).sum()) == (1501, 11, 43)


def test_short_form_theta_matches_stan_and_verdicts_match_the_authors():
    scores, stan = scored("mars-short-forms"), authors("mars-short-forms/theta-stan.csv")
    assert (scores.theta[stan.index] - stan.theta).abs().max() < 0.0145
    assert (scores.se[stan.index] - stan.sd).abs().max() < 0.0215
    forms = authors("mars-short-forms/responses.csv").groupby("subject").short_form.first()
    totals = scores.n_correct[stan.index].groupby(forms).agg(["size", "mean", "std"]).round(2)
    assert totals.to_numpy().tolist() == [[103, 7.93, 2.36], [98, 8.15, 2.58], [99, 7.93, 2.68]]
    verdicts = authors("mars-short-forms/exclusions.csv").loc[scores.index]
    for_mars = verdicts[["mars_load", "mars_missing", "mars_rapid"]].any(axis=1)
    assert scores.excluded.tolist() == for_mars.tolist()


def test_published_reliabilities():
    bank = read_parameters(shared("mars-ib/stats.csv"))
    clones = bank.family + "/" + bank.distractor + "/" + bank.shape_set.astype(str)
    responses = pd.read_csv(shared("mars-short-forms/responses.csv"), dtype={"item_id": str})
    forms = [bank[bank.item_id.isin(rows.item_id)] for _, rows in responses.groupby("short_form")]
    forms += [bank[clones.isin(form.split())] for form in LONG_FORMS]
    cut, uncut = ([to_items(form).reliability(limit) for form in forms] for limit in (3, 6))
    assert cut == pytest.approx([0.706, 0.709, 0.705, 0.821, 0.821], abs=5e-4)
    assert uncut == pytest.approx([0.708, 0.711, 0.707, 0.822, 0.822], abs=5e-4)


def test_documented_flag_rates_are_those_of_the_1501_retained(calibration):
    flagged = calibration["flags"][calibration.excluded == 0].str.get_dummies(";")[list(FLAGS)]
    methods = (REPOSITORY / "docs/methods.md").read_text(encoding="utf-8")
    for name in FLAGS:
        documented = re.search(rf"\| `{name}` \|.*\| (\d+) \(([\d.]+)%\) \|", methods).groups()
        assert documented == (str(flagged[name].sum()), f"{100 * flagged[name].mean():.1f}")
    assert f"| {flagged.any(axis=1).sum()} (" in methods


def test_the_spm_key_gives_the_sum_scores():
    key = [7, 6, 8, 2, 1, 5, 1, 6, 3, 2, 4, 5]
    options = pd.read_csv(shared("spm-ls/responses.csv"))
    scores = score(shared("spm-ls/responses.csv"), key=key)
    assert scores.n_correct.tolist() == (options == key).sum(axis=1).tolist()
