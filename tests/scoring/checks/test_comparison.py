import numpy as np
import pytest
from scipy import stats

from ninthcell.scoring import InputError, calibrate, compare
from ninthcell.scoring.calibration import Sampling
from ninthcell.scoring.checks.loo import smoothed
from tests.scoring.calibration.simulated import answer, bank, study

SAMPLED = {"method": "mcmc", "sampling": Sampling(draws=700, warmup=200)}


def test_psis_gives_the_exact_answer_for_a_normal_mean():
    rng = np.random.default_rng(0)
    y = rng.normal(size=12)
    draws = rng.normal(y.mean(), 12**-0.5, 4000)
    elpd, pareto_k = smoothed(stats.norm.logpdf(y[:, None], draws))
    exact = stats.norm.logpdf(y, (y.sum() - y) / 11, np.sqrt(1 + 1 / 11))
    assert elpd == pytest.approx(exact, abs=0.03)
    assert pareto_k.max() < 0.7


@pytest.fixture(scope="module")
def responses():
    items = bank(10).assign(alpha=[0.4, 2.5] * 5)
    return answer(items, np.random.default_rng(1).normal(size=600), length=8)


def test_the_true_model_wins_by_every_criterion(responses):
    fits = [
        calibrate(responses, model=m, **o)
        for o in ({"method": "ml"}, SAMPLED)
        for m in ("1pl", "2pl")
    ]
    table = compare(fits).set_index("name")
    assert table.loc["2pl ml", "bic"] < table.loc["1pl ml", "bic"] - 50
    for unit in ("response", "person"):
        assert table.loc["2pl mcmc", f"elpd_{unit}_diff"] == 0
        worse = table.loc["1pl mcmc"]
        assert worse[f"elpd_{unit}_diff"] < -3 * worse[f"elpd_{unit}_diff_se"] < 0
    # AIC estimates the same thing as leaving out a person does.
    assert -2 * table.loc["2pl mcmc", "elpd_person"] == pytest.approx(
        table.loc["2pl ml", "aic"], abs=6
    )
    assert table.attrs["warnings"] == []


def test_fits_line_up_whatever_the_order_of_their_rows(responses, tmp_path):
    calibrate(responses, **SAMPLED).save(tmp_path)
    shuffled = calibrate(responses.sample(frac=1, random_state=0), seed=2, **SAMPLED)
    table = compare({"saved": tmp_path, "shuffled": shuffled})
    assert 0 < table["elpd_response_diff_se"].max() < 0.5
    assert 0 < table["elpd_person_diff_se"].max() < 0.5


def test_fits_to_different_responses_are_refused():
    fits = [calibrate(study(seed=seed).responses, method="ml") for seed in (1, 2)]
    with pytest.raises(InputError, match="different responses"):
        compare(fits)
