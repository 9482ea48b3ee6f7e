import io
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from django.utils import timezone
from scipy import stats

from ninthcell.assessments.domain import revisions, studies
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.domain.report import statistics
from ninthcell.assessments.domain.report.report import report_page, study_report
from ninthcell.assessments.domain.spec import to_data
from ninthcell.assessments.models import AnswerSheet
from ninthcell.scoring import eap
from ninthcell.scoring.irt import Items
from ninthcell.scoring.trials import Trials
from tests.population import TIMED_OUT, Taker, populate, store, three_forms
from tests.results.samples import mixed_study, take
from tests.shared import shared
from tests.visitors import Visitor, open_study

ITEMS = Items.of(np.linspace(1.1, 1.6, 16), np.linspace(-2, 2, 16), 0.25)


def tables(study, title, kind="real"):
    [section] = [s for s in study_report(study, kind).sections if s.title.startswith(title)]
    return [
        pd.read_csv(io.StringIO(t.to_csv(index=False).replace("\xa0", " ")), dtype=str)
        for t in section.tables
    ]


def test_the_published_short_forms_give_table_3(mars_bank):
    """Raven totals stand in a questionnaire, as its images are not public."""
    responses, verdicts, raven = (
        pd.read_csv(shared(f"mars-short-forms/{name}.csv"))
        for name in ("responses", "exclusions", "raven-responses")
    )
    question = {"name": "q", "type": "likert", "text": "?", "options": ["a", "b"]}
    sheet = {"type": "questionnaire", "name": "raven", "questions": [question]}
    study = open_study("mars-short", blocks=[*to_data(preset_spec("mars-short"))["blocks"], sheet])
    keys = dict(mars_bank.items.values_list("label", "key"))
    forms = list(studies.spec_of(study).tests[0].design.forms)

    def trial(row):
        label = str(row.item_id)
        if math.isnan(row.accuracy):
            return label, TIMED_OUT, None
        return label, (keys[label] + 1 - int(row.accuracy)) % 4, 1000 * row.rt

    retained = responses[responses["subject"].isin(verdicts["subject"][verdicts["reject"] == 0])]
    store(
        study,
        (
            Taker(person, list(map(trial, rows.itertuples())), form=forms[form - 1])
            for (person, form), rows in retained.groupby(["subject", "short_form"])
        ),
    )
    totals, now = raven.groupby("subject")["accuracy"].sum(), timezone.now()
    common = {"answers": {}, "failed_checks": 0, "served_at": now, "received_at": now}
    AnswerSheet.objects.bulk_create(
        AnswerSheet(sitting=sitting, block="raven", total=totals[sitting.recruiter_id], **common)
        for sitting in study.sittings.all()
    )
    by_form, compared = tables(study, "Block puzzles")
    assert list(by_form["N"]) == ["103", "98", "99", "300"]
    assert list(by_form["Score (SD)"][:3]) == ["7.93 (2.36)", "8.15 (2.58)", "7.93 (2.68)"]
    assert list(by_form["IQR"][:3]) == ["7 to 10", "7 to 10", "6 to 10"]
    assert list(by_form["Reliability"][:3]) == ["0.706", "0.709", "0.705"]
    assert list(by_form["Time in s (SD)"][:3]) == ["174.9 (53.3)", "169.0 (53.0)", "178.5 (55.7)"]
    fits = by_form["χ² (ppp)"][:3].str.extract(r"(.+) \((.+)\)").astype(float)
    np.testing.assert_allclose(fits[0], [13.6, 6.6, 7.1], atol=0.15)
    np.testing.assert_allclose(fits[1], [0.284, 0.811, 0.778], atol=0.035)
    assert list(compared.iloc[0][:4]) == ["Score", "0.253", "2, 297", "0.777"]
    [correlations] = tables(study, "Correlations")
    assert list(correlations.iloc[0][:3]) == ["puzzles score", "raven total", "300"]
    assert correlations["r [95% CI]"][0].startswith("0.470 [")


def test_the_flow_accounts_for_everyone(demo_bank):
    study = mixed_study()
    Visitor(study, kind="preview").finish()
    [flow] = tables(study, "Participants")
    assert dict(
        zip(flow["Stage"].str.strip("\u2060\u2003"), flow["People"].astype(int), strict=True)
    ) == {
        "Opened the link": 9,
        "Unfit device": 1,
        "Declined consent": 1,
        "Not yet consented": 1,
        "Consented": 6,
        "In progress": 2,
        "Finished": 4,
        "Excluded": 1,
        "for rapid answers": 1,
        "Usable": 3,
    }
    assert study_report(study, "simulated").arrived == 0


def test_the_report_follows_new_people_and_overrides(demo_bank):
    study = open_study()
    first = take(study)
    assert list(tables(study, "Block")[0]["N"]) == ["1"]
    assert study_report(study, "real") is study_report(study, "real")
    take(study)
    assert list(tables(study, "Block")[0]["N"]) == ["2"]
    studies.override_verdict(first.sitting, True, None, "Had help")
    assert list(tables(study, "Block")[0]["N"]) == ["1"]


