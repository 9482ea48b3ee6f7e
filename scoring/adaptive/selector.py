"""Choosing the next item, for one live sitting or for thousands of simulated ones at once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ninthcell.scoring.adaptive.criteria import (
    INFORMATION_THETA,
    PRIOR,
    THETA,
    Candidates,
    Gains,
    Information,
    Posteriors,
    Variance,
)
from ninthcell.scoring.adaptive.exposure import UNDEALT, Decks
from ninthcell.scoring.adaptive.rules import AdaptiveRules
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.item_times import NO_TIMES, expected_seconds
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.planning import with_families
from ninthcell.scoring.settings import checked

WRONG, RIGHT, FAULT = range(3)
STOP = -1

_LOG_PRIOR = np.log(PRIOR)
_POWERS = np.stack([THETA, THETA**2], axis=1)
# Generated items share predicted parameters. Without ties, row order would decide among them.
_TIE = np.float32(1 - 1e-5)
_CLOSED = np.float32(-1)
_ALL = slice(None)
# A group's gains, one for each person and candidate, should stay in the processor's cache.
_GROUP_CELLS = 150_000
_FEWEST_IN_GROUP = 256
_ROUNDING = 1.001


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

    def posteriors(self) -> Posteriors:
        shifted = self.log_posterior - self.log_posterior.max(axis=1, keepdims=True)
        # The floor keeps weights clear of denormal numbers, which are a hundred times slower.
        weights = np.exp(np.maximum(shifted, -40.0))
        weights /= weights.sum(axis=1, keepdims=True)
        mean, square = (weights @ _POWERS).T
        return Posteriors(weights, mean, np.sqrt(np.abs(square - mean * mean)))


class Selector:
    """Selects from one bank under one set of rules. It never changes, so threads may share it.

    `parameters` has the columns of `read_parameters`, and optionally `seconds`.
    Rows whose `alpha` is NaN are the new items. Items are named by row position throughout.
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

        self._criterion: Information | Variance
        if rules.criterion == "information":
            information = np.zeros((len(parameters), len(INFORMATION_THETA)))
            information[known] = items.information(INFORMATION_THETA)
            self._criterion = Information(information)
        else:
            per_second = rules.criterion == "variance-per-second"
            cost = _seconds_to_divide_by(parameters, known) if per_second else None
            self._criterion = Variance(np.exp(self._log_likelihood[RIGHT]), cost)
        opening_gains = self._criterion.gains(self.start(1).posteriors(), _ALL)[0]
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
        posteriors, people = sittings.posteriors(), len(sittings)
        hands = self._decks.hands(sittings.deck, rng) if self.rules.exposure_control else None
        luck = rng.random(people)
        if people * len(self._family) <= _GROUP_CELLS:
            rows = _best(self._gains(posteriors, sittings.met, hands, _ALL), luck)
        else:
            rows = self._best_by_group(sittings, posteriors, hands, luck)
        rows[self._finished(sittings, posteriors.sd)] = STOP
        if self.rules.new_items:
            new = np.flatnonzero(self.is_new)
            drawn = _draw(~sittings.met.take(self._family[new], axis=1), rng.random(people))
            turn = self._new_items_turn(sittings, rows == STOP, rng) & (drawn != STOP)
            rows[turn] = new[drawn[turn]]
        return rows

    def _best_by_group(
        self, sittings: Sittings, posteriors: Posteriors, hands: Ints | None, luck: Floats
    ) -> Ints:
        """The same choices, made for people of like ability together."""
        rows, bank = np.empty(len(sittings), np.intp), np.arange(len(self._family))
        size = max(_GROUP_CELLS // len(bank), _FEWEST_IN_GROUP)
        for group in np.array_split(np.argsort(posteriors.mean), -(-len(rows) // size)):
            alike = Posteriors(*(part[group] for part in posteriors))
            situation = alike, sittings.met[group], None if hands is None else hands[group]
            items: Candidates = _ALL
            if size == _FEWEST_IN_GROUP:
                items = self._shortlist(*situation, given=int(sittings.tally[group].max()))
            best = _best(self._gains(*situation, items), luck[group])
            rows[group] = np.where(best == STOP, STOP, bank[items][best])
        return rows

    def _gains(
        self, posteriors: Posteriors, met: Bools, hands: Ints | None, items: Candidates
    ) -> Gains:
        gains = self._criterion.gains(posteriors, items)
        if hands is not None:
            gains *= self._decks.factors(hands, items)
        np.putmask(gains, met.take(self._family[items], axis=1) | self.is_new[items], _CLOSED)
        return gains

    def _shortlist(
        self, posteriors: Posteriors, met: Bools, hands: Ints | None, *, given: int
    ) -> Ints:
        """The items whose ceiling reaches what someone is sure of from the likeliest few."""
        ceilings = self._criterion.ceilings(posteriors)
        few = min(40 + 4 * given, len(ceilings.item))
        likeliest = np.argpartition(ceilings.item, -few)[-few:]
        assured = self._gains(posteriors, met, hands, likeliest).max(axis=1)
        least = min((assured / ceilings.person).min(), ceilings.item.max())
        return np.flatnonzero(ceilings.item * _ROUNDING >= least)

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


def _seconds_to_divide_by(parameters: pd.DataFrame, known: Bools) -> Floats:
    seconds = expected_seconds(parameters)[0]
    if np.isnan(seconds[known]).any():
        raise InputError(f"Selection per second {NO_TIMES}")
    return np.where(known, seconds, 1.0)


def _best(gains: Gains, luck: Floats) -> Ints:
    return _draw(gains >= np.maximum(gains.max(axis=1, keepdims=True), 0) * _TIE, luck)


def _draw(marked: Bools, luck: Floats) -> Ints:
    """One marked column of each row, by its `luck` from 0 to 1, or `STOP` where none is marked."""
    people, width = marked.shape
    places = marked.ravel().nonzero()[0]
    if not len(places):
        return np.full(people, STOP)
    edges = places.searchsorted(np.arange(0, marked.size + 1, width))
    counts = edges[1:] - edges[:-1]
    drawn = edges[:-1] + (luck * counts).astype(np.intp)
    return np.where(counts, places.take(drawn, mode="clip") % width, STOP)
