"""Performance on each form of a test block, after Table 3 of Zorowitz et al. (2023)."""

from typing import NamedTuple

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
from ninthcell.assessments.domain.report.sample import values
from ninthcell.assessments.domain.spec import Adaptive, Forms
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.reports.figures import Figure, figure, label
from ninthcell.scoring.reports.page import Section

# The paper's reliabilities cut θ here.
_THETA_LIMIT = 3.0
_THETA_BIN = 0.25
_MOST_LINES = 7
_ABOUT_MODEL = (
    " Reliability is that of the sum score under the item parameters, for θ ~ N(0, 1) within ±3. "
    "χ² compares the scores with the distribution that the parameters predict; a small p can also "
    "mean an abler or less able sample."
)


class Model(NamedTuple):
    """What the parameters predict of one form."""

    reliability: float
    distribution: Floats


def block_section(block: BlockItems, scores: pd.DataFrame, waves: int) -> Section:
    models = _models(block)
    rows, comparisons = [], []
    for wave, in_wave in scores.groupby("wave"):
        forms = _by_form(block, in_wave)
        rows += [{"Wave": wave, **_row(name, own, models.get(name))} for name, own in forms.items()]
        if len(forms) > 1:
            rows.append({"Wave": wave, **_row("All", in_wave, None)})
            comparisons += [{"Wave": wave, **row} for row in _comparisons(list(forms.values()))]
    text = "Time is that on the test trials, where a timeout counts as the limit."
    text += _ABOUT_MODEL * bool(models)
    if scores["theta"].notna().any():
        text += " The reliability of θ is var(θ) / (var(θ) + mean SE²) in this sample."
    title = f"Block {block.name}" + " (provisional)" * bool(scores["provisional"].any())
    tables = [table(part, waves) for part in (rows, comparisons) if part]
    return Section(title, text, tables, _figures(block, scores, waves))


def _models(block: BlockItems) -> dict[str, Model]:
    design, labels = block.spec.design, pd.Index(block.parameters["label"])
    models = {}
    for name, form in design.forms.items() if isinstance(design, Forms) else ():
        rows = labels.get_indexer(pd.Index(map(str, form)))
        if (rows >= 0).all():
            items = block.items.take(rows)
            reliability = items.reliability(_THETA_LIMIT)
            models[name] = Model(reliability, statistics.score_distribution(items))
    return models


def _by_form(block: BlockItems, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    design = block.spec.design
    if not isinstance(design, Forms):
        return {"Adaptive" if isinstance(design, Adaptive) else "All": scores}
    groups = {str(name): rows for name, rows in scores.groupby("form")}
    # PostgreSQL does not keep the order of a study file's forms.
    return {name: groups[name] for name in sorted(groups, key=lambda name: (len(name), name))}


def _row(name: str, scores: pd.DataFrame, model: Model | None) -> dict[str, object]:
    sums, theta = values(scores["n_correct"]), values(scores["theta"])
    fit = None
    if model:
        whole = scores["n_correct"][scores["n_items"] == len(model.distribution) - 1]
        fit = statistics.score_fit(whole.to_numpy(int), model.distribution)
    return {
        "Form": name,
        "N": f"{len(scores):,}",
        "Time in s (SD)": mean_and_sd(values(scores["seconds"]), 1),
        "Score (SD)": mean_and_sd(sums),
        "IQR": unbroken("{:g} to {:g}".format(*np.quantile(sums, [0.25, 0.75]))),
        "χ² (df)": unbroken(f"{number(fit.chi_square, 1)} ({fit.df})") if fit else NONE,
        "p": p_value(fit.p) if fit else NONE,
        "Reliability": number(model.reliability, 3) if model else NONE,
        "θ (SD)": mean_and_sd(theta),
        "Reliability of θ": number(
            statistics.empirical_reliability(theta, values(scores["se"])), 3
        ),
    }


def _comparisons(forms: list[pd.DataFrame]) -> list[dict[str, object]]:
    measures = {"Score": "n_correct", "θ": "theta", "Time": "seconds"}
    return [
        {
            "Forms compared by ANOVA": measure,
            "F": number(result.f, 3),
            "df": unbroken(f"{result.between}, {result.within}"),
            "p": p_value(result.p),
            "η²": number(result.eta_squared, 3),
        }
        for measure, column in measures.items()
        if (result := statistics.anova([values(form[column]) for form in forms]))
    ]


def _figures(block: BlockItems, scores: pd.DataFrame, waves: int) -> list[Figure]:
    by_wave = {f"Wave {wave}": rows for wave, rows in scores.groupby("wave")}
    by_form = _by_form(block, scores)
    groups = by_form if 1 < len(by_form) <= _MOST_LINES and waves == 1 else by_wave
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