def test_the_retest_pairs_each_person_with_themselves(demo_bank):
    study = open_study(block={"design": three_forms(demo_bank)}, waves=[{}, {}])
    populate(study, 80)
    populate(study, 70, wave=2, first=20)
    rows = study.sittings.filter(status="finished", excluded=False).values_list(
        "participant", "wave__number", "scores__theta", "scores__se"
    )
    wide = pd.DataFrame(rows, columns=["id", "wave", "theta", "se"]).pivot(
        index="id", columns="wave"
    )
    wide = wide.dropna()
    before, after = wide["theta", 1], wide["theta", 2]
    theta = tables(study, "Retest")[0].set_index("Measure").loc["θ"]
    assert 40 < int(theta["N"]) == len(wide) < 60
    assert theta["Retest r [95% CI]"].startswith(f"{stats.pearsonr(before, after).statistic:.3f}")
    assert theta["p"] == f"{stats.ttest_rel(after, before).pvalue:.3f}"
    changes = study_report(study, "real").changes.set_index("participant").loc[list(wide.index)]
    margin = 1.959964 * np.sqrt((wide["se"] ** 2).sum(axis=1))
    np.testing.assert_allclose(changes["change_upper"], after - before + margin, atol=1e-6)
    page = report_page(study, "real")
    assert "Each person’s change" in page
    assert "Scores are provisional" in page
    assert f"{25:024x}" not in page


def test_a_retest_without_parameters_uses_sum_scores(demo_bank):
    demo_bank.parameter_sets.all().delete()
    study = open_study(waves=[{}, {}])
    for person, right in enumerate((3, 5, 6, 9)):
        take(study, f"p{person}", right)
        take(study, f"p{person}", right + 2, wave=2)
    [retest] = tables(study, "Retest")
    assert list(retest[["Measure", "Change [95% CI]"]].iloc[0]) == ["Score", "2.00"]
    assert "3→5" in report_page(study, "real")
    assert study_report(study, "real").changes["reliable"].isna().all()


def test_the_retest_of_an_adaptive_test_leaves_out_the_sum_score(demo_bank):
    design = {"type": "adaptive", "rules": {"max_items": 4, "min_items": 4}}
    study = open_study("adaptive", block={"design": design}, waves=[{}, {}])
    for person, wave in itertools.product(range(2), (1, 2)):
        take(study, f"p{person}", person + wave, wave=wave)
    assert list(tables(study, "Retest")[0]["Measure"]) == ["θ", "Ability"]


def test_someone_not_yet_scored_is_in_no_table_of_usable_people(demo_bank, monkeypatch):
    study = open_study(exclusions={"unfinished": False})
    take(study)
    last = Visitor(study).reach_test().answer()
    study_report(study, "real")
    last.finish()
    studies.announce_data(study.pk)
    monkeypatch.setattr(revisions, "score_pending", lambda study: None)
    assert list(tables(study, "Block")[0]["N"]) == ["1"]


def test_names_in_the_report_stay_text(demo_bank):
    forms = three_forms(demo_bank)["forms"]
    design = {"type": "forms", "forms": {"<b>A+": forms["A"], "B+<i>": forms["B"]}}
    study = open_study(title="<script>x</script>", block={"design": design})
    take(study), take(study)
    assert set(tables(study, "Block")[0]["Form"]) == {"<b>A+", "B+<i>", "All"}
    page = report_page(study, "real")
    assert "<b>A+" not in page
    assert "<script>x" not in page


def test_the_statistics_agree_with_scipy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    y = x + rng.normal(0.3, 1, 40)
    r, t = stats.pearsonr(x, y), stats.ttest_rel(y, x)
    expected = [r.statistic, *r.confidence_interval(), r.pvalue]
    np.testing.assert_allclose(statistics.correlation(x, y), expected)
    expected = [(y - x).mean(), *t.confidence_interval(), t.pvalue]
    np.testing.assert_allclose(statistics.mean_change(y - x), expected)
    ours, theirs = statistics.anova([x, y, y[:7]]), stats.f_oneway(x, y, y[:7])
    np.testing.assert_allclose([ours.f, ours.p], [theirs.statistic, theirs.pvalue])


def test_the_chance_of_a_score_is_the_sum_over_its_patterns():
    right, expected = ITEMS.take(range(0, 16, 3)).probability([-2, 0.3, 1]), np.zeros((7, 3))
    for pattern in itertools.product((0, 1), repeat=6):
        expected[sum(pattern)] += np.where(np.array(pattern)[:, None], right, 1 - right).prod(0)
    np.testing.assert_allclose(statistics.score_chances(right), expected)


def test_the_check_of_scores_passes_the_model_and_catches_copying():
    rng = np.random.default_rng(1)
    correct = (rng.random((16, 300)) < ITEMS.probability(rng.normal(size=300))).T
    assert statistics.score_fit(correct, ITEMS).ppp > 0.05
    correct[:60] = np.arange(16) < 10
    assert statistics.score_fit(correct, ITEMS).ppp < 0.01


def estimated(theta, rng):
    correct = (rng.random((16, len(theta))) < ITEMS.probability(theta)).T.ravel()
    person, item = np.divmod(np.arange(len(correct)), 16)
    never = np.zeros(len(correct), dtype=bool)
    people = tuple(map(str, range(len(theta))))
    trials = Trials(people, ITEMS.ids, person, item, correct, never, never, never, never * np.nan)
    return eap.estimate(trials, ITEMS)


@pytest.mark.parametrize("practice", [0.0, 0.4])
def test_changes_recover_simulated_truth(practice):
    rng = np.random.default_rng(2)
    theta = rng.normal(size=20_000)
    before, after = estimated(theta, rng), estimated(theta + practice, rng)
    shift = statistics.latent_shift(before.theta, after.theta, before.se, after.se)
    assert shift.value == pytest.approx(practice, abs=0.02)
    change = after.theta - before.theta
    assert change.mean() < 0.8 * practice + 0.01
    covered = np.abs(change - practice) < statistics.Z_95 * np.hypot(before.se, after.se)
    assert 0.95 < covered.mean() < 0.99
    reliability = statistics.empirical_reliability(before.theta, before.se)
    assert reliability == pytest.approx(np.corrcoef(theta, before.theta)[0, 1] ** 2, abs=0.015)
