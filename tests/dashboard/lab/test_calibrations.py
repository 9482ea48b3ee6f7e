import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ninthcell.assessments.dashboard.lab import calibration_form
from ninthcell.assessments.domain import scores, studies
from ninthcell.assessments.domain.bank_store import add_parameters, save_bank
from ninthcell.assessments.domain.calibration.responses import study_trials
from ninthcell.assessments.domain.spec import Forms, Sets, StudySpec, TimedTest, WaveSpec
from ninthcell.assessments.models import Job, Score
from ninthcell.scoring.calibration import METHODS, MODELS
from ninthcell.scoring.calibration.estimate import Estimate
from ninthcell.scoring.progress import silent
from tests.dashboard.lab.using import (
    done,
    errors,
    parameters,
    responses_file,
    run,
    submit,
    text,
    true_items,
    upload,
    work,
)
from tests.visitors import Visitor

NEW = "/calibrations/new/?bank=own"
TRUTH = true_items([f"{n}/{kind}/1" for n in range(1, 11) for kind in ("md", "pd")], seed=1)


def calibrate(client, items=TRUTH, n=300, mean=0.0, url=NEW, **fields):
    file = upload("answers.csv", responses_file(items, n, seed=2, mean=mean))
    return run(client, url, responses=file, **fields)


def adopt(client, job, bank, **fields):
    reply = submit(client, f"/calibrations/{job.pk}/", **fields)
    assert reply.status_code == 302, errors(reply)
    return bank.parameter_sets.order_by("version").last()


def open_study(user, blocks, name="study", **spec):
    study = studies.create_study(name, StudySpec(blocks=blocks, **spec), user)
    studies.set_status(study, "open", user)
    return study


def test_the_form_offers_every_model_and_method():
    assert tuple(calibration_form.MODELS) == MODELS
    assert {method.split()[0] for method in calibration_form.METHODS} == set(METHODS)


def test_adopting_replaces_predictions_and_keeps_the_other_items(signed_in, own_bank):
    before = parameters(own_bank.latest_parameters())
    rare = "".join(f"2/md/2,{n},{n % 2},9\n" for n in range(8))
    job = done(run(signed_in, NEW, responses=upload("a.csv", responses_file(TRUTH, 400, 2) + rare)))
    version = adopt(signed_in, job, own_bank)
    after = parameters(version)
    assert version == own_bank.latest_parameters()
    assert np.corrcoef(after["beta"][TRUTH.index], TRUTH["beta"])[0, 1] > 0.95
    assert set(after.index[after["beta_sd"] == 0]) == set(TRUTH.index)
    unseen = before.drop([*TRUTH.index, "2/md/2"])
    pd.testing.assert_frame_equal(after.loc[unseen.index, unseen.columns], unseen)
    assert after["seconds"][TRUTH.index].between(11, 14).all()
    assert after["seconds"][unseen.index].isna().all()
    signed_in.post(f"/calibrations/{job.pk}/")
    assert own_bank.parameter_sets.count() == 2


def test_anchors_put_an_abler_sample_on_the_banks_scale(signed_in, own_bank):
    add_parameters(own_bank, TRUTH[:12].reset_index(), "Known")
    job = done(calibrate(signed_in, n=1000, mean=0.8, released=TRUTH.index[0]))
    after = parameters(adopt(signed_in, job, own_bank))
    assert job.result["n_anchors"] == 11
    assert list(after["beta"][TRUTH.index[1:12]]) == list(TRUTH["beta"][1:12])
    # Without anchors, β would be too low by about 0.8 α.
    assert abs((after["beta"] - TRUTH["beta"])[TRUTH.index[12:]].mean()) < 0.25


