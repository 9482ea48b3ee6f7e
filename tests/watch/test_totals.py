"""The running totals against the same figures worked out from the tables."""

from collections import Counter
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from django.utils import timezone
from msgspec.structs import replace
from scipy.integrate import quad
from scipy.stats import norm

from ninthcell.assessments.domain import erasure, scores, studies
from ninthcell.assessments.domain.monitoring import distributions, summaries
from ninthcell.assessments.domain.monitoring.items import item_reports
from ninthcell.assessments.domain.monitoring.progress import WaveProgress, widest_gap
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.domain.sittings.places import release_abandoned
from ninthcell.assessments.models import Places, Response, Score, SummaryShare, WaveSummary
from ninthcell.assessments.models.sitting import VERDICT
from tests.population import Taker, populate, simulate, store, three_forms
from tests.visitors import Visitor, open_study


@pytest.fixture
def study(demo_bank):
    return open_study(block={"design": three_forms(demo_bank, 8)}, waves=[{"target": 100}])


def scope_of(study, **query):
    study.refresh_from_db()
    return Scope.chosen(study, query)


def progress_of(study, **query):
    return WaveProgress.of(scope_of(study, **query))


def usable(study, kind="real"):
    finished = study.sittings.filter(kind=kind, status="finished", needs_scoring=False)
    return finished.alias(verdict=VERDICT).filter(verdict=False)


def all_totals(study):
    rows = WaveSummary.objects.values_list("wave", "kind", "topic", "block", "item")
    return {row: cells for row in rows if (cells := summaries.read(*row[:4])[row[4]])}


def test_forms_whose_names_hold_a_plus_are_counted_by_block(demo_bank):
    items = three_forms(demo_bank, 4)["forms"]["A"]
    blocks = [
        {"type": "test", "name": name, "bank": "demo", "design": {"type": "forms", "forms": forms}}
        for name, forms in (("one", {"A+": items[:2]}), ("two", {"B+C": items[2:]}))
    ]
    study = open_study(blocks=blocks)
    Visitor(study).consent()
    for block, form in (("one", "A+"), ("two", "B+C")):
        counted = WaveProgress.of(Scope.chosen(study, {"block": block})).forms({})
        assert [(each.name, each.held) for each in counted] == [(form, 1)]


