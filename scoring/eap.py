"""Expected a posteriori θ under a standard normal prior (Bock & Mislevy, 1982)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Bools, Floats, Ints, Items
from ninthcell.scoring.patterns import Matrix, Patterns, Runs
from ninthcell.scoring.posterior import summarise
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.trials import Trials

_INTERVAL = np.array([[0.025], [0.975]])
# The running integral is not accurate further out than this, which is 3.9 posterior SDs.
_RAREST_DRAW = 5e-5
_LEAST_DENSITY = 0.25
"""Of trials among people × items, from which a matrix is the faster layout."""


@dataclass(frozen=True, eq=False)
class Abilities:
    """The posterior's mean, SD and central 95% interval. NaN without a scored response."""

    theta: Floats
    se: Floats
    lower: Floats
    upper: Floats


def estimate(trials: Trials, items: Items, *, progress: Progress = silent) -> Abilities:
    """One entry for each of `trials.people`. Items are matched by id."""
    patterns, used = _patterns(trials, items)
    shared = patterns.distinct() if isinstance(patterns, Matrix) else None
    if shared is None:
        return _abilities(patterns, used, progress)
    distinct, same_as = shared
    found = _abilities(distinct, used, progress)
    return Abilities(*(column[same_as] for column in vars(found).values()))


def trajectory(trials: Trials, items: Items, person: int = 0) -> Abilities:
    """One entry for each trial of the person at this position: the estimate once it had ended.

    A technical fault repeats the entry before it.
    """
    runs, used = _runs(trials, items)
    lengths = np.cumsum(trials.scored[trials.person == person], dtype=np.intp)
    starts = np.full(len(lengths), runs.starts[person])
    return _abilities(Runs(runs.codes, starts, lengths), used, silent)


def plausible_values(trials: Trials, items: Items, count: int = 5, *, seed: int = 0) -> Floats:
    """Independent draws from each person's posterior: a row a person, a column a draw."""
    levels = np.random.default_rng(seed).random((len(trials.people), count))
    levels = np.clip(levels, _RAREST_DRAW, 1 - _RAREST_DRAW)
    return summarise(*_patterns(trials, items), levels.T).quantiles.T


def percentile(theta: ArrayLike) -> Floats:
    """The percentage of the calibration population, N(0, 1), that lies below θ."""
    scaled = np.asarray(theta, float) / -math.sqrt(2)
    tails = np.fromiter(map(math.erfc, scaled.ravel().tolist()), float, scaled.size)
    return 50 * tails.reshape(scaled.shape)


def match_items(trials: Trials, items: Items) -> tuple[Items, Ints]:
    """The items that have a scored response, and where each of `trials.item_ids` is among them."""
    scored = trials.item[trials.scored] if trials.fault.any() else trials.item
    answered = np.zeros(len(trials.item_ids), dtype=bool)
    answered[scored] = True
    return _items_named(trials, answered, items), np.cumsum(answered, dtype=np.intp) - 1


def _items_named(trials: Trials, wanted: Bools, items: Items) -> Items:
    ids = [trials.item_ids[position] for position in np.flatnonzero(wanted).tolist()]
    row_of = {item_id: row for row, item_id in enumerate(items.ids)}
    if unknown := [item_id for item_id in ids if item_id not in row_of]:
        raise InputError(f"Unknown items, which have no parameters: {listing(unknown)}.")
    return items.take([row_of[item_id] for item_id in ids])


def _patterns(trials: Trials, items: Items) -> tuple[Patterns, Items]:
    shape = len(trials.people), len(trials.item_ids)
    if len(trials.item) > _LEAST_DENSITY * shape[0] * shape[1]:
        scored = trials.select(trials.scored) if trials.fault.any() else trials
        if matrix := Matrix.of(scored.person, scored.item, scored.right, shape):
            matrix, answered = matrix.without_empty_columns()
            return matrix, _items_named(trials, answered, items)
    return _runs(trials, items)


def _runs(trials: Trials, items: Items) -> tuple[Runs, Items]:
    used, rows = match_items(trials, items)
    person, codes = trials.person, (2 * rows).astype(np.int32).take(trials.item, mode="clip")
    codes += trials.right
    if trials.fault.any():
        person, codes = person[trials.scored], codes[trials.scored]
    return Runs.of(person, codes, len(trials.people)), used


def _abilities(patterns: Patterns, items: Items, progress: Progress) -> Abilities:
    levels = np.broadcast_to(_INTERVAL, (2, len(patterns.lengths)))
    mean, sd, interval = summarise(patterns, items, levels, progress)
    return Abilities(mean, sd, *interval)
