"""Each check passes data from the model, and catches the fault that it is for."""

import numpy as np
import pandas as pd

from ninthcell.scoring import calibrate
from tests.scoring.calibration.simulated import answer, bank, study


def test_data_from_the_model_passes():
    checks = calibrate(study(600, 12).responses).checks()
    assert checks.summary["score_ppp"] > 0.05
    assert checks.summary["sgddm_ppp"] > 0.05
    assert checks.items["fit_ppp"].min() > 0.05
    assert (checks.persons["fit_ppp"] < 0.05).mean() < 0.05
    assert checks.scores["observed"].sum() == 600


def test_the_score_distribution_catches_two_kinds_of_people():
    responses = answer(bank(20), np.repeat([-1.5, 1.5], 500))
    assert calibrate(responses, model="1pl").checks().summary["score_ppp"] < 0.01


def test_sgddm_catches_a_second_ability():
    items, (first, second) = bank(12), np.random.default_rng(0).normal(size=(2, 600))
    responses = pd.concat([answer(items[:6], first), answer(items[6:], second, seed=1)])
    assert calibrate(responses).checks().summary["sgddm_ppp"] < 0.01


def test_item_fit_catches_a_flat_item_in_the_1pl():
    items = bank(10).assign(alpha=[0.2] + [1.8] * 9)
    responses = answer(items, np.random.default_rng(0).normal(size=600))
    ppp = calibrate(responses, model="1pl").checks().items["fit_ppp"]
    assert np.flatnonzero(ppp < 0.01).tolist() == [0]


def test_person_fit_catches_someone_right_only_on_the_hard_items():
    data = study(400, 20)
    hard = data.items.nlargest(10, "beta")["item_id"]
    own = data.responses["participant"] == "p9"
    data.responses.loc[own, "correct"] = data.responses.loc[own, "item_id"].isin(hard).astype(int)
    assert calibrate(data.responses).checks().persons["fit_ppp"][9] < 0.01
