"""The data that a model is fitted to: who and what is kept, and what is known about them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration import covariates
from ninthcell.scoring.calibration.covariates import Features, Predictors
from ninthcell.scoring.calibration.patterns import Patterns
from ninthcell.scoring.calibration.population import Population
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Bools, Floats, Ints
from ninthcell.scoring.parameters import ERRORS, PARAMETERS
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.screening import screen
from ninthcell.scoring.tables import Source
from ninthcell.scoring.trials import Trials

FEWEST_PEOPLE, FEWEST_ITEMS = 10, 3


@dataclass(frozen=True, eq=False)
class Sample:
    everything: Trials
    reasons: list[tuple[str, ...]]
    """Why each of `everything.people` is excluded."""
    kept: Bools
    """Who is not excluded and has a response."""
    trials: Trials
    """Their scored trials, with only their names and their items'."""
    patterns: Patterns
    population: Population
    anchors: Floats
    """4 × items; NaN for an item to estimate."""
    families: tuple[str, ...] | None
    features: Features | None
    covariates: Predictors
    group: Ints
    group_names: tuple[str, ...]
    """Empty unless groups were given."""

    @property
    def item_ids(self) -> tuple[str, ...]:
        return self.trials.item_ids

    @property
    def anchored(self) -> Bools:
        anchored: Bools = ~np.isnan(self.anchors[0])
        return anchored


def prepare(
    everything: Trials,
    exclusions: ExclusionRules | None,
    parameters: pd.DataFrame | None = None,
    item_features: Source | None = None,
    person_covariates: Source | None = None,
    rt_covariates: bool = False,
    groups: Source | None = None,
    named_families: Mapping[str, str] | None = None,
) -> Sample:
    """`parameters` holds the anchors. `named_families` are those that the responses name."""
    reasons: list[tuple[str, ...]] = [()] * len(everything.people)
    if exclusions is not None:
        reasons = screen(everything, exclusions)
    excluded = np.fromiter(map(bool, reasons), bool, len(reasons))
    kept = ~excluded & (everything.count(everything.scored) > 0)
    trials = _restrict(everything, kept)
    _refuse_too_little(trials, int(excluded.sum()))

    anchors = _anchors(parameters, trials.item_ids)
    families = _families(parameters, named_families or {}, trials.item_ids)
    features = None
    if item_features is not None:
        features = covariates.read_features(item_features, trials, rt=rt_covariates)
        families = tuple(features.template_names[n] for n in features.template)
    predictors = covariates.read_covariates(person_covariates, trials, rt=rt_covariates)
    group = np.zeros(len(trials.people), np.intp)
    group_names: tuple[str, ...] = ()
    if groups is not None:
        group, group_names = covariates.read_groups(groups, trials.people)

    # Without anchors the first group sets the scale.
    first = 0 if parameters is not None else -1
    levels = first + np.arange(max(len(group_names), 1))
    if predictors.names:
        stratum = np.arange(len(group))
        population = Population(levels[group], predictors.values, int(levels[-1]) + 1)
    else:
        stratum = group
        population = Population(levels, np.empty((len(levels), 0)), int(levels[-1]) + 1)
    patterns = Patterns.of(trials.person, trials.item, trials.right, len(trials.item_ids), stratum)
    if not patterns.counts.all(axis=1).any():
        raise InputError(
            "No item has both right and wrong answers, so there is nothing to calibrate. "
            "Check the key."
        )
    return Sample(
        everything,
        reasons,
        kept,
        trials,
        patterns,
        population,
        anchors,
        families,
        features,
        predictors,
        group,
        group_names,
    )


def _restrict(trials: Trials, kept: Bools) -> Trials:
    if not kept.all() or trials.fault.any():
        trials = trials.select(trials.scored & kept[trials.person])
        people = tuple(trials.people[n] for n in np.flatnonzero(kept).tolist())
        trials = replace(trials, people=people, person=(np.cumsum(kept) - 1)[trials.person])
    ids = trials.item_ids
    used = np.flatnonzero(np.bincount(trials.item, minlength=len(ids))).tolist()
    if all(item_id.isdecimal() for item_id in ids):
        used.sort(key=lambda n: (len(ids[n]), ids[n]))
    if used == list(range(len(ids))):
        return trials
    position = np.zeros(len(ids), np.intp)
    position[used] = np.arange(len(used))
    return replace(trials, item_ids=tuple(ids[n] for n in used), item=position[trials.item])


def _refuse_too_little(trials: Trials, n_excluded: int) -> None:
    informative = int((np.bincount(trials.person) > 1).sum())
    if informative < FEWEST_PEOPLE or len(trials.item_ids) < FEWEST_ITEMS:
        excluded = f" The exclusion rules left out {n_excluded:,} people." if n_excluded else ""
        raise InputError(
            f"Too little data to calibrate: {informative:,} people with two or more responses, and "
            f"{len(trials.item_ids):,} items. The least is {FEWEST_PEOPLE} such people and "
            f"{FEWEST_ITEMS} items; useful estimates need 50 or more responses to each.{excluded}"
        )


def _anchors(parameters: pd.DataFrame | None, item_ids: tuple[str, ...]) -> Floats:
    if parameters is None:
        return np.full((4, len(item_ids)), np.nan)
    known = parameters.set_index("item_id").reindex(item_ids)
    anchors = known[list(PARAMETERS)].to_numpy(float).T.copy()
    # No slope is how ML marks an item that it could not estimate.
    anchors[:, (known.filter(ERRORS) > 0).any(axis=1).to_numpy() | (anchors[0] == 0)] = np.nan
    if np.count_nonzero(~np.isnan(anchors[0])) < 2:
        raise InputError(
            "Anchoring needs responses to at least two calibrated items. The anchors are "
            f"{listing(parameters['item_id'], 4)}; the responses are to {listing(item_ids, 4)}. "
            "Provisional items do not count."
        )
    return anchors


def _families(
    parameters: pd.DataFrame | None, named: Mapping[str, str], item_ids: tuple[str, ...]
) -> tuple[str, ...] | None:
    if parameters is not None and "family" in parameters:
        named = {**named, **dict(zip(parameters["item_id"], parameters["family"], strict=True))}
    return tuple(named.get(item_id, item_id) for item_id in item_ids) if named else None
