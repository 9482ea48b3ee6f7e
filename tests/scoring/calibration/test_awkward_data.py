"""Data that cannot support a fit gets a message, and never silent nonsense."""

import numpy as np
import pandas as pd
import pytest

from ninthcell.scoring import InputError, calibrate, score
from ninthcell.scoring.calibration import Sampling
from tests.scoring.calibration.simulated import adaptive, answer, bank, person_table, study
from tests.shared import shared

METHODS = ["ml", "map", "laplace"]


def row_of(calibration, item_id):
    return calibration.items.set_index("item_id").loc[item_id]


def test_good_data_gets_no_warning():
    assert calibrate(study().responses).warnings == ()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("outcome", "word"), [(1, "right"), (0, "wrong")])
def test_an_item_with_one_outcome(method, outcome, word):
    responses = study().responses
    without = calibrate(responses[responses["item_id"] != "i2"], method=method)
    responses.loc[responses["item_id"] == "i2", "correct"] = outcome
    calibration = calibrate(responses, method=method)
    item = row_of(calibration, "i2")
    assert calibration.warnings[0].startswith(f"Everyone was {word} on item i2.")
    assert item["note"] == f"all {word}"
    assert np.isnan(item["beta_lower"]) == (method == "ml")
    theta = score(responses, calibration.items)["theta"]
    assert theta.to_numpy() == pytest.approx(without.persons["theta"], abs=0.08)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("length", [None, 6])
def test_a_reversed_key(method, length):
    responses = study(800, 12, length).responses
    responses["correct"] ^= responses["item_id"] == "i3"
    calibration = calibrate(responses, method=method)
    assert calibration.warnings[0].startswith("The key may be wrong or reversed for item i3:")
    assert row_of(calibration, "i3")["note"] == "reversed"


def test_a_person_and_an_item_without_responses():
    wide = study().responses.pivot(index="participant", columns="item_id", values="correct")
    wide = wide.astype(float).assign(unseen=np.nan)
    wide.loc["p5"] = np.nan
    calibration = calibrate(wide)
    assert calibration.persons.set_index("participant").loc["p5", ["theta", "se"]].isna().all()
    assert "unseen" not in calibration.items["item_id"].tolist()
    assert calibration.warnings == (
        "These people have no responses, and so no θ: p5.",
        "These items have no responses that count, and no parameters: unseen.",
    )


def unlinked():
    items, theta = bank(12), np.random.default_rng(0).normal(size=300)
    return items, pd.concat([answer(items[:6], theta), answer(items[6:], theta, prefix="q")])


def test_unlinked_sets_of_items():
    items, responses = unlinked()
    assert "unlinked: they fall into 2 sets" in calibrate(responses).warnings[0]
    assert "unlinked" in " ".join(calibrate(responses, anchors=items[:5]).warnings)
    assert "unlinked" not in " ".join(calibrate(responses, anchors=items[3:9]).warnings)


def test_a_chain_of_overlapping_forms_is_linked():
    items, theta = bank(20).sample(frac=1, random_state=1), np.random.default_rng(0).normal(size=60)
    forms = [answer(items[n : n + 4], theta, seed=n, prefix=f"f{n}-") for n in range(0, 18, 3)]
    assert "unlinked" not in " ".join(calibrate(pd.concat(forms)).warnings)


def test_groups_that_share_no_item_are_refused():
    responses = unlinked()[1]
    groups = responses[["participant"]].drop_duplicates().assign(group=["a"] * 300 + ["b"] * 300)
    with pytest.raises(InputError, match="groups are unlinked: b"):
        calibrate(responses, groups=groups)


@pytest.mark.parametrize("shape", [(9, 10, None), (100, 2, None), (100, 10, 1)])
def test_too_little_data_is_refused(shape):
    with pytest.raises(InputError, match="Too little data"):
        calibrate(study(*shape).responses)


def test_responses_that_never_vary_are_refused():
    with pytest.raises(InputError, match="No item has both right and wrong answers"):
        calibrate(study().responses.assign(correct=1), method="ml")


def test_random_responses_are_pointed_out():
    noise = np.random.default_rng(0).integers(0, 2, 4000)
    assert "hardly correlate" in calibrate(study().responses.assign(correct=noise)).warnings[0]


def test_an_adaptive_test_is_neither_noise_nor_a_reversed_key():
    items = bank(150, guessing=0.25).assign(beta=np.linspace(-3, 3, 150))
    responses = adaptive(items, 3000, 18)
    assert set(calibrate(responses, anchors=items).items["note"]) == {""}
    common = responses["item_id"].value_counts().index[3]
    responses["correct"] ^= responses["item_id"] == common
    assert row_of(calibrate(responses, anchors=items), common)["note"] == "reversed"


