"""Estimates against simulated truth, and the choices that `calibrate` offers."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ninthcell.scoring import InputError, calibrate, score
from ninthcell.scoring.calibration import Sampling
from ninthcell.scoring.parameters import read_parameters
from tests.scoring.calibration.simulated import answer, bank, effect, person_table, study
from tests.shared import shared

QUICK = Sampling(draws=500, warmup=150, chains=2)


def z_scores(calibration, truth, kind):
    found = calibration.items.set_index("item_id").loc[truth["item_id"]]
    return ((found[kind] - truth[kind].to_numpy()) / found[f"{kind}_se"]).to_numpy()


@pytest.mark.parametrize("method", ["ml", "map", "laplace", "mcmc"])
def test_every_method_finds_the_truth_within_its_errors(method):
    data = study(1500, 24, length=12, guessing=0.2)
    calibration = calibrate(data.responses, guessing=0.2, method=method, sampling=QUICK)
    z = np.append(*(z_scores(calibration, data.items, kind) for kind in ("alpha", "beta")))
    assert np.abs(z).max() < 3.6
    assert 0.7 < z.std() < 1.3
    assert (calibration.items["gamma"] == 0.2).all()
    assert calibration.items["gamma_se"].isna().all()
    json.dumps(calibration.fit, allow_nan=False)


def test_standard_errors_match_mirt():
    published = pd.read_csv(shared("spm-ls/published-item-parameters.csv"))
    slopes = published.query("model == '2pl' and method == 'ML' and parameter == 'slope'")
    key = "7,6,8,2,1,5,1,6,3,2,4,5"
    items = calibrate(shared("spm-ls/responses.csv"), key=key, model="2pl", method="ml").items
    ours = items[["alpha", "alpha_lower", "alpha_upper"]].to_numpy()
    assert ours == pytest.approx(slopes[["estimate", "lower", "upper"]].to_numpy(), abs=0.03)


def test_the_default_says_what_it_is_and_is_stable_on_a_small_sample():
    errors = []
    for seed in range(10):
        data = study(30, 12, seed=seed)
        default, ml = (calibrate(data.responses, method=method) for method in (None, "ml"))
        errors.append([(fit.items["alpha"] - data.items["alpha"]).std() for fit in (default, ml)])
        assert default.converged
    assert "2PL by the Laplace approximation" in default.fit["description"]
    assert np.max(errors, axis=0)[0] < 0.6 < np.median(errors, axis=0)[1]


@pytest.mark.parametrize("model", ["1pl", "3pl"])
def test_score_gives_the_same_people_from_the_items(model):
    responses = study(guessing=0.1).responses
    calibration = calibrate(responses, model=model, method="map")
    scored = score(responses, calibration.items)
    for columns, tolerance in ((["theta", "se"], 1e-4), (["lower", "upper"], 0.006)):
        assert calibration.persons[columns].to_numpy() == pytest.approx(
            scored[columns], abs=tolerance
        )


@pytest.mark.parametrize("options", [{"method": "map"}, {}, {"model": "3pl"}])
@pytest.mark.parametrize("length", [None, 6])
def test_the_order_of_rows_does_not_matter(options, length):
    responses = study(500, 30, length, guessing=0.2).responses
    first, second = (
        calibrate(rows, **options).items.set_index("item_id").sort_index().filter(like="beta")
        for rows in (responses, responses.sample(frac=1, random_state=1))
    )
    assert first.to_numpy() == pytest.approx(second.to_numpy(), abs=1e-3)


def test_an_item_prior_is_used():
    responses = study(guessing=0.1).responses
    items = calibrate(responses, model="3pl", method="map", item_priors={"gamma": (0, 0.01)}).items
    assert items["gamma"].to_numpy() == pytest.approx(0.5, abs=0.01)


def test_the_exclusion_rules_apply_unless_turned_off():
    responses = study().responses
    responses.loc[responses["participant"] == "p3", "rt"] = 0.5
    default, everyone = calibrate(responses), calibrate(responses, exclusions=None)
    assert (default.fit["n_people"], everyone.fit["n_people"]) == (399, 400)
    assert default.persons.loc[3, ["excluded", "reasons"]].tolist() == [1, "rapid"]
    assert np.isnan(default.persons.loc[3, "theta"])
    assert "left out 1 of 400 people (rapid 1)" in default.warnings[0]


@pytest.mark.parametrize("method", ["ml", "laplace", "mcmc"])
def test_anchors_put_new_items_on_their_scale(method):
    items = bank(16)
    theta = np.random.default_rng(1).normal(0.8, 1.3, 1200)
    anchors = items.assign(beta_sd=[0] * 8 + [1] * 8)  # Provisional items are estimated.
    fit = calibrate(answer(items, theta), anchors=anchors, method=method, sampling=QUICK)
    assert effect(fit, "theta", "mean")["estimate"] == pytest.approx(theta.mean(), abs=0.08)
    assert effect(fit, "theta", "SD")["estimate"] == pytest.approx(theta.std(), abs=0.1)
    assert fit.items["anchored"].tolist() == [1] * 8 + [0] * 8
    assert fit.items["beta"][:8].to_numpy() == pytest.approx(items["beta"][:8], abs=1e-12)
    assert np.abs(z_scores(fit, items[8:], "beta")).max() < 3.2
    assert not any(row["flagged"] for row in fit.fit["drift"])


def test_new_items_take_the_guessing_that_the_anchors_share():
    data = study(3000, 16, guessing=0.25)
    fit = calibrate(data.responses, anchors=data.items[:8])
    assert (fit.items["gamma"] == 0.25).all()
    assert np.abs(z_scores(fit, data.items[8:], "beta")).max() < 3.2
    assert (
        not calibrate(data.responses, model="2pl", anchors=data.items[:8]).items["gamma"][8:].any()
    )


def test_an_item_that_ml_could_not_estimate_is_no_anchor():
    data = study()
    first = data.responses.assign(correct=lambda r: r["correct"] | (r["item_id"] == "i2"))
    fit = calibrate(data.responses, anchors=calibrate(first, method="ml").items)
    assert fit.items.query("anchored == 0")["item_id"].tolist() == ["i2"]
    assert abs(z_scores(fit, data.items[2:3], "beta")) < 3


def test_new_items_beside_anchors_keep_their_templates():
    data = study()
    responses = data.responses.assign(template="new")
    fit = calibrate(responses, anchors=data.items[:6].assign(family="old"))
    assert fit.items["family"].tolist() == ["old"] * 6 + ["new"] * 4


def test_the_grid_follows_a_population_far_from_the_anchors():
    items = bank(20).assign(beta=np.linspace(-10, 10, 20))
    responses = answer(items, np.random.default_rng(0).normal(0, 4, 1000))
    point = calibrate(responses, anchors=items, method="ml").posterior.mean()
    fine = replace(point.likelihood, grid=np.linspace(-30, 30, 1500))
    assert point.value == pytest.approx(
        fine.at(point.items, point.population_values).value, abs=0.02
    )


def test_a_drifted_anchor_is_named():
    data = study(1000, 14)
    anchors = data.items.assign(beta=data.items["beta"] - 0.9 * (data.items["item_id"] == "i4"))
    calibration = calibrate(data.responses, anchors=anchors)
    (flagged,) = (row for row in calibration.fit["drift"] if row["flagged"])
    assert flagged["item_id"] == "i4"
    assert flagged["beta_shift"] == pytest.approx(0.9, abs=0.25)
    assert "drifted, or fit this sample badly: i4." in calibration.warnings[0]


def test_dif_is_told_apart_from_a_difference_in_ability():
    items, rng = bank(16), np.random.default_rng(2)
    harder = items.assign(beta=items["beta"] + (items["item_id"] == "i5"))
    responses = pd.concat(
        [
            answer(items, rng.normal(size=900)),
            answer(harder, rng.normal(-0.7, 1, 700), None, 1, "q"),
        ]
    )
    groups = responses[["participant"]].drop_duplicates().assign(site=["x"] * 900 + ["y"] * 700)
    calibration = calibrate(responses, groups=groups)
    assert [row["item_id"] for row in calibration.fit["dif"] if row["flagged"]] == ["i5"]
    assert effect(calibration, "theta", "mean of y")["estimate"] == pytest.approx(-0.7, abs=0.15)


def test_the_dif_test_keeps_its_level():
    groups = person_table(600, group=np.arange(600) % 2)
    fits = (calibrate(study(600, 20, seed=seed).responses, groups=groups) for seed in range(12))
    p = np.array([row["p"] for calibration in fits for row in calibration.fit["dif"]])
    assert len(p) == 240
    assert 0.015 < np.mean(p < 0.05) < 0.09


def test_an_explanatory_model_finds_its_effects():
    rng, items = np.random.default_rng(3), bank(120, 0.25).assign(alpha=1.3)
    features = items[["item_id"]].assign(
        template=np.arange(120) // 4,
        rules=np.repeat(rng.integers(1, 6, 30), 4),
        kind=["md", "pd"] * 60,
    )
    items["beta"] = 0.5 * (features["rules"] - 3) + (features["kind"] == "md") - 0.5
    items["beta"] += np.repeat(rng.normal(0, 0.5, 30), 4) + rng.normal(0, 0.4, 120)
    age = rng.normal(size=1500)
    responses = answer(items, -0.4 * age + np.sqrt(0.84) * rng.normal(size=1500), 16)
    fit = calibrate(
        responses, item_features=features, person_covariates=person_table(1500, age=age)
    )
    for parameter, name, truth in (
        ("beta", "rules, per unit", 0.5),
        ("beta", "kind=md, per unit", 1.0),
        ("beta", "SD by template", 0.5),
        ("beta", "SD by clone", 0.4),
        ("theta", "rho age", -0.4),
        ("theta", "all covariates", 0.16),
    ):
        row = effect(fit, parameter, name)
        assert abs(row["estimate"] - truth) < 3 * row["se"] < 0.4, name
    assert "Clone difficulty by kind" in [section.title for section in fit.sections()]


def test_rt_covariates_are_the_published_ones():
    folder = shared("mars-calibration")
    features = pd.read_csv(folder / "item-covariates.csv")
    people = pd.read_csv(folder / "person-covariates.csv", index_col="subject")
    sample = calibrate(
        folder / "responses.csv",
        model="amis1",
        item_features=features.drop(columns="mean_rt"),
        rt_covariates=True,
    ).sample
    published = people.loc[list(sample.trials.people), ["mean_rt", "delta_rt"]]
    standardised = (published - published.mean()) / published.std(ddof=0)
    assert sample.covariates.values == pytest.approx(standardised.to_numpy(), abs=1e-8)
    assert sample.features.predictors.values[:, -1] == pytest.approx(features["mean_rt"], abs=1e-5)


def test_a_short_run_is_not_converged_and_says_so_first():
    responses = study(60, 5).responses
    calibration = calibrate(responses, method="mcmc", sampling=Sampling(30, 20, 2))
    assert not calibration.converged
    assert calibration.warnings[0].startswith("The fit has not converged")
    assert "effective sample size" in calibration.warnings[0]
    with pytest.raises(InputError, match="did not converge"):
        calibrate(responses, anchors=calibration.items)


def test_a_seed_repeats_a_run():
    responses, sampling = study(60, 5).responses, Sampling(30, 20, 2)
    first, again, other = (
        calibrate(responses, method="mcmc", sampling=sampling, seed=seed).items["beta"].tolist()
        for seed in (7, 7, 8)
    )
    assert first == again != other


@pytest.mark.parametrize(("method", "stage"), [("ml", "Fitting"), ("mcmc", "Sampling")])
def test_the_progress_callback_can_cancel(method, stage):
    def cancel(current, done, total):
        if current == stage and (done or method == "ml"):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        calibrate(study().responses, method=method, sampling=Sampling(100_000), progress=cancel)


def test_templates_named_in_the_responses_reach_the_parameters():
    fit = calibrate(shared("mars-short-forms/responses.csv"), guessing=0.25, method="map")
    published = read_parameters(shared("mars-ib/stats.csv")).set_index("item_id")["family"]
    assert fit.items["family"].tolist() == published[fit.items["item_id"]].tolist()
