"""The sections of a calibration's report, and of a comparison's."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration import functioning
from ninthcell.scoring.calibration.result import Calibration
from ninthcell.scoring.parameters import PARAMETERS, to_items
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.reports import calibration_figures as figures
from ninthcell.scoring.reports.page import Section

_MISFIT = 0.05
_SHOWN_PEOPLE = 20
_FACTS = {
    "n_people": "People",
    "n_excluded": "Excluded",
    "n_items": "Items",
    "n_anchors": "Anchors",
    "n_responses": "Responses",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
_DIAGNOSTICS = {
    "chains": "Chains",
    "draws": "Draws in each",
    "r_hat": "Largest R-hat",
    "ess_bulk": "Least bulk ESS",
    "ess_tail": "Least tail ESS",
    "divergences": "Divergences",
}
_DIFFERENCES = (
    "Shifts are in α and β; the gap is the mean difference in P(correct). An item is flagged if "
    f"Holm's p is below {functioning.LEVEL} and its gap is at least {functioning.LEAST_GAP}. "
    f"A test needs {functioning.FEWEST_RESPONSES} responses."
)


def sections(calibration: Calibration, progress: Progress) -> list[Section]:
    fit, items = calibration.fit, calibration.items
    persons = calibration.score_people(progress)
    verdict = "The fit converged." if calibration.converged else "The fit has NOT converged."
    facts = [_facts(fit, names) for names in (_FACTS, _DIAGNOSTICS) if names.keys() & fit.keys()]
    return [
        Section("Summary", f"{verdict} {fit['description']}", facts),
        Section(
            "Item parameters",
            "P(correct) = γ + (1 − γ − ψ) · logistic(α·θ − β). Intervals are 95%.",
            [_item_table(items)],
            figures.intervals({"": items}),
        ),
        Section(
            "Item curves",
            "Lines are the model. Points are the accuracy seen in bands of θ, with 95% intervals.",
            figures=[
                figures.item_curves(calibration.posterior.mean(), calibration.sample.item_ids)
            ],
        ),
        *_clones(calibration),
        *_effects(fit),
        _information(calibration, persons),
        *_fit(calibration, persons, progress),
        *_differences(fit),
    ]


def response_time_section(model: pd.DataFrame) -> Section:
    """`model` is what `response_time_model` gives."""
    text = "log RT ~ accuracy × rest score × difficulty, with an intercept for each person."
    return Section("Response times", text, [model])


def comparison_sections(table: pd.DataFrame, items: Mapping[str, pd.DataFrame]) -> list[Section]:
    """`table` is what `compare` gives, and `items` each calibration's items."""
    parts = {
        "Models": ("Lower AIC and BIC are better.", "^(?!.*_(response|person))"),
        "Leaving out one response at a time": ("Higher ELPD is better.", "^name$|_response"),
        "Leaving out one person at a time": ("Higher ELPD is better.", "^name$|_person"),
    }
    shown = [
        Section(title, text, [part.dropna(thresh=2).rename(columns=_short_heading)])
        for title, (text, columns) in parts.items()
        if len((part := table.filter(regex=columns)).columns) > 1
    ]
    return [*shown, Section("Item parameters", "With 95% intervals.", (), figures.intervals(items))]


def _short_heading(column: str) -> str:
    return column.replace("_response", "").replace("_person", "").replace("_", " ")


def _facts(fit: dict[str, Any], names: dict[str, str]) -> pd.DataFrame:
    def text(key: str) -> str:
        decimals = 3 if key == "r_hat" else 2 if key in ("log_likelihood", "aic", "bic") else 0
        return f"{fit[key]:,.{decimals}f}"

    return pd.DataFrame([{name: text(key) for key, name in names.items() if key in fit}])


