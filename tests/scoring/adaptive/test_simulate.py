import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ninthcell.cli import main
from ninthcell.scoring import InputError, simulate
from ninthcell.scoring.adaptive import AdaptiveRules, Costs, comparison_sections
from ninthcell.scoring.item_times import expected_seconds
from ninthcell.scoring.planning import read_bank
from ninthcell.scoring.reports.page import render_sections
from tests.shared import shared

SF1 = (
    "55/pd/2 66/pd/1 30/pd/1 58/md/2 45/pd/3 29/pd/3 "
    "17/pd/2 24/pd/3 72/pd/2 64/pd/3 76/pd/3 35/pd/3"
)
FREE_16 = AdaptiveRules(max_items=16, exposure_control=False)
SMALL = pd.DataFrame(
    {
        "item_id": list("abc"),
        "alpha": [1.0, 2.0, 1.5],
        "beta": [-1.0, 0.0, 2.0],
        "gamma": [0.2, 0.0, 0.3],
        "psi": [0.0, 0.1, 0.05],
        "seconds": [10, 20, 30],
    }
)


@pytest.fixture(scope="module")
def mars():
    return pd.read_csv(shared("mars-ib/stats.csv"))


def test_sixteen_adaptive_items_match_the_long_form(mars):
    responses = shared("mars-calibration/responses.csv")
    summary = simulate(mars, FREE_16, responses=responses).summary
    assert summary["r2"] == pytest.approx(0.810, abs=0.007)
    assert summary["mean_items"] == 16
    assert summary["mean_seconds"] == pytest.approx(222, rel=0.03)
    assert summary["max_exposure"] == 1


def test_the_default_rules_are_as_precise_and_show_no_clone_to_half(mars):
    result = simulate(mars, AdaptiveRules())
    assert result.summary["r2"] >= 0.80
    assert result.summary["mean_items"] == 18
    assert result.summary["max_exposure"] < 0.45
    assert result.exposure["exposure"].sum() == pytest.approx(18)
    # The reported SE is honest: it is as large as the errors are.
    assert (result.people["se"] ** 2).mean() ** 0.5 == pytest.approx(result.summary["rmse"], 0.03)


def test_parameter_error_costs_a_little_precision(mars):
    errors = pd.read_csv(shared("mars-calibration/model5-posterior.csv"), index_col="name")[
        "StdDev"
    ]
    uncertain = mars.assign(
        alpha_se=[errors[f"alpha[{item}]"] for item in mars["item_id"]],
        beta_se=[errors[f"beta[{item}]"] for item in mars["item_id"]],
    )
    exact = simulate(uncertain, FREE_16).summary["r2"]
    assert exact - 0.03 < simulate(uncertain, FREE_16, parameter_error=True).summary["r2"] < exact
    with pytest.raises(InputError, match="alpha_se"):
        simulate(mars, FREE_16, parameter_error=True)


def test_the_published_short_form(mars):
    names = mars[["item", "distractor", "shape_set"]].astype(str).agg("/".join, axis=1)
    form = mars.set_index(names)["item_id"][SF1.split()].tolist()
    assert simulate(mars, form).summary["r2"] == pytest.approx(0.709, abs=0.012)


@pytest.mark.parametrize("beta_sd", [0.0, 1.5])
def test_a_fixed_form_agrees_with_summing_over_every_pattern(beta_sd):
    theta, error = np.linspace(-7, 7, 281), np.linspace(-6, 6, 121)
    prior, error_weights = (np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum() for x in (theta, error))
    curves = [
        i.gamma
        + (1 - i.gamma - i.psi)
        * (error_weights @ (1 / (1 + np.exp(i.beta + beta_sd * error[:, None] - i.alpha * theta))))
        for i in SMALL.itertuples()
    ]
    r2 = 0
    for pattern in np.ndindex(2, 2, 2):
        chances = [p if right else 1 - p for p, right in zip(curves, pattern, strict=True)]
        joint = prior * np.prod(chances, axis=0)
        r2 += (joint @ theta) ** 2 / joint.sum()
    result = simulate(SMALL.assign(beta_sd=beta_sd), list("abc"), participants=200_000)
    assert result.summary["r2"] == pytest.approx(r2, abs=0.005)
    assert result.summary["mean_accuracy"] == pytest.approx((curves @ prior).mean(), abs=0.002)


def test_time_exposure_and_cost_of_two_forms():
    costs = Costs(study_size=300, hourly_pay=9, fee=0.5, other_minutes=1, fixation_seconds=2)
    result = simulate(SMALL, {"A": ["a", "b"], "B": ["b", "c"]}, participants=100, costs=costs)
    assert result.exposure["exposure"].tolist() == [0.5, 1, 0.5]
    assert result.summary["overlap"] == 0.75
    assert result.summary["mean_seconds"] == 40
    assert result.summary["cost"] == pytest.approx(300 * (40 + 4 + 60) / 3600 * 9 * 1.5)
    assert result.by_ability["people"].sum() == 100


