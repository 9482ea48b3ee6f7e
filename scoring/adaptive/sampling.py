"""Simulated people taking a test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ninthcell.scoring.adaptive.selector import STOP, Selector
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints, Items
from ninthcell.scoring.parameters import to_items

Answers = tuple[Ints, Ints, Bools]
"""For each trial: the person, the item's row, and whether the answer was right."""


@dataclass(frozen=True, eq=False)
class Truth:
    """The parameters that answers really follow, of which the selector has only estimates."""

    items: Items

    @classmethod
    def of(cls, calibrated: pd.DataFrame, *, parameter_error: bool) -> Self:
        """Predictions always have their error, and calibrations theirs with `parameter_error`."""
        items = to_items(calibrated)
        if not parameter_error:
            return cls(items)
        cells = calibrated.reindex(columns=["alpha_se", "beta_se"])
        errors = cells.apply(pd.to_numeric, errors="coerce").fillna(0).to_numpy(float)
        if not errors.any() or not np.isfinite(errors).all() or (errors < 0).any():
            raise InputError(
                "Simulating parameter error needs standard errors in the columns alpha_se and "
                "beta_se, as `calibrate` writes them."
            )
        alpha_sd, beta_sd = np.maximum(errors.T, [items.alpha_sd, items.beta_sd])
        return cls(replace(items, alpha_sd=alpha_sd, beta_sd=beta_sd))

    def answer(self, rows: Ints, theta: Floats, rng: np.random.Generator) -> Bools:
        """Nobody meets an item twice, so an error drawn for each answer is one for each person.

        The results are thus averages over all the banks that the estimates leave possible.
        """
        items = self.items
        logit = items.alpha[rows] * theta - items.beta[rows]
        if items.provisional:
            logit += rng.normal(0, np.hypot(items.alpha_sd[rows] * theta, items.beta_sd[rows]))
        known = rng.logistic(size=len(rows)) < logit
        luck = rng.random(len(rows))
        return (luck < items.gamma[rows]) | (known & (luck >= items.gamma[rows] + items.psi[rows]))


def fixed_test(
    forms: Sequence[Ints], people: Ints, theta: Floats, truth: Truth, rng: np.random.Generator
) -> Iterator[Answers]:
    """People take the forms in turn. `theta` is everybody's."""
    for number, form in enumerate(forms):
        takers = people[people % len(forms) == number]
        person, rows = takers.repeat(len(form)), np.tile(form, len(takers))
        yield person, rows, truth.answer(rows, theta[person], rng)


def adaptive_test(
    selector: Selector,
    seconds: Floats,
    people: Ints,
    theta: Floats,
    truth: Truth,
    rng: np.random.Generator,
) -> Iterator[Answers]:
    """Everybody's first trial, then the second of all who go on, and so on."""
    sittings = selector.start(len(people))
    while True:
        rows = selector.choose(sittings, rng)
        if not (going := rows != STOP).all():
            sittings, people, rows = sittings.take(going), people[going], rows[going]
        if not len(people):
            return
        # A new item has no truth to follow, and its answer is never used.
        right = truth.answer(np.where(selector.is_new[rows], 0, rows), theta[people], rng)
        selector.record(sittings, rows[:, None], right.astype(np.intp)[:, None])
        sittings.seconds += seconds[rows]
        yield people, rows, right
