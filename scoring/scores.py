"""From responses and parameters to a table with a row for each person."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ninthcell.scoring import eap, flags
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Items
from ninthcell.scoring.item_names import with_item_ids
from ninthcell.scoring.keys import Key
from ninthcell.scoring.parameters import read_parameters, to_items
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.responses import load_responses
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.screening import screen
from ninthcell.scoring.tables import Source
from ninthcell.scoring.trials import Trials

PUBLISHED_RULES = ExclusionRules()


def score(
    responses: Source,
    items: Source | None = None,
    *,
    rules: ExclusionRules = PUBLISHED_RULES,
    key: Key | None = None,
    block: str | None = None,
    scaling: float = 1.0,
    plausible_values: int = 0,
    seed: int = 0,
    review: bool = False,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Score a file, DataFrame or jsPsych folder. Without `items` there are sum scores only.

    `key` marks a file of options chosen, `block` picks one test of several, and `scaling` is the
    D of catR's parameters. The columns are those of `score_trials`, then `wave` and `block` where
    the responses hold several.
    """
    parameters = None if items is None else read_parameters(items, scaling=scaling)
    read = load_responses(responses, key, block=block, scored_only=True, progress=progress)
    scores = score_trials(
        read.trials if parameters is None else with_item_ids(read, parameters),
        None if parameters is None else to_items(parameters),
        rules,
        plausible_values=plausible_values,
        seed=seed,
        review=review,
        focus_losses=read.focus_losses,
        progress=progress,
    )
    return scores.assign(**read.labels)


def score_trials(
    trials: Trials,
    items: Items | None,
    rules: ExclusionRules = PUBLISHED_RULES,
    *,
    unfinished: ArrayLike | None = None,
    failed_checks: ArrayLike | None = None,
    plausible_values: int = 0,
    seed: int = 0,
    review: bool = False,
    focus_losses: ArrayLike | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each person, excluded or not.

    The columns are `participant, n_items, n_correct, theta, se, lower, upper, excluded, reasons,
    percentile, provisional`, then `person_fit, flags` with `review`, then `pv1, pv2, …`.
    Reasons and flags are joined by semicolons.
    """
    if items is None and plausible_values:
        raise InputError("Plausible values need item parameters (--items).")
    if items is None:
        abilities = eap.Abilities(*np.full((4, len(trials.people)), np.nan))
    else:
        abilities = eap.estimate(trials, items, progress=progress)
    reasons = screen(trials, rules, unfinished=unfinished, failed_checks=failed_checks)
    columns = {
        "participant": pd.array(trials.people, dtype="str"),
        "n_items": trials.count(trials.scored),
        "n_correct": trials.count(trials.right),
        **vars(abilities),
        "excluded": np.fromiter(map(bool, reasons), np.int64, len(reasons)),
        "reasons": pd.array(list(map(";".join, reasons)), dtype="str"),
        "percentile": eap.percentile(abilities.theta),
        "provisional": _provisional(trials, items).astype(np.int64),
    }
    if review:
        reviewed = flags.review(trials, items, focus_losses=focus_losses, theta=abilities.theta)
        columns["person_fit"] = reviewed.person_fit
        columns["flags"] = pd.array(list(map(";".join, reviewed.flags)), dtype="str")
    if items is not None and plausible_values:
        draws = eap.plausible_values(trials, items, plausible_values, seed=seed)
        columns |= {f"pv{number}": draw for number, draw in enumerate(draws.T, start=1)}
    return pd.DataFrame(columns)


def _provisional(trials: Trials, items: Items | None) -> Bools:
    """Who was scored on any item whose parameters are predictions."""
    if items is None or not items.provisional or not trials.scored.any():
        return np.zeros(len(trials.people), dtype=bool)
    used, rows = eap.match_items(trials, items)
    predicted = (used.alpha_sd > 0) | (used.beta_sd > 0)
    return trials.count(predicted[rows][trials.item] & trials.scored) > 0