def test_person_covariates_are_matched_to_people_by_id(signed_in, own_bank):
    # `responses_file` draws its noise first, and then each person's θ.
    rng = np.random.default_rng(2)
    rng.random(400 * len(TRUTH))
    theta = rng.normal(0, 1, 400)
    people = pd.DataFrame({"vocabulary": 0.5 * theta + rng.normal(0, 0.75**0.5, 400)})
    people = people.assign(height=rng.normal(170, 9, 400)).sample(frac=1, random_state=1)
    file = upload("people.csv", people.to_csv(index_label="participant"))
    job = done(calibrate(signed_in, n=400, person_covariates=file))
    fit = json.loads(text(signed_in.get(f"/jobs/{job.pk}/files/fit.json")))
    effects = {effect["effect"]: effect["estimate"] for effect in fit["effects"]}
    assert effects["rho vocabulary"] == pytest.approx(0.5, abs=0.12)
    assert effects["rho height"] == pytest.approx(0, abs=0.12)


def test_mcmc_recovers_the_items_and_can_be_adopted(signed_in, own_bank):
    job = done(calibrate(signed_in, TRUTH[:10], n=200, method="mcmc"))
    assert job.title.startswith("3PL by MCMC")
    assert json.loads(text(signed_in.get(f"/jobs/{job.pk}/files/fit.json")))["method"] == "mcmc"
    after = parameters(adopt(signed_in, job, own_bank))
    assert np.corrcoef(after["beta"][TRUTH.index[:10]], TRUTH["beta"][:10])[0, 1] > 0.85


def test_a_fit_on_its_own_scale_is_not_mixed_with_another_unasked(signed_in, own_bank):
    add_parameters(own_bank, TRUTH.reset_index(), "Known")
    job = done(calibrate(signed_in, TRUTH[:8], scale="free"))
    assert "12 calibrated items" in errors(submit(signed_in, f"/calibrations/{job.pk}/"))
    assert len(parameters(adopt(signed_in, job, own_bank, off_scale="drop"))) == 8


def test_parameters_from_simulated_people_stay_provisional_and_private(signed_in, own_bank):
    job = done(calibrate(signed_in, people="simulated"))
    signed_in.post(f"/calibrations/{job.pk}/", {"public": "on"})
    version = own_bank.parameter_sets.get(version=2)
    assert own_bank.latest_parameters().version == 1
    assert (parameters(version)["beta_sd"] >= 1.03).all()
    study = open_study(own_bank.owner, [TimedTest("a", "own", Forms({"A": ["1/md/1", "2/md/1"]}))])
    studies.rescore(study, "a", version, None, "Trying")
    Visitor(study).finish()
    scores.score_pending()
    assert Score.objects.get(parameter_set=version).provisional
    items = upload("items.csv", text(signed_in.get(f"/jobs/{job.pk}/files/items.csv")))
    submit(signed_in, "/banks/own/versions/new/", file=items)
    assert (parameters(own_bank.parameter_sets.get(version=3))["beta_sd"] >= 1.03).all()


def test_no_other_version_or_study_rests_on_simulated_people_unasked(
    signed_in, researcher, small_draft
):
    bank = save_bank("own", replace(small_draft, parameters=None), researcher)
    rehearsed = adopt(signed_in, done(calibrate(signed_in, people="simulated")), bank)
    assert "fitted to simulated people" in text(signed_in.get("/banks/own/versions/1/"))
    submit(signed_in, "/banks/own/", name="first")
    assert (rehearsed.simulated, bank.block_banks.get().parameter_set) == (True, None)
    real = adopt(signed_in, done(calibrate(signed_in, TRUTH[:10], source="file")), bank)
    assert (real.simulated, set(parameters(real).index)) == (False, set(TRUTH.index[:10]))


def test_an_export_of_simulated_people_is_not_taken_for_real(signed_in, own_bank):
    file = upload("study-a_kind-simulated_table-responses_data.csv", responses_file(TRUTH, 9, 2))
    assert "export of simulated people" in errors(submit(signed_in, NEW, responses=file))