def test_little_data_is_pointed_out():
    warnings = " ".join(calibrate(study(20, 6).responses).warnings)
    assert "fewer than 30 responses to 6 items" in warnings
    assert "Only 20 people" in warnings


def test_a_boundary_estimate_has_no_interval():
    key = "7,6,8,2,1,5,1,6,3,2,4,5"
    calibration = calibrate(shared("spm-ls/responses.csv"), key=key, model="3pl", method="ml")
    items = calibration.items
    on_boundary = items["gamma"] == 0
    assert on_boundary.sum() == 8
    assert (items["gamma_upper"].isna() == on_boundary).all()
    assert ((items["note"] == "boundary") == on_boundary).all()
    assert "on its boundary for 8 items" in calibration.warnings[0]


def test_singular_information_gives_no_intervals():
    """Three items have seven free pattern frequencies, which cannot fix nine parameters."""
    calibration = calibrate(
        study(3000, 3, guessing=0.25, seed=1).responses, model="3pl", method="ml"
    )
    undetermined = calibration.items["note"].str.contains("singular")
    assert calibration.fit["singular"]
    assert "information matrix is singular" in " ".join(calibration.warnings)
    assert (
        calibration.items.loc[undetermined]
        .filter(like="_upper")
        .iloc[:, :3]
        .isna()
        .any(axis=1)
        .all()
    )


@pytest.mark.parametrize("seed", range(6))
def test_any_small_study_gives_items_that_score_accepts(seed):
    rng = np.random.default_rng(seed)
    responses = study(rng.integers(10, 60), rng.integers(3, 15), guessing=0.25, seed=seed).responses
    for model in ("1pl", "4pl"):
        for method in METHODS:
            items = calibrate(responses, model=model, method=method).items
            assert np.isfinite(score(responses, items)["theta"]).all()


FEATURES = bank(10)[["item_id"]].assign(size=np.arange(10))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "5pl"}, "Unknown model"),
        ({"guessing": 25}, "such as 0.25"),
        ({"method": "ml", "priors": "plain"}, "cannot use plain priors"),
        ({"method": "ml", "item_priors": {"beta": (0, 1)}}, "uses no priors"),
        ({"item_priors": {"beta": (0, 0)}}, "SD above 0"),
        ({"item_priors": {"gamma": (-1, 1)}}, "does not estimate each item's gamma"),
        ({"model": "amis3"}, "needs a table of item features"),
        ({"model": "2pl", "item_features": FEATURES}, "does not use item features"),
        ({"method": "ml", "item_features": FEATURES}, "laplace or mcmc"),
        ({"item_features": FEATURES[1:]}, "has no row for i0"),
        ({"item_features": FEATURES.assign(twice=2 * FEATURES["size"])}, "twice follows exactly"),
        ({"person_covariates": person_table(400, age=30)}, "age never varies"),
        ({"person_covariates": person_table(400, age=[None, *range(399)])}, "row 1: age is empty"),
        ({"person_covariates": person_table(400, age=["x", *range(399)])}, "row 1: age is 'x'"),
        ({"groups": person_table(400, group="a")}, "2 to 12 groups"),
        ({"groups": person_table(400, group=["a", "b"] * 199 + ["c"] * 2)}, "row 399.*only 2"),
        ({"anchors": bank(10).assign(item_id=range(10))}, "at least two calibrated items"),
    ],
)
def test_contradictory_options_and_bad_tables_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        calibrate(study().responses, **options)


def test_a_label_spelt_in_two_ways_is_one_label():
    table = person_table(400, site=["North", "north", "South.", "south"] * 100)
    assert calibrate(study().responses, groups=table).sample.group_names == ("North", "South.")
    assert calibrate(study().responses, person_covariates=table).sample.covariates.names == (
        "site=North",
    )


@pytest.mark.parametrize("spelling", [["TRUE", "FALSE"], ["yes", "no"], [True, False]])
def test_a_boolean_covariate_has_the_sign_of_ones_and_zeros(spelling):
    numbers, words = (
        calibrate(study().responses, person_covariates=person_table(400, x=values * 200))
        for values in ([1, 0], spelling)
    )
    assert words.fit["effects"] == numbers.fit["effects"]


def test_a_second_id_is_no_covariate():
    table = person_table(400, id=range(400), age=np.arange(400) % 7)
    table = table.rename(columns={"participant": "prolific_pid"})
    assert calibrate(study().responses, person_covariates=table).sample.covariates.names == ("age",)


def test_one_chain_is_refused():
    with pytest.raises(InputError, match="R-hat needs at least two"):
        Sampling(chains=1)


def test_too_many_items_are_refused():
    responses = pd.DataFrame(
        {"id": np.arange(6100) % 50, "item": np.arange(6100) // 2, "resp": np.arange(6100) % 2}
    )
    with pytest.raises(InputError, match="at most 3,000"):
        calibrate(responses)
