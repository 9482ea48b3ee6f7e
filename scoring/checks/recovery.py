"""Parameter recovery: how well a planned design would estimate items like these."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration import calibrate
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Floats, Ints, Items
from ninthcell.scoring.parameters import PARAMETERS, read_parameters, to_items
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.tables import Source
from ninthcell.scoring.trials import Trials

MOST_RESPONSES = 5_000_000


def recover(
    parameters: Source,
    *,
    people: int,
    length: int | None = None,
    sets: Sequence[Sequence[str]] | None = None,
    explained: float = 0.0,
    replications: int = 10,
    seed: int = 1,
    progress: Progress = silent,
    **options: Any,
) -> pd.DataFrame:
    """Simulate a study from `parameters`, calibrate it with `options`, and compare with the truth.

    Each person gets one random item from each of `sets`; or `length` random items, no two of one
    family; or by default one item of every family. Provisional items are drawn afresh each time.
    `explained` is the share of θ's variance that a person covariate in the model would explain.
    There is a row for each estimated parameter: `r` with the truth, `bias`, `rmse`, the `coverage`
    of 95% intervals, the share `without_interval`, and the share of fits `converged`.
    """
    table = read_parameters(parameters)
    items = to_items(table)
    pools = _pools(table, sets)
    length = len(pools) if length is None else length
    if not 2 <= length <= len(pools):
        raise InputError(f"The length must be from 2 to {len(pools):,}, one item for each family.")
    if not (1 <= replications <= 1000 and 0 < people * length <= MOST_RESPONSES):
        raise InputError(
            f"Recovery takes 1 to 1,000 replications of at most {MOST_RESPONSES:,} responses."
        )
    if not 0 <= explained <= 0.9:
        raise InputError("The share of variance explained must be from 0 to 0.9.")
    rng, results = np.random.default_rng(seed), []
    for done in range(replications):

        def report(_stage: str, _done: int, _total: int, done: int = done) -> None:
            progress("Replications", done, replications)

        alpha, beta = rng.normal(items.alpha, items.alpha_sd), rng.normal(items.beta, items.beta_sd)
        true = Items.of(alpha, beta, items.gamma, items.psi, ids=items.ids)
        theta = rng.standard_normal(people)
        trials = simulate_trials(true, theta, _draw_items(pools, people, length, rng), rng)
        if explained:
            covariate = np.sqrt(explained) * theta + rng.normal(0, np.sqrt(1 - explained), people)
            options["person_covariates"] = pd.DataFrame({"id": trials.people, "x": covariate})
        fit = calibrate(trials, seed=int(rng.integers(2**31)), progress=report, **options)
        found = fit.items.set_index("item_id").reindex(items.ids)
        pairs = {kind: (getattr(true, kind), found.filter(regex=f"^{kind}")) for kind in PARAMETERS}
        pairs["theta"] = (theta, fit.score_people(report)[["theta", "se", "lower", "upper"]])
        results += [
            {"parameter": kind, **_accuracy(truth, frame.to_numpy()), "converged": fit.converged}
            for kind, (truth, frame) in pairs.items()
            if frame.iloc[:, 1].notna().any()
        ]
    return pd.DataFrame(results).groupby("parameter", sort=False).mean().reset_index()


def simulate_trials(items: Items, theta: Floats, shown: Ints, rng: np.random.Generator) -> Trials:
    """Responses of people with these θ to the items in their row of `shown`."""
    person, item = np.repeat(np.arange(len(theta)), shown.shape[1]), shown.ravel()
    right = rng.random(len(item)) < items.curves_at(item, theta[person])[0]
    never, people = np.zeros(len(item), bool), tuple(str(n + 1) for n in range(len(theta)))
    rt = np.full(len(item), np.nan)
    return Trials(people, items.ids, person, item, right, never, never, never, rt)


def _pools(table: pd.DataFrame, sets: Sequence[Sequence[str]] | None) -> list[Ints]:
    if sets is None:
        family = table["family" if "family" in table else "item_id"]
        return [np.asarray(rows) for rows in table.groupby(family, sort=False).indices.values()]
    named = [str(item_id) for ids in sets for item_id in ids]
    known = pd.Index(table["item_id"])
    if unknown := [item_id for item_id in named if item_id not in known]:
        raise InputError(f"The sets name items that have no parameters: {listing(unknown)}.")
    if len(set(named)) < len(named) or not all(len(ids) for ids in sets):
        raise InputError("Every set needs an item, and no item may be in two sets.")
    return [known.get_indexer(pd.Index([str(item_id) for item_id in ids])) for ids in sets]


def _draw_items(pools: list[Ints], people: int, length: int, rng: np.random.Generator) -> Ints:
    sizes = np.array([len(pool) for pool in pools])
    chosen = np.array([rng.choice(len(pools), length, replace=False) for _ in range(people)])
    places = (np.cumsum(sizes) - sizes)[chosen] + rng.integers(sizes[chosen])
    return np.asarray(np.concatenate(pools)[places])


def _accuracy(truth: Floats, described: Floats) -> dict[str, float]:
    answered = ~np.isnan(described[:, 0])
    truth, (estimate, _, lower, upper) = truth[answered], described[answered].T
    has_interval, error = ~np.isnan(lower), estimate - truth
    varies = np.ptp(truth) > 1e-9 and np.ptp(estimate) > 1e-9
    return {
        "r": np.corrcoef(truth, estimate)[0, 1] if varies else np.nan,
        "bias": error.mean(),
        "rmse": np.sqrt(np.mean(error**2)),
        "coverage": np.mean(((lower <= truth) & (truth <= upper))[has_interval]),
        "without_interval": 1 - has_interval.mean(),
    }