def test_estimates_without_a_limit_are_adopted_by_neither_route(signed_in, own_bank):
    answers = pd.read_csv(io.StringIO(responses_file(TRUTH, 100, 2)))
    total = answers.groupby("participant")["correct"].sum()
    extra = {"1/pd/2": total >= 0, "2/pd/2": total > total.median()}
    rows = [right.astype(int).reset_index().assign(item_id=i, rt=9) for i, right in extra.items()]
    file = upload("a.csv", pd.concat([answers, *rows]).to_csv(index=False))
    job = done(run(signed_in, NEW, responses=file, model="2pl", method="ml", guessing=""))
    adopted = parameters(adopt(signed_in, job, own_bank))
    assert adopted.loc[list(extra), ["alpha", "beta_sd"]].to_numpy().tolist() == [[1.3, 1.03]] * 2
    assert "did not determine 1/pd/2, 2/pd/2" in own_bank.latest_parameters().source
    assert (adopted["beta_sd"][TRUTH.index] == 0).sum() > 15
    items = upload("items.csv", text(signed_in.get(f"/jobs/{job.pk}/files/items.csv")))
    submit(signed_in, "/banks/own/versions/new/", file=items)
    uploaded = parameters(own_bank.parameter_sets.get(version=3))
    pd.testing.assert_series_equal(uploaded["beta_sd"], adopted["beta_sd"], check_like=True)


def test_a_1pl_is_adopted_on_the_scale_that_scoring_assumes(signed_in, own_bank):
    job = done(calibrate(signed_in, TRUTH.assign(alpha=2.0), n=600, model="1pl"))
    assert parameters(adopt(signed_in, job, own_bank))["alpha"]["1/pd/1"] == pytest.approx(2, 0.15)


def test_studies_of_simulated_people_alone_are_offered_as_such(signed_in, own_bank):
    blocks = [TimedTest(name, "own", Sets([[n]]), practice=False) for n, name in enumerate("ab", 1)]
    study = open_study(own_bank.owner, blocks)
    for kind in ("simulated", "real"):
        Visitor(study, kind=None if kind == "real" else kind).finish().finish()
        scores.score_pending()
        assert signed_in.get(NEW).context["form"]["people"].value() == kind
    both = list(study.block_banks.values_list("pk", flat=True))
    assert "needs two studies" in errors(submit(signed_in, NEW, blocks=both, by_study=True))


def test_a_fit_that_has_not_converged_says_so_first_and_cannot_be_adopted(
    signed_in, own_bank, monkeypatch
):
    at_mode = Estimate.at_mode
    monkeypatch.setattr(Estimate, "at_mode", lambda *a: replace(at_mode(*a), problems=["stalled"]))
    job = done(calibrate(signed_in, people="simulated"))
    page = text(signed_in.post(f"/calibrations/{job.pk}/", {"public": "on"}))
    assert job.result["warnings"][0].startswith("The fit has not converged")
    assert "<title>Not converged" in page
    assert "cannot be adopted" in page
    assert own_bank.parameter_sets.count() == 1
    assert "Not converged" in text(signed_in.get("/calibrations/"))
    assert "<title>NOT CONVERGED" in text(signed_in.get(f"/jobs/{job.pk}/files/report.html"))


def test_a_file_is_fitted_again_without_sending_it_again_and_the_fits_compared(signed_in, db):
    first = done(calibrate(signed_in, url="/calibrations/new/", model="1pl", method="ml"))
    again = signed_in.get(f"/calibrations/{first.pk}/").context["again"]
    second = done(run(signed_in, again, model="2pl"))
    assert second.title == "2PL by ML on answers.csv"
    signed_in.post("/calibrations/compare/", {"fits": [first.pk, second.pk]})
    job = done(work(Job.objects.first()))
    table = pd.read_csv(io.StringIO(text(signed_in.get(f"/jobs/{job.pk}/files/comparison.csv"))))
    assert list(table["n_parameters"]) == [21, 40]
    assert table["log_likelihood"].is_monotonic_increasing
    assert "Lower AIC" in text(signed_in.get(f"/calibrations/{job.pk}/"))