def _item_table(items: pd.DataFrame) -> pd.DataFrame:
    table = items.filter(["item_id", "family", "n", "accuracy"]).rename(columns={"item_id": "item"})
    for kind in PARAMETERS:
        if items[kind].any():
            table[figures.SYMBOLS[kind]] = [
                f"{value:.2f}" if np.isnan(low) else f"{value:.2f} [{low:.2f}, {high:.2f}]"
                for value, low, high in items[[kind, f"{kind}_lower", f"{kind}_upper"]].to_numpy()
            ]
    anchor = np.where(items["anchored"], "anchor;", "")
    return table.assign(note=(anchor + items["note"]).str.strip(";").str.replace(";", "; "))


def _clones(calibration: Calibration) -> Iterator[Section]:
    families, features = calibration.sample.families, calibration.sample.features
    if families and len(set(families)) < len(families):
        name, kinds = (features and features.clone_kinds) or ("", None)
        by = f" by {name}" if name else ""
        chart = figures.clone_difficulty(calibration.items, name, kinds)
        text = "Each point is a clone. Templates are in order of their mean β."
        yield Section(f"Clone difficulty{by}", text, figures=[chart])


def _effects(fit: dict[str, Any]) -> Iterator[Section]:
    if fit["effects"]:
        text = "Effects on α, γ and ψ are on the scale of their links. Intervals are 95%."
        if fit["reference_group"] and not fit["n_anchors"]:
            text += f" The group {fit['reference_group']} sets the scale, with mean 0 and SD 1."
        yield Section("Effects", text, [pd.DataFrame(fit["effects"])])
    if fit["variance_explained"]:
        text = "Shares of the variance over items, or over people for θ."
        yield Section("Variance explained", text, [pd.DataFrame(fit["variance_explained"])])


def _information(calibration: Calibration, persons: pd.DataFrame) -> Section:
    theta, se = persons[["theta", "se"]].dropna().to_numpy().T
    reliability = theta.var() / (theta.var() + np.mean(se**2))
    share = calibration.items["n"].to_numpy() / calibration.fit["n_people"]
    return Section(
        "Test information",
        f"For the {share.sum():.1f} items that a person answered on average. "
        f"The empirical reliability of θ is {reliability:.3f}.",
        figures=[figures.information(to_items(calibration.items), share), figures.abilities(theta)],
    )


def _fit(calibration: Calibration, persons: pd.DataFrame, progress: Progress) -> Iterator[Section]:
    checks = calibration.checks(progress)
    summary = checks.summary
    overall = pd.DataFrame(
        {
            "check": ["Score distribution χ²", "Local dependence (SGDDM)"],
            "observed": [summary["score_chi_square"], summary["sgddm"]],
            "predicted": [None, summary["sgddm_predicted"]],
            "ppp": [summary["score_ppp"], summary["sgddm_ppp"]],
        }
    ).astype({"observed": float, "predicted": float, "ppp": float})
    yield Section(
        "Fit",
        f"From {summary['replications']:,} simulated data sets. A ppp below {_MISFIT} is misfit. "
        "An item misfits if the interval of its gap, simulated less observed log-likelihood, lies "
        "above 0. "
        "The score distribution says nothing of an adaptive test, whose items follow its answers.",
        [overall],
        [
            figures.scores(checks.scores),
            figures.item_fit(checks.items, calibration.sample.item_ids),
        ],
    )
    fitted = persons[calibration.sample.kept].assign(ppp=checks.persons["fit_ppp"].to_numpy())
    misfits = fitted[fitted["ppp"] < _MISFIT]
    worst = misfits.nsmallest(_SHOWN_PEOPLE, "ppp")
    yield Section(
        "Person fit",
        f"{len(misfits):,} of {len(fitted):,} people have a ppp below {_MISFIT}."
        + (" These are the least likely patterns." if len(worst) else ""),
        [worst[["participant", "n_items", "n_correct", "theta", "ppp"]]] if len(worst) else [],
    )


def _differences(fit: dict[str, Any]) -> Iterator[Section]:
    against = f"Each group against {fit['reference_group']}. "
    for title, text, rows in (
        ("Item drift", "This sample against each anchor. ", fit["drift"]),
        ("Differential item functioning", against, fit["dif"]),
    ):
        if rows:
            yield Section(title, text + _DIFFERENCES, [pd.DataFrame(rows).sort_values("p")])
