"""From responses and parameters to a table with a row for each person."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ninthcell.scoring import eap, flags
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Columns, Items
from ninthcell.scoring.item_names import with_item_ids
from ninthcell.scoring.keys import Key
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.parameters import parameter_columns, to_items
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.responses import load_responses
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.screening import screen
from ninthcell.scoring.settings import checked
from ninthcell.scoring.tables import Source
from ninthcell.scoring.trials import Trials

MOST_PLAUSIBLE_VALUES = 100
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
    extras = {"plausible_values": plausible_values, "seed": seed, "review": review}
    return _frame(score_columns(responses, items, key, block, scaling, progress, rules, **extras))


def score_columns(
    responses: Source,
    items: Source | None,
    key: Key | None,
    block: str | None,
    scaling: float,
    progress: Progress,
    rules: ExclusionRules,
    **options: Any,
) -> Columns:
    """`score` without pandas."""
    options["rules"] = checked(ExclusionRules, rules)
    parameters = None if items is None else parameter_columns(items, scaling=scaling)
    read = load_responses(responses, key, block=block, scored_only=True, progress=progress)
    trials, known, counts_for_theta = read.trials, None, None
    if parameters is not None:
        trials, known = with_item_ids(read, parameters), to_items(parameters)
        if lacking := read.without_parameters.difference(known.ids):
            counts_for_theta = np.array([i not in lacking for i in trials.item_ids])[trials.item]
    options |= {"focus_losses": read.focus_losses, "counts_for_theta": counts_for_theta}
    return {**_columns(trials, known, progress=progress, **options), **read.labels}


def score_trials(
    trials: Trials, items: Items | None, rules: ExclusionRules = PUBLISHED_RULES, **options: Any
) -> pd.DataFrame:
    """A row for each person, excluded or not. `options` are those of `_columns`.

    The columns are `participant, n_items, n_correct, theta, se, lower, upper, excluded, reasons,
    percentile, provisional`, then `person_fit, flags` with `review`, then `pv1, pv2, …`.
    Reasons and flags are joined by semicolons.
    """
    return _frame(_columns(trials, items, rules, **options))


def _columns(
    trials: Trials,
    items: Items | None,
    rules: ExclusionRules,
    *,
    unfinished: ArrayLike | None = None,
    failed_checks: ArrayLike | None = None,
    plausible_values: int = 0,
    seed: int = 0,
    review: bool = False,
    focus_losses: ArrayLike | None = None,
    counts_for_theta: Bools | None = None,
    progress: Progress = silent,
) -> Columns:
    """Trials that `counts_for_theta` leaves out still count towards sum scores and exclusions."""
    if items is None and plausible_values:
        raise InputError("Plausible values need item parameters (--items).")
    if not 0 <= plausible_values <= MOST_PLAUSIBLE_VALUES:
        raise InputError(f"Ask for 0 to {MOST_PLAUSIBLE_VALUES} plausible values.")
    modelled = trials if counts_for_theta is None else trials.select(counts_for_theta)
    if items is None:
        abilities = eap.Abilities(*np.full((4, len(trials.people)), np.nan))
    else:
        abilities = eap.estimate(modelled, items, progress=progress)
    reasons = screen(trials, rules, unfinished=unfinished, failed_checks=failed_checks)
    columns: Columns = {
        "participant": list(trials.people),
        "n_items": trials.count(trials.scored),
        "n_correct": trials.count(trials.right),
        **vars(abilities),
        "excluded": np.fromiter(map(bool, reasons), np.int64, len(reasons)),
        "reasons": list(map(";".join, reasons)),
        "percentile": eap.percentile(abilities.theta),
        "provisional": _provisional(modelled, items).astype(np.int64),
    }
    if review:
        reviewed = flags.review(modelled, items, focus_losses=focus_losses, theta=abilities.theta)
        columns["person_fit"] = reviewed.person_fit
        columns["flags"] = list(map(";".join, reviewed.flags))
    if items is not None and plausible_values:
        draws = eap.plausible_values(modelled, items, plausible_values, seed=seed)
        columns |= {f"pv{number}": draw for number, draw in enumerate(draws.T, start=1)}
    return columns


def _frame(columns: Columns) -> pd.DataFrame:
    texts = {name: pd.array(c, dtype="str") for name, c in columns.items() if isinstance(c, list)}
    return pd.DataFrame(columns | texts)


def _provisional(trials: Trials, items: Items | None) -> Bools:
    """Who was scored on any item whose parameters are predictions."""
    if items is None or not items.provisional or not trials.scored.any():
        return np.zeros(len(trials.people), dtype=bool)
    used, rows = eap.match_items(trials, items)
    predicted = (used.alpha_sd > 0) | (used.beta_sd > 0)
    return trials.count(predicted[rows][trials.item] & trials.scored) > 0
