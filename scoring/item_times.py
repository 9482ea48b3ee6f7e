"""How many seconds an item is expected to take: as given, as observed, or as predicted."""

import numpy as np
import pandas as pd

from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Bools, Floats
from ninthcell.scoring.trials import Trials

PREDICTED_WARNING = (
    "Times are predicted from difficulty, by the line that fits MaRs-IB items under a 30 s limit. "
    "For observed times, give responses or a seconds column."
)
NO_TIMES = "needs an expected time for every item. Give responses with times, or a seconds column."

# Least squares of mean time on β over the 384 MaRs-IB clones, a timeout counting as 30 s.
_INTERCEPT, _SLOPE = 15.47, 1.415
_FITTED_BETAS = (-4.0, 4.0)
_FOUR_OPTIONS = 0.25
# An item's mean is drawn towards the overall one by this many imaginary responses.
_PRIOR_RESPONSES = 3


def expected_seconds(parameters: pd.DataFrame) -> tuple[Floats, Bools]:
    """Each item's seconds, NaN if unknown, and which of them are predictions.

    Gaps in the `seconds` column are predicted only for items like those that the line was fitted
    to, which have four options.
    """
    given = _given_seconds(parameters)
    predicted = np.isnan(given) & np.asarray(parameters.get("gamma") == _FOUR_OPTIONS)
    line = _INTERCEPT + _SLOPE * parameters["beta"].to_numpy(float).clip(*_FITTED_BETAS)
    return np.where(predicted, line, given), predicted


def with_observed_seconds(parameters: pd.DataFrame, trials: Trials) -> pd.DataFrame:
    """Sets `seconds` to each item's mean time. A timeout counts as the longest time seen.

    An item without responses keeps the `seconds` that it has, or else gets the mean of the rest.
    """
    row = pd.Index(parameters["item_id"]).get_indexer(pd.Index(trials.item_ids))[trials.item]
    timed = (row >= 0) & trials.answered & (trials.rt > 0)
    if not timed.any():
        raise InputError("The responses have no times (rt or rt_ms) for any of these items.")
    used = timed | ((row >= 0) & trials.timed_out & trials.scored)
    seconds = np.where(timed, trials.rt, trials.rt[timed].max())[used]
    totals = np.bincount(row[used], seconds, len(parameters)) + _PRIOR_RESPONSES * seconds.mean()
    counts = np.bincount(row[used], minlength=len(parameters))
    given = _given_seconds(parameters)
    kept = (counts == 0) & ~np.isnan(given)
    return parameters.assign(seconds=np.where(kept, given, totals / (counts + _PRIOR_RESPONSES)))


def _given_seconds(parameters: pd.DataFrame) -> Floats:
    cells = parameters.reindex(columns=["seconds"])["seconds"]
    given: Floats = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    blank = (cells.isna() | (cells == "")).to_numpy()
    if (bad := ~blank & ~((given > 0) & (given <= 86_400))).any():
        ids = listing(parameters["item_id"][bad])
        raise InputError(f"seconds must be a number above 0 and up to 86,400. See items {ids}.")
    return given
