"""The predictors that Zorowitz et al. (2023) derive from response times."""

import numpy as np

from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Floats, Ints
from ninthcell.scoring.trials import Trials

Columns = dict[str, Floats]


def person_times(trials: Trials) -> Columns:
    """The intercept and slope of each person's log RT on standardised item difficulty.

    Difficulty is 1 − an item's accuracy. Timeouts count in neither, as in the published covariates.
    """
    timed = with_times(trials)
    person, n_people = timed.person, len(timed.people)
    counts = np.bincount(person, minlength=n_people)
    if (counts < 2).any():
        few = [timed.people[n] for n in np.flatnonzero(counts < 2)]
        raise InputError(f"RT covariates need two timed answers from everyone: {listing(few)}.")
    difficulty = 1 - means(timed.correct, timed.item, len(timed.item_ids))[timed.item]
    difficulty = (difficulty - difficulty.mean()) / (difficulty.std() or 1.0)
    log_rt = np.log(timed.rt)
    centre = means(difficulty, person, n_people)
    centred = difficulty - centre[person]
    variance = means(centred**2, person, n_people)
    slope = means(centred * log_rt, person, n_people) / np.where(variance > 1e-12, variance, np.inf)
    return {"mean_rt": means(log_rt, person, n_people) - slope * centre, "delta_rt": slope}


def item_time(trials: Trials, features: Columns) -> Floats:
    """Each item's mean log RT, less what its other features predict."""
    timed = with_times(trials)
    n_items = len(timed.item_ids)
    known = np.bincount(timed.item, minlength=n_items) > 0
    mean = means(np.log(timed.rt), timed.item, n_items)
    design = np.column_stack([np.ones(n_items), *features.values()])
    fitted = design @ np.linalg.lstsq(design[known], mean[known])[0]
    return np.where(known, mean - fitted, 0.0)


def with_times(trials: Trials) -> Trials:
    timed = trials.answered & (trials.rt > 0)
    if not timed.any():
        raise InputError("The responses have no times. They belong in a column rt or rt_ms.")
    return trials.select(timed)


def means(values: np.ndarray, by: Ints, size: int) -> Floats:
    """0 where there is nothing to average."""
    return np.bincount(by, values, size) / np.maximum(np.bincount(by, minlength=size), 1)
