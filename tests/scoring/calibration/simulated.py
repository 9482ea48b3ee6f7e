"""Simulated studies with a known truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit


@dataclass
class Study:
    items: pd.DataFrame
    theta: np.ndarray
    responses: pd.DataFrame


def bank(n_items, guessing=0.0, seed=0):
    rng = np.random.default_rng([seed, 1])
    return pd.DataFrame(
        {
            "item_id": [f"i{n}" for n in range(n_items)],
            "alpha": rng.lognormal(0.3, 0.25, n_items),
            "beta": rng.normal(0, 0.9, n_items),
            "gamma": guessing,
        }
    )


def answer(items, theta, length=None, seed=0, prefix="p"):
    """Long responses to `length` random items each, or to all."""
    rng = np.random.default_rng([seed, 2])
    shown = rng.random((len(theta), len(items))).argsort(axis=1)[:, :length]
    person, item = np.repeat(np.arange(len(theta)), shown.shape[1]), np.sort(shown).ravel()
    rows = items.iloc[item]
    p = rows["gamma"] + (1 - rows["gamma"]) * expit(rows["alpha"] * theta[person] - rows["beta"])
    return pd.DataFrame(
        {
            "participant": [f"{prefix}{n}" for n in person],
            "item_id": rows["item_id"].to_numpy(),
            "correct": (rng.random(len(item)) < p.to_numpy()).astype(int),
            "rt": rng.lognormal(2.5, 0.3, len(item)),
        }
    )


def study(people=400, n_items=10, length=None, guessing=0.0, seed=0):
    items, theta = bank(n_items, guessing, seed), np.random.default_rng(seed).normal(size=people)
    return Study(items, theta, answer(items, theta, length, seed))


def person_table(people, **columns):
    return pd.DataFrame({"participant": [f"p{n}" for n in range(people)], **columns})


def effect(calibration, parameter, name):
    rows = calibration.fit["effects"] + calibration.fit["variance_explained"]
    (row,) = (r for r in rows if (r["parameter"], r["effect"]) == (parameter, name))
    return row


def adaptive(items, people, length, seed=0):
    """Long responses, each to the most informative item that is left."""
    rng, grid = np.random.default_rng(seed), np.linspace(-4, 4, 33)
    alpha, beta, gamma = items[["alpha", "beta", "gamma"]].to_numpy().T[:, :, None]
    known = expit(alpha * grid - beta)
    curves = gamma + (1 - gamma) * known
    information = (alpha * known) ** 2 * (1 - curves) / curves
    theta, belief = rng.normal(size=(people, 1)), np.tile(np.exp(-(grid**2) / 2), (people, 1))
    left, trials = np.ones((people, len(items))), []
    for _ in range(length):
        item = (belief @ information.T * left).argmax(axis=1)
        p = gamma[item] + (1 - gamma[item]) * expit(alpha[item] * theta - beta[item])
        right = rng.random(p.shape) < p
        belief *= np.where(right, curves[item], 1 - curves[item])
        left[np.arange(people), item] = 0
        trials.append(
            person_table(people, item_id=items["item_id"].to_numpy()[item], correct=right[:, 0])
        )
    return pd.concat(trials)
