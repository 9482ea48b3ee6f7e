"""Expected a posteriori θ under a standard normal prior (Bock & Mislevy, 1982)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ninthcell.scoring.distinct import factorize
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Floats, Ints, Items
from ninthcell.scoring.posterior import Patterns, summarise
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.trials import Trials

_INTERVAL = np.array([[0.025], [0.975]])
# The running integral is not accurate further out than this, which is 3.9 posterior SDs.
_RAREST_DRAW = 5e-5
# On a fixed form many people share a pattern. As a number in base 3, one of 39 items fits 63 bits.
_MOST_ITEMS_IN_KEY = 39
_FEWEST_TO_SHARE = 2_000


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
    if len(used) > _MOST_ITEMS_IN_KEY or len(patterns.lengths) < _FEWEST_TO_SHARE:
        return _abilities(patterns, used, progress)
    examples, same_as = _distinct(patterns, len(used))
    distinct = Patterns(patterns.codes, patterns.starts[examples], patterns.lengths[examples])
    found = _abilities(distinct, used, progress)
    return Abilities(*(column[same_as] for column in vars(found).values()))


def trajectory(trials: Trials, items: Items, person: int = 0) -> Abilities:
    """One entry for each trial of the person at this position: the estimate once it had ended.

    A technical fault repeats the entry before it.
    """
    patterns, used = _patterns(trials, items)
    lengths = np.cumsum(trials.scored[trials.person == person], dtype=np.intp)
    starts = np.full(len(lengths), patterns.starts[person])
    return _abilities(Patterns(patterns.codes, starts, lengths), used, silent)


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
    ids = [trials.item_ids[position] for position in np.flatnonzero(answered)]
    row_of = {item_id: row for row, item_id in enumerate(items.ids)}
    if unknown := [item_id for item_id in ids if item_id not in row_of]:
        raise InputError(f"Unknown items, which have no parameters: {listing(unknown)}.")
    return items.take([row_of[item_id] for item_id in ids]), np.cumsum(answered, dtype=np.intp) - 1


def _patterns(trials: Trials, items: Items) -> tuple[Patterns, Items]:
    used, rows = match_items(trials, items)
    person, codes = trials.person, (2 * rows).astype(np.int32).take(trials.item, mode="clip")
    codes += trials.right
    if trials.fault.any():
        person, codes = person[trials.scored], codes[trials.scored]
    if (person[1:] < person[:-1]).any():
        order = np.argsort(person, kind="stable")
        person, codes = person[order], codes[order]
    ends = np.flatnonzero(np.append(person[1:] != person[:-1], True)[: len(person)])
    lengths = np.zeros(len(trials.people), dtype=np.intp)
    lengths[person[ends]] = np.diff(ends, prepend=-1)
    return Patterns(codes, lengths.cumsum() - lengths, lengths), used


def _distinct(patterns: Patterns, items: int) -> tuple[Ints, Ints]:
    """One person for each distinct pattern, and which of them each person is like."""
    digits = np.outer(3 ** np.arange(items), [1, 2]).ravel()
    answering = patterns.lengths > 0
    keys = np.zeros(len(answering), dtype=np.int64)
    keys[answering] = np.add.reduceat(digits[patterns.codes], patterns.starts[answering])
    same_as, found = factorize(keys)
    examples = np.empty(len(found), dtype=np.intp)
    examples[same_as] = np.arange(len(keys))
    return examples, same_as


def _abilities(patterns: Patterns, items: Items, progress: Progress) -> Abilities:
    levels = np.broadcast_to(_INTERVAL, (2, len(patterns.lengths)))
    mean, sd, interval = summarise(patterns, items, levels, progress)
    return Abilities(mean, sd, *interval)
