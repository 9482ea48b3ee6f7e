"""The report on simulated designs, one or several side by side."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ninthcell.scoring.reports.figures import Figure, figure, label
from ninthcell.scoring.reports.page import Section

if TYPE_CHECKING:
    from ninthcell.scoring.adaptive.result import Simulation

_ROWS = (
    ("r2", "r² of estimate with true θ", ".3f"),
    ("rmse", "Root mean square error", ".3f"),
    ("mean_se", "Mean reported SE", ".3f"),
    ("mean_items", "Mean items", ".1f"),
    ("fewest_items", "Fewest items", ","),
    ("most_items", "Most items", ","),
    ("mean_accuracy", "Answers right", ".0%"),
    ("mean_seconds", "Seconds on items", ",.0f"),
    ("mean_minutes", "Minutes in all", ".1f"),
    ("max_exposure", "People who see the most used item", ".0%"),
    ("overlap", "Items that two people share", ".0%"),
    ("items_used", "Items used", ","),
    ("participants", "People simulated", ","),
    ("study_size", "People paid", ","),
    ("cost", "Cost", ",.2f"),
)


def comparison_table(simulations: Sequence["Simulation"]) -> pd.DataFrame:
    """As text: a row for each measure, and a column for each design."""
    rows = [
        [title, *("–" if (v := s.summary[key]) is None else format(v, style) for s in simulations)]
        for key, title, style in _ROWS
    ]
    return pd.DataFrame(rows, columns=["Measure", *_names(simulations)])


def comparison_warnings(simulations: Sequence["Simulation"]) -> list[str]:
    return list(dict.fromkeys(warning for s in simulations for warning in s.warnings))


def comparison_sections(simulations: Sequence["Simulation"]) -> list[Section]:
    designs = dict(zip(_names(simulations), simulations, strict=True))
    measures = {"rmse": "Root mean square error", "se": "Mean reported SE", "items": "Mean items"}
    if all(s.summary["mean_seconds"] is not None for s in simulations):
        measures["seconds"] = "Seconds on items"
    return [
        Section(
            "Designs" if len(designs) > 1 else "Design",
            "Simulated people with θ ~ N(0, 1) answer as the item parameters predict. Minutes and "
            "cost include fixation and instructions, and no bonus.",
            [comparison_table(simulations)],
        ),
        Section(
            "Across abilities",
            "Estimates are drawn towards the mean, so at either end the error exceeds the SE.",
            figures=[_across_abilities(designs, *measure) for measure in measures.items()],
        ),
        Section(
            "Exposure",
            "The more people see an item, the more harm is done if its answer gets out.",
            figures=[_exposure(designs)],
        ),
    ]


def _names(simulations: Sequence["Simulation"]) -> list[str]:
    """Designs with the same name are numbered."""
    uses = Counter(s.name for s in simulations)
    return [f"{s.name} ({n})" if uses[s.name] > 1 else s.name for n, s in enumerate(simulations, 1)]


def _across_abilities(designs: dict[str, "Simulation"], column: str, title: str) -> Figure:
    traces = [
        {"x": s.by_ability["true_theta"], "y": s.by_ability[column], "name": label(name)}
        for name, s in designs.items()
    ]
    return figure(traces, "True ability (θ)", title, yaxis={"rangemode": "tozero"})


def _exposure(designs: dict[str, "Simulation"]) -> Figure:
    traces = []
    for name, simulation in designs.items():
        used = simulation.exposure.query("exposure > 0").sort_values("exposure", ascending=False)
        traces.append(
            {
                "x": np.arange(len(used)) + 1,
                "y": used["exposure"],
                "text": [label(item) for item in used["item_id"]],
                "name": label(name),
                "mode": "lines",
            }
        )
    shares = {"tickformat": ".0%", "range": [0, 1.03]}
    return figure(traces, "Items, most used first", "People who see it", yaxis=shares)
