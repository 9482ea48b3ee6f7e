"""Forms are checked here with formulas of the tests' own, and against exhaustive search."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from ninthcell.assessments.domain.banks.mars_retest import RETEST_FORMS
from ninthcell.scoring import InputError, assemble
from ninthcell.scoring.assembly import FeatureCount
from tests.shared import shared

ABILITIES = np.array([-1, -0.5, 0, 0.5, 1])


def chance(items, theta):
    alpha, beta, gamma = (items[c].to_numpy()[:, None] for c in ("alpha", "beta", "gamma"))
    return gamma + (1 - gamma) / (1 + np.exp(beta - alpha * theta))


def information(items, theta=ABILITIES):
    slope = (chance(items, theta + 1e-5) - chance(items, theta - 1e-5)) / 2e-5
    return slope**2 / (chance(items, theta) * (1 - chance(items, theta)))


def accuracy(items):
    return integrate.quad_vec(lambda t: chance(items, t)[:, 0] * stats.norm.pdf(t), -9, 9)[0]


def forms_of(assembly, bank):
    by_id = bank.set_index(bank["item_id"].astype(str))
    assert assembly.forms["item_id"].is_unique
    return [by_id.loc[rows["item_id"]] for _, rows in assembly.forms.groupby("form")]


def spread(forms):
    return np.ptp([information(form).sum(axis=0) for form in forms], axis=0).max()


def random_bank(size, clones, seed=0):
    rng = np.random.default_rng(seed)
    family = np.arange(size) // clones
    return pd.DataFrame(
        {
            "item_id": [f"i{n}" for n in range(size)],
            "family": [f"t{n}" for n in family],
            "alpha": rng.lognormal(0.2, 0.2, size),
            "beta": rng.normal(0, 1.1, size)[family] + rng.normal(0, 0.6, size),
            "gamma": 0.25,
            "seconds": rng.uniform(8, 22, size),
            "kind": rng.permutation(np.resize(["a", "b"], size)),
        }
    )


@pytest.fixture(scope="module")
def mars():
    return pd.read_csv(shared("mars-ib/stats.csv"))


def test_the_published_short_forms_problem(mars):
    result = assemble(
        mars, forms=3, length=12, tolerance=0.05, templates="same", match=["distractor"]
    )
    forms = forms_of(result, mars)
    assert [form["item"].nunique() for form in forms] == [len(form) for form in forms] == [12] * 3
    assert len({frozenset(zip(f["item"], f["distractor"], strict=True)) for f in forms}) == 1
    assert spread(forms) <= 0.05
    assert result.objective == pytest.approx(sum(information(form).sum() for form in forms))
    assert result.objective == pytest.approx(44.35, rel=0.001)
    assert result.optimal


def test_the_published_long_forms_problem(mars):
    result = assemble(mars, forms=2, length=24, tolerance=0.1, max_accuracy=0.6)
    forms = forms_of(result, mars)
    assert [form["item"].nunique() for form in forms] == [len(form) for form in forms] == [24] * 2
    assert spread(forms) <= 0.1
    assert all(accuracy(form).mean() <= 0.6 for form in forms)
    assert result.objective == pytest.approx(sum(information(form).sum() for form in forms))
    assert result.objective == pytest.approx(56.175, rel=0.001)
    assert result.gap <= 1e-4
    assert result.statistics["reliability"].tolist() == pytest.approx([0.822] * 2, abs=0.002)


def test_the_retest_forms_are_what_they_claim(mars):
    names = mars[["item", "distractor", "shape_set"]].astype(str).agg("/".join, axis=1)
    forms = [mars.set_index(names).loc[RETEST_FORMS[key].split()] for key in ("RT1", "RT2")]
    assert [len(form) for form in forms] == [12, 12]
    assert pd.concat(forms)["item"].nunique() == 24
    assert spread(forms) <= 0.05
    for form in forms:
        assert 0.63 < accuracy(form).mean() <= 0.64
        assert (np.diff(accuracy(form)) < 0).all()
        assert information(form).sum() > 14.69  # the least of the published short forms
    again = assemble(
        mars, forms=2, length=12, templates="disjoint", tolerance=0.05, max_accuracy=0.64, gap=0
    )
    assert sum(information(form).sum() for form in forms) == pytest.approx(again.objective)


def test_a_bank_of_five_thousand_items():
    bank = random_bank(5000, 5)
    result = assemble(
        bank, forms=4, length=20, templates="disjoint", max_seconds=280, max_accuracy=0.62, gap=0.01
    )
    forms = forms_of(result, bank)
    assert pd.concat(forms)["family"].nunique() == 80
    assert spread(forms) <= 0.1
    assert all(form["seconds"].sum() <= 280 and accuracy(form).mean() <= 0.62 for form in forms)
    assert result.gap <= 0.01


def exhaustive_optimum(bank, length, request):
    """The best objective of two forms, or None."""
    info, right = information(bank), accuracy(bank)
    family, kind, seconds = (bank[column].to_numpy() for column in ("family", "kind", "seconds"))
    count = request["counts"][0]
    singles = [
        rows
        for rows in map(list, itertools.combinations(range(len(bank)), length))
        if len(set(family[rows])) == length
        and request["min_accuracy"] <= right[rows].mean() <= request["max_accuracy"]
        and seconds[rows].sum() <= request["max_seconds"]
        and count.minimum <= (kind[rows] == "a").sum() <= count.maximum
        and not set(bank["item_id"].to_numpy()[rows]) & set(request["barred"])
    ]
    required = {int(item[1:]) for item in request["required"]}
    templates = {"any": lambda a, b: True, "same": set.__eq__, "disjoint": set.isdisjoint}
    values = [
        info[a + b].sum()
        for a, b in itertools.combinations(singles, 2)
        if not set(a) & set(b)
        and required <= {*a, *b}
        and templates[request["templates"]](set(family[a]), set(family[b]))
        and abs(info[a].sum(axis=0) - info[b].sum(axis=0)).max() <= request["tolerance"]
    ]
    return max(values, default=None)


def test_small_problems_agree_with_exhaustive_search():
    solved = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        bank = random_bank(18, 3, seed)
        request = {
            "templates": ["any", "same", "disjoint"][seed % 3],
            "tolerance": rng.choice([0.02, 0.06, 0.3]),
            "min_accuracy": rng.uniform(0.4, 0.6),
            "max_accuracy": rng.uniform(0.6, 0.8),
            "max_seconds": rng.uniform(27, 45),
            "counts": [FeatureCount("kind", "a", seed % 2, 2)],
            "required": [f"i{rng.integers(9)}"] * (seed % 4 == 0),
            "barred": [f"i{rng.integers(9, 18)}"],
        }
        best = exhaustive_optimum(bank, 2, request)
        if best is None:
            with pytest.raises(InputError, match="cannot all be met"):
                assemble(bank, forms=2, length=2, gap=0, **request)
        else:
            result = assemble(bank, forms=2, length=2, gap=0, **request)
            assert result.objective == pytest.approx(best), seed
            assert result.bound == pytest.approx(best), seed
            solved += 1
    assert 20 < solved < 55


def test_one_form_takes_the_best_clone_of_the_best_templates():
    bank = random_bank(600, 6)
    result = assemble(bank, forms=1, length=10, abilities=[1.5], barred_templates=["t3", "t4"])
    worth = bank.assign(worth=information(bank, np.array([1.5]))[:, 0])
    best = worth[~worth["family"].isin(["t3", "t4"])].groupby("family")["worth"].max().nlargest(10)
    assert result.objective == pytest.approx(best.sum(), rel=1e-4)


def test_a_bank_of_one_template_or_of_none():
    assert len(assemble(random_bank(6, 6), forms=2, length=1, tolerance=None).forms) == 2
    assert len(assemble(random_bank(6, 6).drop(columns="family"), forms=1, length=6).forms) == 6


def test_new_items_are_left_out():
    bank = random_bank(30, 1)
    bank.loc[:19, ["alpha", "beta"]] = np.nan
    assert set(assemble(bank, forms=1, length=10).forms["item_id"]) == set(bank["item_id"][20:])


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"forms": 6, "templates": "disjoint"}, ["no template in two forms"]),
        ({"min_accuracy": 0.7, "max_accuracy": 0.6}, ["accuracy ≥ 0.7", "accuracy ≤ 0.6"]),
        ({"required": [7, 100], "barred": [7]}, ["item 7 required", "barred items"]),
        ({"forms": 1, "required": [1, 2]}, ["one clone per", "item 1 req", "item 2 req"]),
        (
            {"counts": [FeatureCount("Distractor", "MD", 8), FeatureCount("distractor", "pd", 8)]},
            ["distractor = MD", "distractor = pd"],
        ),
    ],
)
def test_an_impossible_request_names_only_the_constraints_in_conflict(mars, request_, named):
    harmless = {"forms": 2, "length": 12, "max_seconds": 400}
    with pytest.raises(InputError, match="cannot all be met") as raised:
        assemble(mars, **(harmless | request_))
    _, *conflicting = str(raised.value).split("; ")
    assert len(conflicting) == len(named)
    assert all(part in name for part, name in zip(named, conflicting, strict=True))


def test_a_tolerance_that_no_forms_meet_is_named():
    with pytest.raises(InputError, match="different items; information within 1e-05 across forms"):
        assemble(random_bank(8, 1), forms=2, length=3, tolerance=1e-5)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"length": 0}, "length"),
        ({"max_accuracy": 60}, "max_accuracy"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"tolerence": 0.1}, "tolerence"),
        ({"length": 200}, "2 × 200 items are needed"),
        ({"required": ["nope"]}, "no calibrated item nope"),
        ({"counts": [FeatureCount("colour", "red")]}, "no column colour"),
        ({"counts": [FeatureCount("distractor", "xd")]}, "holds: md, pd"),
        ({"match": ["distractor"]}, "needs the same templates"),
    ],
)
def test_a_bad_request_is_explained(mars, request_, message):
    with pytest.raises(InputError, match=message):
        assemble(mars, **({"forms": 2, "length": 12} | request_))


def test_a_numeric_feature_matches_however_it_is_written(mars):
    result = assemble(mars, forms=2, length=12, counts=[FeatureCount("n_rules", "6.0", 5, 5)])
    assert [(form["n_rules"] == 6).sum() for form in forms_of(result, mars)] == [5, 5]


def test_a_duration_needs_times():
    bank = random_bank(30, 1).drop(columns="seconds").assign(gamma=0.0)
    with pytest.raises(InputError, match="expected time"):
        assemble(bank, forms=1, length=5, max_seconds=100)
    summary = assemble(bank, forms=1, length=5).summary
    assert json.loads(json.dumps(summary, allow_nan=False))["forms"][0]["seconds"] is None


HARD = {"forms": 5, "length": 16, "max_accuracy": 0.55, "gap": 0}


def test_the_time_limit_returns_the_best_so_far_with_its_gap(mars, monkeypatch):
    # Time passes as it is looked at, so that the result does not depend on the machine's speed.
    ticks = itertools.count()
    monkeypatch.setattr("ninthcell.scoring.assembly.clock.monotonic", lambda: next(ticks) / 100)
    monkeypatch.setattr("ninthcell.scoring.assembly.dealing._TIME_KEPT", 0)
    result = assemble(mars, **HARD, time_limit=60)
    forms = forms_of(result, mars)
    assert spread(forms) <= 0.1
    assert all(accuracy(form).mean() <= 0.55 for form in forms)
    assert 0 < result.gap < 0.05
    assert not result.optimal
    assert "stopped at its limit of 60 s" in result.warnings[0]


def test_running_out_of_time_is_not_called_impossible(mars):
    with pytest.raises(InputError, match="some may exist"):
        assemble(mars, **HARD, time_limit=1e-6)


def test_progress_can_cancel_the_solver(mars, monkeypatch):
    monkeypatch.setattr("ninthcell.scoring.assembly.clock._REPORT_SECONDS", 0)
    stages = []

    def cancel(stage, done, total):
        stages.append(stage)
        if len(stages) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        assemble(mars, **HARD, progress=cancel)
    assert set(stages) == {"Choosing items"}
