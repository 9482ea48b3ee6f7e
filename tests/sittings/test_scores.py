from decimal import Decimal

import msgspec
import numpy as np
import pytest
from scipy import integrate, special, stats

from ninthcell.assessments.domain import scores, studies
from ninthcell.assessments.domain.bank_store import add_parameters, item_table
from ninthcell.assessments.domain.cautions import cautions
from ninthcell.assessments.domain.scores import anything_to_score, score_pending
from ninthcell.assessments.domain.spec import from_data
from ninthcell.assessments.models import AnswerSheet, Score
from ninthcell.scoring import InputError
from tests.visitors import Visitor, open_study

LIKERT = {"type": "likert", "text": "?", "options": ["1", "2", "3", "4", "5"]}
QUESTIONS = [
    {"name": "plain", **LIKERT},
    {"name": "reversed", "reverse": True, **LIKERT},
    {"name": "check", "expected": "5", **LIKERT},
    {"name": "colour", "type": "choice", "text": "?", "options": ["red", "blue"]},
]


def integrated_theta(sitting, bank):
    table = item_table(bank, bank.latest_parameters()).set_index("item_id")
    responses = sitting.responses.filter(scored=True)
    rows, right = table.loc[[r.item.label for r in responses]], [r.correct for r in responses]

    def posterior(theta):
        p = 0.25 + 0.75 * special.expit(rows["alpha"] * theta - rows["beta"])
        return np.where(right, p, 1 - p).prod() * stats.norm.pdf(theta)

    return (
        integrate.quad(lambda t: t * posterior(t), -8, 8)[0] / integrate.quad(posterior, -8, 8)[0]
    )


def test_theta_follows_each_answer_and_matches_integration(mars_bank):
    visitor = Visitor(open_study("mars-short")).reach_test()
    score_pending()
    assert not Score.objects.exists()
    for correct in (True, False, True):
        visitor.answer(correct)
        score_pending()
        expected = integrated_theta(visitor.sitting, mars_bank)
        assert Score.objects.get().theta == pytest.approx(expected, abs=1e-5)
    assert (visitor.sitting.reasons, visitor.sitting.bonus) == ("unfinished", None)
    assert not anything_to_score()


def test_fault_24_only_faults_give_no_theta(mars_bank):
    visitor = Visitor(open_study("mars-short")).reach_test()
    visitor.send("answer", outcome="technical_fault")
    score_pending()
    score = Score.objects.get()
    assert (score.n_items, score.theta, score.se) == (0, None, None)


def test_the_bonus_is_the_share_correct_or_the_percentile(mars_bank):
    fixed = Visitor(open_study("mars-short")).finish(lambda trial: trial < 7)
    adaptive = Visitor(open_study("mars-adaptive", "adaptive")).finish(lambda trial: trial % 3 > 0)
    score_pending()
    assert fixed.sitting.bonus == Decimal("0.44")
    percentile = stats.norm.cdf(adaptive.sitting.scores.get().theta)
    assert float(adaptive.sitting.bonus) == pytest.approx(percentile, abs=0.005)


def test_an_answer_that_arrives_during_scoring_is_not_overwritten(demo_bank, monkeypatch):
    visitor = Visitor(open_study()).reach_test().answer()
    real = scores._verdict
    monkeypatch.setattr(scores, "_verdict", lambda *given: visitor.answer() and real(*given))
    score_pending()
    assert anything_to_score()
    monkeypatch.undo()
    score_pending()
    assert (Score.objects.get().n_items, Score.objects.get().provisional) == (2, True)


def test_a_study_that_cannot_be_scored_holds_up_no_other(demo_bank, caplog):
    broken, sound = (Visitor(open_study(name=name)).finish() for name in ("broken", "sound"))
    broken.sitting.study.block_banks.all().delete()
    assert score_pending() == {sound.sitting.study_id}
    assert (broken.sitting.needs_scoring, sound.sitting.needs_scoring) == (True, False)
    assert "The study broken could not be scored" in caplog.text
    # An export must not go on with stale scores.
    with pytest.raises(KeyError):
        score_pending(broken.sitting.study)


def test_a_questionnaire_is_summed_and_its_check_excludes(demo_bank):
    test = msgspec.to_builtins(studies.spec_of(open_study(name="model")).blocks[0])
    study = open_study(
        blocks=[{"type": "questionnaire", "name": "q", "questions": QUESTIONS}, test]
    )
    visitor = Visitor(study).consent()
    assert "expected" not in str(visitor.screen)
    answers = {"plain": 4, "reversed": 2, "check": 1, "colour": 2}
    for wrong in ({"plain": 6}, {"plain": None}, {"colour": "blue"}, {"other": 1}):
        assert visitor.post(visitor.message("replies", answers=answers | wrong)) == 400
    visitor.send("replies", answers=answers).finish()
    score_pending()
    sheet = AnswerSheet.objects.get()
    assert (sheet.total, sheet.answers["colour"]) == (8, "blue")
    assert visitor.sitting.reasons == "attention_check"


def test_changing_a_rule_needs_a_reason_and_gives_new_verdicts(demo_bank):
    study = open_study()
    visitor = Visitor(study).finish(rt_ms=2500)
    score_pending()
    assert (visitor.sitting.excluded, visitor.sitting.reasons) == (True, "rapid")
    looser = from_data(study.spec | {"exclusions": {"rapid_seconds": 2}})
    with pytest.raises(InputError, match="reason"):
        studies.change_spec(study, looser, None)
    studies.change_spec(study, looser, None, "Preregistered")
    score_pending()
    assert not visitor.sitting.excluded
    assert (study.log.first().what, study.log.first().why) == (
        "exclusions.rapid_seconds: 3.0 → 2.0",
        "Preregistered",
    )


def test_scores_keep_their_parameters_until_rescored(mars_bank):
    study = open_study("mars-short")
    Visitor(study).finish(lambda trial: trial % 2)
    table = item_table(mars_bank, mars_bank.latest_parameters()).dropna(subset="alpha")
    harder = add_parameters(mars_bank, table.assign(beta=table["beta"] + 1), "harder")
    score_pending()
    old = Score.objects.get()
    studies.rescore(study, "puzzles", harder, None, "New calibration")
    score_pending()
    new = Score.objects.get()
    assert (old.parameter_set.version, new.parameter_set.version) == (1, 2)
    assert new.theta == pytest.approx(integrated_theta(new.sitting, mars_bank), abs=1e-5)
    assert new.theta > old.theta + 0.3


def test_a_study_scored_with_simulated_parameters_says_so(demo_bank):
    study, version = open_study(), demo_bank.latest_parameters()
    assert not any("simulated" in note for note in cautions(study))
    demo_bank.parameter_sets.filter(pk=version.pk).update(simulated=True)
    assert any("fitted to simulated people" in note for note in cautions(study))


def test_a_bank_without_parameters_gives_sum_scores_only(demo_bank):
    demo_bank.parameter_sets.all().delete()
    Visitor(open_study()).finish(lambda trial: trial < 5)
    score_pending()
    assert list(Score.objects.values_list("n_items", "n_correct", "theta")) == [(12, 5, None)]
