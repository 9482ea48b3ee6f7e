"""Choosing the next item, for one live sitting or for thousands of simulated ones at once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ninthcell.scoring.adaptive.exposure import UNDEALT, Decks
from ninthcell.scoring.adaptive.rules import AdaptiveRules
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints, normal_grid
from ninthcell.scoring.item_times import NO_TIMES, expected_seconds
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.planning import checked, with_families

Gains = NDArray[np.float32]
"""A row a person and a column an item. Single precision ranks as well, in half the time."""

WRONG, RIGHT, FAULT = range(3)
STOP = -1

# Steps of 0.15 integrate a posterior with SD 0.12 to five decimals.
THETA, _PRIOR = normal_grid(81, 6.0)
_LOG_PRIOR = np.log(_PRIOR)
_INFORMATION_THETA = np.linspace(-6.0, 6.0, 241)
_POWERS = np.stack([THETA, THETA**2], axis=1)
# Generated items share predicted parameters. Without ties, row order would decide among them.
_TIE = np.float32(1 - 1e-5)
_CLOSED = np.float32(-1)


@dataclass(eq=False)
class Sittings:
    """All that selection knows about some sittings, a row for each."""

    log_posterior: Floats
    met: Bools
    """A column for each family."""
    tally: Ints
    """Scored answers, faults on scored items, and new items."""
    deck: Ints
    seconds: Floats

    def __len__(self) -> int:
        return len(self.seconds)

    def take(self, rows: Bools) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def posterior(self) -> tuple[Floats, Floats, Floats]:
        """Weights on `THETA`, and their mean (the EAP) and SD."""
        shifted = self.log_posterior - self.log_posterior.max(axis=1, keepdims=True)
        # The floor keeps weights clear of denormal numbers, which are a hundred times slower.
        weights = np.exp(np.maximum(shifted, -40.0))
        weights /= weights.sum(axis=1, keepdims=True)
        mean, square = (weights @ _POWERS).T
        return weights, mean, np.sqrt(np.abs(square - mean * mean))


class Selector:
    """Selects from one bank under one set of rules. It never changes, so threads may share it.

    `parameters` has the columns of `read_parameters`, and optionally `seconds`.
    Rows whose `alpha` is NaN are the new items. Items are named by row position throughout.

    Least expected posterior variance is van der Linden's (1998) criterion.
    """

    def __init__(self, parameters: pd.DataFrame, rules: AdaptiveRules) -> None:
        self.rules = rules = checked(AdaptiveRules, rules)
        self.is_new: Bools = parameters["alpha"].isna().to_numpy()
        if self.is_new.all():
            raise InputError("An adaptive test needs items with parameters, and there are none.")
        self._family, names = pd.factorize(with_families(parameters)["family"].astype(str))
        self._family_number = {name: number for number, name in enumerate(names)}

        known = ~self.is_new
        items = to_items(parameters[known])
        self._log_likelihood = np.zeros((3, len(parameters), len(THETA)))
        right, wrong = items.log_probabilities(THETA)
        self._log_likelihood[RIGHT, known], self._log_likelihood[WRONG, known] = right, wrong
        self._tally = np.zeros((3, len(parameters), 3), np.intp)
        self._tally[:FAULT, known, 0] = self._tally[FAULT, known, 1] = 1
        self._tally[:, self.is_new, 2] = 1

        if rules.criterion == "information":
            self._curves = np.zeros((len(_INFORMATION_THETA), len(parameters)), np.float32)
            self._curves[:, known] = items.information(_INFORMATION_THETA).T
        else:
            probability = np.exp(self._log_likelihood[RIGHT].T).clip(1e-5, 1 - 1e-5)
            self._curves = np.ascontiguousarray(probability, np.float32)
        if rules.criterion == "variance-per-second":
            self._seconds = _seconds_to_divide_by(parameters, known)
        opening_gains = self._gains(*self.start(1).posterior()[:2])[0]
        self._decks = Decks(np.where(known, opening_gains, _CLOSED), rules.max_exposure)

    def next_item(
        self,
        given: Sequence[int],
        correct: Sequence[bool | None],
        *,
        barred: Collection[str] = (),
        seconds: float = 0.0,
        rng: np.random.Generator,
    ) -> int | None:
        """The row to give next, or None to stop.

        `correct` is False for a timeout and None for a technical fault. `barred` names families
        met in earlier waves, and `seconds` is the time spent on items so far. `rng` must not
        repeat its draws from one trial to the next.
        """
        outcomes = [FAULT if c is None else c for _, c in zip(given, correct, strict=True)]
        sitting = self.start(1, barred)
        if outcomes:
            self.record(sitting, np.array([given], np.intp), np.array([outcomes], np.intp))
        sitting.seconds[0] = seconds
        row = int(self.choose(sitting, rng)[0])
        return None if row == STOP else row

    def start(self, people: int, barred: Collection[str] = ()) -> Sittings:
        met = np.zeros((people, len(self._family_number)), bool)
        if barred:
            met[:, [self._family_number[f] for f in barred if f in self._family_number]] = True
        log_prior = _LOG_PRIOR[None].repeat(people, axis=0)
        tally = np.zeros((people, 3), np.intp)
        return Sittings(log_prior, met, tally, np.full(people, UNDEALT), np.zeros(people))

    def record(self, sittings: Sittings, given: Ints, outcomes: Ints) -> None:
        """Add trials, a row a person and a column a trial."""
        sittings.log_posterior += self._log_likelihood[outcomes, given].sum(axis=1)
        sittings.tally += self._tally[outcomes, given].sum(axis=1)
        people = np.arange(len(sittings))
        sittings.met[people[:, None], self._family[given]] = True
        first = given[people, self.is_new[given].argmin(axis=1)]
        dealt_now = (sittings.deck == UNDEALT) & ~self.is_new[first]
        sittings.deck = np.where(dealt_now, self._decks.home[first], sittings.deck)

    def choose(self, sittings: Sittings, rng: np.random.Generator) -> Ints:
        """Each sitting's next row, or `STOP`."""
        weights, mean, sd = sittings.posterior()
        closed = sittings.met.take(self._family, axis=1)
        gains = self._gains(weights, mean)
        if self.rules.exposure_control:
            gains *= self._decks.factors(sittings.deck, rng)
        np.putmask(gains, closed | self.is_new, _CLOSED)
        least = np.maximum(gains.max(axis=1, keepdims=True), 0) * _TIE
        rows = _draw(gains >= least, rng)
        rows[self._finished(sittings, sd)] = STOP
        if self.rules.new_items:
            new_rows = _draw(self.is_new & ~closed, rng)
            turn = self._new_items_turn(sittings, rows == STOP, rng) & (new_rows != STOP)
            rows[turn] = new_rows[turn]
        return rows

    def _gains(self, weights: Floats, mean: Floats) -> Gains:
        gains: Gains
        if self.rules.criterion == "information":
            place = np.interp(mean, _INFORMATION_THETA[:-1], np.arange(len(self._curves) - 1))
            below = place.astype(np.intp)
            share = (place - below).astype(np.float32)[:, None]
            gains = self._curves[below] * (1 - share) + self._curves[below + 1] * share
            return gains
        # An answer X lowers the variance by Cov(θ, X)² / Var(X) on average, so that no posterior
        # need be formed for any candidate.
        right = weights.astype(np.float32) @ self._curves
        gains = (weights * (THETA - mean[:, None])).astype(np.float32) @ self._curves
        gains *= gains
        right *= 1 - right
        gains /= right
        if self.rules.criterion == "variance-per-second":
            gains /= self._seconds
        return gains

    def _finished(self, sittings: Sittings, sd: Floats) -> Bools:
        rules = self.rules
        scored, faults, _ = sittings.tally.T
        finished: Bools = scored + np.maximum(faults - rules.spare_items, 0) >= rules.max_items
        if rules.target_se:
            finished |= (scored >= rules.min_items) & (sd <= rules.target_se)
        if rules.max_seconds:
            finished |= (scored >= rules.min_items) & (sittings.seconds >= rules.max_seconds)
        return finished

    def _new_items_turn(self, sittings: Sittings, ending: Bools, rng: np.random.Generator) -> Bools:
        """New items take random places in the part of the test that everybody reaches.

        Later places would calibrate them only on the people who are slow to be measured.
        """
        rules = self.rules
        certain = rules.max_items if rules.fixed_length else min(rules.min_items, rules.max_items)
        scored, _, new = sittings.tally.T
        new_left = rules.new_items - new
        scored_left = np.where(ending, 0, np.maximum(certain - scored, 0))
        turn: Bools = rng.random(len(new)) * (new_left + scored_left) < new_left
        turn &= new_left > 0
        return turn


def _seconds_to_divide_by(parameters: pd.DataFrame, known: Bools) -> Gains:
    seconds = expected_seconds(parameters)[0]
    if np.isnan(seconds[known]).any():
        raise InputError(f"Selection per second {NO_TIMES}")
    return np.where(known, seconds, 1.0).astype(np.float32)


def _draw(marked: Bools, rng: np.random.Generator) -> Ints:
    """One marked column of each row, at random, or `STOP` where none is marked."""
    people, width = marked.shape
    places = marked.ravel().nonzero()[0]
    edges = places.searchsorted(np.arange(0, marked.size + 1, width))
    counts = edges[1:] - edges[:-1]
    drawn = edges[:-1] + (rng.random(people) * counts).astype(np.intp)
    if not len(places):
        return np.full(people, STOP)
    return np.where(counts, places.take(drawn, mode="clip") % width, STOP)
