"""Performance on each form of a test block, after Table 3 of Zorowitz et al. (2023)."""

import numpy as np
import pandas as pd

from ninthcell.assessments.domain.exports.items import BlockItems
from ninthcell.assessments.domain.report import statistics
from ninthcell.assessments.domain.report.cells import (
    NONE,
    mean_and_sd,
    number,
    p_value,
    table,
    unbroken,
)
from ninthcell.assessments.domain.report.predictions import (
    MOST_PEOPLE_IN_FIT,
    Prediction,
    predictions,
)
from ninthcell.assessments.domain.report.sample import values
from ninthcell.assessments.domain.spec import Adaptive, Forms
from ninthcell.scoring.reports.figures import Figure, figure, label
from ninthcell.scoring.reports.page import Section

_THETA_BIN = 0.25
_MOST_FORMS_DRAWN = 7
_ABOUT_MODEL = (
    " Reliability is that of the sum score under the item parameters, for θ ~ N(0, 1) within ±3. "
    "χ² compares the distribution of scores with the one that the model predicts for these people "
    f"(the first {MOST_PEOPLE_IN_FIT:,} of a form at most). A ppp under 0.05 suggests misfit."
)


def block_section(block: BlockItems, scores: pd.DataFrame, waves: int) -> Section:
    by_wave = dict(list(scores.groupby("wave")))
    split = {wave: _by_form(block, in_wave) for wave, in_wave in by_wave.items()}
    predicted = predictions(
        block, {(wave, name): own for wave, forms in split.items() for name, own in forms.items()}
    )
    rows, comparisons = [], []
    for wave, forms in split.items():
        for name, own in forms.items():
            rows.append({"Wave": wave, **_row(name, own, predicted.get((wave, name)))})
        if len(forms) > 1:
            rows.append({"Wave": wave, **_row("All", by_wave[wave], None)})
            comparisons += _comparisons(list(forms.values()), wave)
    text = "Time is that on the test trials, where a timeout counts as the limit."
    text += _ABOUT_MODEL * bool(predicted)
    if scores["theta"].notna().any():
        text += " The reliability of θ is var(θ) / (var(θ) + mean SE²) in this sample."
    title = f"Block {block.name}" + " (provisional)" * bool(scores["provisional"].any())
    tables = [table(part, waves) for part in (rows, comparisons) if part]
    groups = {f"Wave {wave!s}": in_wave for wave, in_wave in by_wave.items()}
    if waves == 1 and 1 < len(split[1]) <= _MOST_FORMS_DRAWN:
        groups = split[1]
    return Section(title, text, tables, _figures(scores, groups))


def _by_form(block: BlockItems, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    design = block.spec.design
    if not isinstance(design, Forms):
        return {"Adaptive" if isinstance(design, Adaptive) else "All": scores}
    groups = {str(name): rows for name, rows in scores.groupby("form")}
    # PostgreSQL does not keep the order of a study file's forms.
    return {name: groups[name] for name in sorted(groups, key=lambda name: (len(name), name))}


def _row(name: str, scores: pd.DataFrame, model: Prediction | None) -> dict[str, object]:
    sums, theta = values(scores["n_correct"]), values(scores["theta"])
    fit = model.fit if model else None
    return {
        "Form": name,
        "N": f"{len(scores):,}",
        "Time in s (SD)": mean_and_sd(values(scores["seconds"]), 1),
        "Score (SD)": mean_and_sd(sums),
        "IQR": unbroken("{:g} to {:g}".format(*np.quantile(sums, [0.25, 0.75]))),
        "χ² (ppp)": unbroken(f"{number(fit.chi_square, 1)} ({number(fit.ppp)})") if fit else NONE,
        "Reliability": number(model.reliability, 3) if model else NONE,
        "θ (SD)": mean_and_sd(theta),
        "Reliability of θ": number(
            statistics.empirical_reliability(theta, values(scores["se"])), 3
        ),
    }


def _comparisons(forms: list[pd.DataFrame], wave: object) -> list[dict[str, object]]:
    measures = {"Score": "n_correct", "θ": "theta", "Time": "seconds"}
    return [
        {
            "Forms compared by ANOVA": measure,
            "Wave": wave,
            "F": number(result.f, 3),
            "df": unbroken(f"{result.between}, {result.within}"),
            "p": p_value(result.p),
            "η²": number(result.eta_squared, 3),
        }
        for measure, column in measures.items()
        if (result := statistics.anova([values(form[column]) for form in forms]))
    ]


def _figures(scores: pd.DataFrame, groups: dict[str, pd.DataFrame]) -> list[Figure]:
    figures = []
    for column, title, width in (("n_correct", "Score", 1), ("theta", "Ability (θ)", _THETA_BIN)):
        if len(everyone := np.round(values(scores[column]) / width).astype(int)):
            bins = np.arange(everyone.min(), everyone.max() + 2)
            traces = [
                {"type": "bar", "name": label(name), "x": bins[:-1] * width}
                | {"y": np.histogram(np.round(values(rows[column]) / width), bins)[0]}
                for name, rows in groups.items()
            ]
            figures.append(figure(traces, title, "People"))
    return figures
