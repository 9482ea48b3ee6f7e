"""From responses and parameters to a table with a row for each person."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ninthcell.scoring import eap, flags
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Bools, Items
from ninthcell.scoring.jspsych import clone_name
from ninthcell.scoring.keys import Key
from ninthcell.scoring.layout import normalise
from ninthcell.scoring.parameters import read_parameters, to_items
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.responses import Responses, load_responses
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.screening import screen
from ninthcell.scoring.tables import Source, listing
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


def with_item_ids(responses: Responses, parameters: pd.DataFrame) -> Trials:
    """The trials, with their items named as the parameters name them."""
    trials, ids = responses.trials, parameters["item_id"].tolist()
    if responses.may_name_templates:
        _refuse_templates(responses, parameters)
    known = set(ids)
    if known.issuperset(trials.item_ids):
        return trials
    aliases = _aliases(parameters)
    renamed = [
        name if name in known else aliases.get(_loosely(name), name) for name in trials.item_ids
    ]
    scored = np.unique(trials.item[trials.scored])
    if unknown := [renamed[n] for n in scored if renamed[n] not in known]:
        raise InputError(
            f"{responses.source} has unknown items, which the parameters lack: "
            f"{listing(unknown)}. The parameters are for {listing(ids, 4)}."
        )
    if (twice := pd.Index(renamed).duplicated()).any():
        raise InputError(
            f"{responses.source} spells item {renamed[twice.argmax()]} in two ways. Use one."
        )
    return replace(trials, item_ids=tuple(renamed))


def _aliases(parameters: pd.DataFrame) -> dict[str, str]:
    """Other names that can mean only one item: another case, R's `X12`, a clone's `22/pd/3`."""
    ids = parameters["item_id"].tolist()
    pairs = [(name, item_id) for item_id in ids for name in (item_id, f"X{item_id}")]
    if {"family", "distractor", "shape_set"} <= set(parameters.columns):
        parts = (parameters[column] for column in ("family", "distractor", "shape_set"))
        pairs += zip(map(clone_name, *parts), ids, strict=True)
    meanings: dict[str, set[str]] = {}
    for name, item_id in pairs:
        meanings.setdefault(_loosely(name), set()).add(item_id)
    return {name: found.pop() for name, found in meanings.items() if len(found) == 1}


def _loosely(name: str) -> str:
    """Without case and spacing, and without the `.0` of an id that was once stored as a float."""
    return normalise(re.sub(r"^(\d+)[.,]0+$", r"\1", name))


def _refuse_templates(responses: Responses, parameters: pd.DataFrame) -> None:
    """MaRs-IB template 22 and clone 22 are different puzzles, and `item` could be either."""
    if "family" not in parameters:
        return
    names = set(responses.trials.item_ids)
    members = parameters[parameters["family"].isin(names)]
    if set(members["family"]) == names and (members["family"] != members["item_id"]).any():
        raise InputError(
            f"{responses.source}: every value of item is a template in the parameters, and each "
            "clone of a template has parameters of its own. Give the clone in a column item_id."
        )


def _provisional(trials: Trials, items: Items | None) -> Bools:
    """Who was scored on any item whose parameters are predictions."""
    if items is None or not items.provisional or not trials.scored.any():
        return np.zeros(len(trials.people), dtype=bool)
    used, rows = eap.match_items(trials, items)
    predicted = (used.alpha_sd > 0) | (used.beta_sd > 0)
    return trials.count(predicted[rows][trials.item] & trials.scored) > 0