def test_scores_and_times_match_the_tables(study):
    populate(study, 200)
    totals = scope_of(study).totals("block")[0]
    theta, se = np.array(
        Score.objects.filter(sitting__in=usable(study)).values_list("theta", "se")
    ).T
    assert 150 < len(theta) < 195
    expected = (len(theta), theta.mean(), theta.std(ddof=1), se.mean())
    assert distributions.abilities(totals) == pytest.approx(expected, abs=1e-4)
    bins = Counter(np.floor(theta.round(4) / 0.25).astype(int).tolist())
    assert distributions.histogram(totals, "usable theta") == bins
    for group, excluded in (("usable", False), ("excluded", True)):
        own = Response.objects.filter(sitting__status="finished", sitting__excluded=excluded)
        times = own.exclude(rt_ms=None).values_list("rt_ms", flat=True)
        assert distributions.histogram(totals, f"{group} rt") == Counter(t // 1000 for t in times)
        assert totals.get(f"{group} timeouts", 0) == own.filter(outcome="timed_out").count()


def test_item_figures_match_the_responses(study):
    populate(study, 120)
    columns = ["item_id", "choice", "correct", "rt_ms"]
    table = pd.DataFrame(Response.objects.filter(sitting__in=usable(study)).values(*columns))
    reports = item_reports(scope_of(study))
    assert len(reports) == 24
    for report in reports:
        own = table[table["item_id"] == report.id]
        assert (report.n, report.timeouts) == (len(own), own["choice"].isna().sum())
        assert report.observed == pytest.approx(own["correct"].mean())
        assert report.mean_rt == pytest.approx(own["rt_ms"].mean() / 1000, abs=1e-3)
        assert [o.chosen for o in report.options()] == [
            (own["choice"] == k).sum() for k in range(4)
        ]
        assert sum(band.n * band.observed for band in report.bands()) == pytest.approx(
            own["correct"].sum()
        )


def test_what_is_expected_of_an_item_comes_from_the_other_answers(study):
    populate(study, 1, guessers=0, leavers=0)
    scope = scope_of(study)
    answers = dict(Response.objects.values_list("item__label", "correct"))
    curves = {label: scope.items.take([scope.items.ids.index(label)]) for label in answers}

    def chance(label, theta):
        return curves[label].probability(theta).item()

    def mean_of(value, left_out):
        def density(theta):
            others = [(chance(i, theta), right) for i, right in answers.items() if i != left_out]
            return norm.pdf(theta) * np.prod([p if right else 1 - p for p, right in others])

        return (
            quad(lambda t: value(t) * density(t), -7, 7, epsabs=1e-6)[0] / quad(density, -7, 7)[0]
        )

    report = next(report for report in item_reports(scope) if report.answered)
    label = report.label
    assert report.expected == pytest.approx(mean_of(lambda t: chance(label, t), label), abs=3e-4)
    (chosen,) = [option for option in report.options() if option.chosen]
    assert chosen.ability == pytest.approx(mean_of(lambda t: t, label), abs=3e-4)


def test_totals_after_many_changes_equal_totals_made_afresh(study):
    populate(study, 60)
    visitor = Visitor(study).reach_test().answer()
    score_pending()
    study.sittings.filter(status="active").update(active_at=timezone.now() - timedelta(days=1))
    assert release_abandoned() == 1
    score_pending()
    visitor.finish()
    first, second, third = usable(study).order_by("id")[:3]
    studies.override_verdict(first, True, None, "wrote in")
    erasure.erase(study, second.participant, None)
    spec = studies.spec_of(study)
    stricter = replace(spec, exclusions=replace(spec.exclusions, rapid_seconds=11))
    studies.change_spec(study, stricter, None, "stricter")
    studies.override_verdict(third, False, None, "while awaiting scoring")
    score_pending()
    kept_up = all_totals(study)
    assert progress_of(study).funnel()["usable"] == usable(study).count() < 50

    summaries.clear(study, ["real"])
    studies.request_scoring(study.sittings.all())
    score_pending()
    assert all_totals(study) == kept_up


def test_an_override_during_scoring_is_not_lost(study, monkeypatch):
    visitor, shares_of = Visitor(study).finish(), scores.shares_of

    def interrupted(*arguments):
        studies.override_verdict(visitor.sitting, True, None, "meanwhile")
        return shares_of(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(scores, "shares_of", interrupted)
        score_pending()
    score_pending()
    assert progress_of(study).groups() == {"excluded": 1}


def test_counts_are_exact_before_and_after_scoring(study):
    Visitor(study).enter()
    Visitor(study).enter(fit=False)
    Visitor(study).enter().send("consent", agree=False)
    Visitor(study).consent()
    hasty, careful = Visitor(study).reach_test(), Visitor(study).reach_test()
    for _ in range(4):
        hasty.answer(rt_ms=500)
    Visitor(study, kind="preview").finish()
    funnel = {"arrived": 6, "consented": 3, "finished": 0, "usable": 0}
    assert progress_of(study).funnel() == funnel
    score_pending()
    progress = progress_of(study)
    assert progress.funnel() == funnel
    assert progress.whereabouts() == {"Consent": 1, "Instructions": 1, "Practice": 0, "Test": 2}
    assert progress.groups()["excluded"] == 0
    assert progress.reasons() == [("rapid", 0, 0, 1)]

    careful.finish()
    assert progress_of(study).funnel() == {**funnel, "finished": 1}
    assert progress_of(study).groups()["scoring"] == 1
    score_pending()
    assert progress_of(study).funnel() == {**funnel, "finished": 1, "usable": 1}
    assert not SummaryShare.objects.filter(kind="preview").exists()


def test_a_stopped_worker_is_noticed(study):
    Visitor(study).finish()
    assert progress_of(study).overdue == 0
    study.sittings.update(active_at=timezone.now() - timedelta(minutes=1))
    assert progress_of(study).overdue == 1


def test_attrition_is_shown_by_form_and_a_late_finisher_is_kept(study):
    """Fault 14."""
    visitors = [Visitor(study).reach_test().answer() for _ in range(6)]
    leavers = [visitor for visitor in visitors if visitor.sitting.form == "B"]
    for visitor in visitors:
        if visitor not in leavers:
            visitor.finish()
    study.sittings.update(active_at=timezone.now() - timedelta(hours=1))
    release_abandoned()
    score_pending()

    def by_form():
        scope = scope_of(study)
        forms = WaveProgress.of(scope).forms(scope.totals("block")[0])
        tally = Places.objects.get(kind="real").tally["puzzles"]
        assert {form.name: form.held for form in forms} == tally
        for form in forms:
            thetas = usable(study).filter(form=form.name).values_list("scores__theta", flat=True)
            assert form.mean_theta == (pytest.approx(np.mean(thetas), abs=1e-4) if thetas else None)
        return {form.name: (form.finished, form.attrition) for form in forms}

    assert by_form() == {"A": (2, 0), "B": (0, 1), "C": (2, 0)}
    assert progress_of(study).reasons() == [("unfinished", 0, 2, 0)]
    leavers[0].finish(lambda trial: trial % 2)
    score_pending()
    assert by_form() == {"A": (2, 0), "B": (1, 0.5), "C": (2, 0)}


def test_balance_of_sets_is_the_widest_gap_between_clones(demo_bank):
    study = open_study()
    assert widest_gap(scope_of(study)) == 0
    first = next(simulate(study, 1, leavers=0))
    store(study, [first._replace(recruiter_id=name) for name in "abc"])
    assert widest_gap(scope_of(study)) == 3


def test_how_many_more_to_recruit_follows_the_yield_so_far(study):
    assert progress_of(study).recruiting().more == 106
    careful = next(simulate(study, 1, guessers=0, leavers=0))
    hasty = careful._replace(trials=[(label, 0, 900) for label, _, _ in careful.trials])
    store(study, [[careful, hasty][n % 2]._replace(recruiter_id=str(n)) for n in range(90)])
    # 55 short, at (45 + 9.476) / 100 usable.
    assert progress_of(study).recruiting()[1:4] == (55, pytest.approx(0.54476, abs=1e-5), 101)
    store(study, [Taker(f"active{n}", [], "active", "A") for n in range(10)])
    assert progress_of(study).recruiting().more == 91

    spec = studies.spec_of(study)
    studies.change_spec(study, replace(spec, waves=[replace(spec.waves[0], places=120)]), None)
    assert progress_of(study).recruiting().places_needed == 191


def test_simulated_people_stay_apart_and_their_true_theta_is_recovered(study):
    populate(study, 10)
    real = all_totals(study)
    populate(study, 150, kind="simulated")
    assert progress_of(study).funnel()["arrived"] == 10
    scope = scope_of(study, kind="simulated")
    pairs = usable(study, "simulated").order_by("id").values_list("true_theta", "scores__theta")
    true, theta = np.array(pairs).T
    error = theta - true
    expected = (len(true), np.corrcoef(true, theta)[0, 1], error.mean(), np.sqrt(np.mean(error**2)))
    assert distributions.recovery(scope.totals("block")[0]) == pytest.approx(expected, abs=1e-4)
    assert distributions.latest_estimates(scope) == list(pairs)

    studies.discard_sittings(study, "simulated")
    assert all_totals(study) == real
