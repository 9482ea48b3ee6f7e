"""`compare`: calibrations of the same responses, side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration.result import Calibration
from ninthcell.scoring.calibration.storage import Fitted
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Floats, Ints
from ninthcell.scoring.progress import Progress, silent

Source = Calibration | str | Path
Sources = Mapping[str, Source] | Sequence[Source]

UNITS = ("response", "person")
_HIGH_K = 0.7


def compare(calibrations: Sources, *, progress: Progress = silent) -> pd.DataFrame:
    """A row for each calibration or saved folder, in the order given.

    ML fits have `aic` and `bic`. MCMC fits have PSIS-LOO, leaving out a response and a person at a
    time: `elpd_response`, with `_se`, `_diff` from the best fit that converged, `_diff_se`, and the
    largest Pareto k and how many are too high. `attrs["warnings"]` says what cannot be trusted.
    """
    return compare_fitted(load(calibrations), progress)


def load(calibrations: Sources) -> dict[str, Fitted]:
    if isinstance(calibrations, Source) or not calibrations:
        raise InputError("Give a list of calibrations, or of their folders, to compare.")
    if isinstance(calibrations, Mapping):
        return {name: Fitted.of(source) for name, source in calibrations.items()}
    fits: dict[str, Fitted] = {}
    for number, source in enumerate(calibrations, start=1):
        fitted = Fitted.of(source)
        name = (
            "{model} {method}".format(**fitted.fit) if isinstance(source, Calibration) else source
        )
        fits[f"{name} ({number})" if str(name) in fits else str(name)] = fitted
    return fits


def compare_fitted(fits: Mapping[str, Fitted], progress: Progress) -> pd.DataFrame:
    orders = _common_order(fits)
    rows = {name: _description(name, fitted.fit) for name, fitted in fits.items()}
    pointwise: dict[str, dict[str, Floats]] = {unit: {} for unit in UNITS}
    for name, fitted in fits.items():
        if fitted.fit["method"] != "mcmc":
            continue
        from ninthcell.scoring.checks.loo import leave_one_out  # ArviZ is slow to import.

        results = leave_one_out(fitted.posterior, f"Cross-validating {name}", progress)
        # Fewer draws can show only a lower k to be safe (Vehtari et al., 2024).
        high = min(1 - 1 / np.log10(len(fitted.posterior)), _HIGH_K)
        for unit, result, order in zip(UNITS, results, orders[name], strict=True):
            pointwise[unit][name], pareto_k = result.elpd[order], result.pareto_k[order]
            rows[name] |= _total(f"elpd_{unit}", pointwise[unit][name])
            rows[name] |= {
                f"max_k_{unit}": pareto_k.max(),
                f"high_k_{unit}": (pareto_k > high).sum(),
            }
    for unit, elpds in pointwise.items():
        trusted = {name: elpd for name, elpd in elpds.items() if rows[name]["converged"]}
        for name, elpd in trusted.items():
            rows[name] |= _total(f"elpd_{unit}_diff", elpd - max(trusted.values(), key=np.sum))
    table = pd.DataFrame(list(rows.values()))
    table = table[sorted(table.columns, key=lambda c: ("_response" in c) + 2 * ("_person" in c))]
    table = table.astype(dict.fromkeys(table.filter(regex="^(n_|high_k)").columns, "Int64"))
    table.attrs["warnings"] = _warnings(list(rows.values()))
    return table


def _description(name: str, fit: dict[str, Any]) -> dict[str, Any]:
    shown = (
        "converged",
        "model",
        "method",
        "priors",
        "log_likelihood",
        "n_parameters",
        "aic",
        "bic",
    )
    return {"name": name} | {key: fit[key] for key in shown if key in fit}


def _total(name: str, pointwise: Floats) -> dict[str, float]:
    return {name: pointwise.sum(), f"{name}_se": np.sqrt(len(pointwise) * pointwise.var(ddof=1))}


def _common_order(fits: Mapping[str, Fitted]) -> dict[str, tuple[Ints, Ints]]:
    """For each fit, its entries and patterns in one order of responses and people.

    Fits to different responses are refused: their likelihoods say nothing about the models.
    """
    orders, first = {}, None
    for name, fitted in fits.items():
        patterns = fitted.posterior.likelihood.patterns
        person_rank, people = pd.factorize(pd.Index(fitted.people), sort=True)
        item_rank, items = pd.factorize(pd.Index(fitted.items["item_id"]), sort=True)
        person, entry = patterns.responses
        cells = patterns.cells[entry]
        codes = (person_rank[person] * len(items) + item_rank[cells >> 1]) * 2 + cells % 2
        order = np.argsort(codes)
        first = first or (name, people, items, codes[order])
        if not all(map(np.array_equal, first[1:], (people, items, codes[order]))):
            raise InputError(
                f"{first[0]} and {name} were fitted to different responses "
                f"({len(first[3]):,} from {len(first[1]):,} people, and {len(codes):,} from "
                f"{len(people):,}), so they cannot be compared. Use one file and one key."
            )
        orders[name] = (entry[order], patterns.of_person[np.argsort(person_rank)])
    return orders


def _warnings(rows: list[dict[str, Any]]) -> list[str]:
    warnings = [
        f"{row['name']} has not converged. Its figures cannot be trusted, and it is not ranked."
        for row in rows
        if not row["converged"]
    ]
    warnings += [
        f"{row['name']}: leaving out a {unit} at a time, {row[f'high_k_{unit}']:,} Pareto k are "
        "too high, so that ELPD may be too optimistic."
        for row in rows
        for unit in UNITS
        if row.get(f"high_k_{unit}")
    ]
    warnings += [
        f"{row['name']} has no criterion: AIC and BIC need ml, and LOO needs mcmc. Its "
        "log-likelihood does not allow for the number of parameters."
        for row in rows
        if row["method"] in ("map", "laplace")
    ]
    return warnings