def test_stopping_rules_vary_the_length(mars):
    rules = AdaptiveRules(max_items=30, target_se=0.45)
    people = simulate(mars, rules, participants=500).people
    assert people["items"].between(8, 30).all()
    assert people["items"].nunique() > 8
    assert people["se"][people["items"] < 30].max() <= 0.45 + 1e-5
    timed = simulate(mars, AdaptiveRules(max_items=30, max_seconds=200), participants=500).people
    assert timed["seconds"].between(200, 222).all()


def test_new_items_add_time_and_a_small_bank_warns():
    new = pd.DataFrame({"item_id": ["n"], "alpha": np.nan})
    result = simulate(pd.concat([new, SMALL]), AdaptiveRules(new_items=1), participants=50)
    assert (result.summary["mean_items"], result.summary["mean_seconds"]) == (4, 80)
    assert result.warnings == ("The bank has calibrated items of only 3 templates; 18 are wanted.",)


def test_the_seed_decides_the_result(mars):
    first, again, other = (simulate(mars, FREE_16, participants=50, seed=s) for s in (1, 1, 2))
    assert first.summary == again.summary != other.summary


def test_progress_can_cancel(mars):
    def cancel(stage, done, total):
        if done:
            raise TimeoutError(done)

    with pytest.raises(TimeoutError) as raised:
        simulate(mars, FREE_16, progress=cancel)
    assert raised.value.args[0] < 1000


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (["a", "z"], "without parameters: z"),
        (["a", "a"], "item a twice"),
        ({"A": []}, "every form an item"),
        (AdaptiveRules(max_seconds=60), "expected time"),
    ],
)
def test_a_bad_design_is_explained(design, message):
    with pytest.raises(InputError, match=message):
        simulate(SMALL.drop(columns="seconds"), design)


def test_designs_side_by_side_without_times():
    bank = SMALL.drop(columns="seconds")
    results = [simulate(bank, d, participants=99, name="<b>") for d in (["a"], AdaptiveRules())]
    assert json.loads(json.dumps(results[0].summary, allow_nan=False))["cost"] is None
    sections = comparison_sections(results)
    table = sections[0].tables[0].set_index("Measure")
    assert table.loc["Mean items"].to_dict() == {"<b> (1)": "1.0", "<b> (2)": "3.0"}
    assert "<b>" not in render_sections(sections)


def test_observed_times_count_timeouts_and_lean_on_the_mean():
    responses = pd.DataFrame(
        {"id": [1, 1, 2, 2], "item_id": list("abab"), "correct": [1, 0, 1, None]}
    ).assign(rt=[4, 20, 8, None])
    seconds = read_bank(SMALL, responses).calibrated["seconds"]
    assert seconds.tolist() == pytest.approx([(12 + 3 * 13) / 5, (40 + 3 * 13) / 5, 30])


def test_predicted_times_follow_the_line_that_fits_the_mars_ib(mars):
    responses = pd.read_csv(shared("mars-calibration/responses.csv"))
    observed = responses["rt"].fillna(30).groupby(responses["item_id"]).mean()[mars["item_id"]]
    line = np.polyval(np.polyfit(mars["beta"], observed, 1), mars["beta"].clip(-4, 4))
    assert expected_seconds(mars)[0] == pytest.approx(line, abs=0.01)
    with pytest.raises(InputError, match=r"See items b, c\."):
        read_bank(SMALL.assign(seconds=[1, "long", -1]))


def run(*options):
    items = str(shared("mars-ib/stats.csv"))
    return CliRunner().invoke(main, ["simulate", "--items", items, *map(str, options)])


def test_the_command_gives_what_the_function_does(mars):
    result = run("--adaptive", "--length", 12, "--participants", 300, "--json")
    expected = simulate(mars, AdaptiveRules(max_items=12), participants=300).summary
    assert json.loads(result.stdout) == expected


def test_the_command_compares_designs(tmp_path):
    forms, report = tmp_path / "forms.csv", tmp_path / "report.html"
    forms.write_text("Form;Item ID\nA;1\nA;7\n\nB;2\nB;8\n")
    options = ["--adaptive", "--fixed", "--length", 10, "--forms", forms, "--participants", 2000]
    lines = run(*options, "--report", report, "--json").stdout.splitlines()
    adaptive, fixed, given = map(json.loads, lines)
    assert adaptive["r2"] > fixed["r2"] > given["r2"]
    assert (given["mean_items"], given["max_exposure"]) == (2, 0.5)
    assert "Fixed form, 10 items" in report.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say what to simulate"),
        ("--fixed --target-se 0.4", "--target-se needs --adaptive"),
        ("--adaptive --no-exposure-control --max-exposure 0.2", "needs exposure control"),
        ("--adaptive --target-se -1", "target_se"),
        ("--adaptive --participants 2000000", "from 2 to 1,000,000"),
    ],
)
def test_the_command_explains_bad_options(options, message):
    result = run(*options.split())
    assert result.exit_code != 0
    assert message in result.stderr