def test_an_explanatory_model_uses_the_banks_features(signed_in, own_bank):
    harder = TRUTH.assign(beta=np.where(TRUTH.index.str.contains("md"), 0.8, -0.8))
    job = done(calibrate(signed_in, harder, model="amis3", features=["distractor"]))
    effects = json.loads(text(signed_in.get(f"/jobs/{job.pk}/files/fit.json")))["effects"]
    (effect,) = (e for e in effects if e["parameter"] == "beta" and "md, per SD" in e["effect"])
    assert effect["estimate"] > 0.5


def test_groups_priors_and_response_times_reach_the_fit(signed_in, own_bank):
    rows = "".join(f"{n};{'ab'[n % 2]}\n" for n in range(300))
    groups = upload("arms.csv", f"Arms of the trial\nSubject;Group\n{rows}")
    asked = {"method": "map", "beta_mean": 1, "beta_sd": 0.5, "response_times": True}
    job = done(calibrate(signed_in, groups=groups, **asked))
    fit = json.loads(text(signed_in.get(f"/jobs/{job.pk}/files/fit.json")))
    assert (fit["item_priors"], fit["reference_group"], len(fit["dif"])) == (
        {"beta": [1, 0.5]},
        "a",
        20,
    )
    page = text(signed_in.get(f"/calibrations/{job.pk}/"))
    assert "log RT ~ accuracy" in page
    assert "the group a has mean 0" in page
    assert signed_in.get(f"/jobs/{job.pk}/files/inputs%2Fgroups%2Farms.csv").status_code == 404


def test_items_of_another_bank_are_refused(signed_in, own_bank):
    assert "does not have: x1/md/1" in calibrate(signed_in, TRUTH.rename("x{}".format), 12).error


def test_a_key_is_never_read_as_a_file_on_the_server(signed_in, db, tmp_path):
    (tmp_path / "key.csv").write_text("hidden,columns\n1,2\n")
    wide = upload("wide.csv", "participant,a,b,c\n1,2,3,4\n")
    job = run(signed_in, "/calibrations/new/", responses=wide, key=str(tmp_path / "key.csv"))
    assert "The key has 1 answers" in job.error


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "Choose a file"),
        ({"model": "amis5", "method": "ml"}, "their own priors"),
        ({"model": "amis5", "features": []}, "needs features"),
        ({"beta_mean": 0}, "both a mean and an SD"),
        ({"method": "ml", "beta_mean": 0, "beta_sd": 1}, "uses no priors"),
    ],
)
def test_choices_that_conflict_start_no_job(signed_in, own_bank, fields, cause):
    assert cause in errors(submit(signed_in, NEW, **fields))
    assert not Job.objects.exists()


def test_only_usable_sittings_of_the_kind_and_waves_asked_for_are_read(researcher, own_bank):
    blocks = [
        TimedTest(name, "own", Sets([[n, n + 1] for n in families]), practice=False)
        for name, families in (("a", (1, 3)), ("b", (5,)))
    ]
    study = open_study(researcher, blocks, waves=[WaveSpec(), WaveSpec()])
    kept, overridden = (Visitor(study, name).finish().finish(lambda _: False) for name in "ab")
    Visitor(study, "unfinished").finish()
    Visitor(study, kind="simulated").finish().finish()
    Visitor(study, "a", wave=2).finish().finish()
    scores.score_pending()
    studies.override_verdict(overridden.sitting, True, researcher, "Cheated")

    def read(kind, later_waves=False):
        chosen = list(study.block_banks.order_by("block"))
        return study_trials(chosen, kind, later_waves=later_waves, progress=silent)[0]

    trials = read("real")
    assert trials.people == (f"study/{kept.sitting.participant}/1",)
    answered = kept.sitting.responses.order_by("step").values_list("item__label", "correct")
    assert list(zip(np.array(trials.item_ids)[trials.item], trials.correct, strict=True)) == list(
        answered
    )
    both = read("real", later_waves=True)
    assert list(both.count(both.right)) == [2, 3]
    assert list(read("simulated").correct) == [True] * 3
