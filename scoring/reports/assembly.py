"""The report on assembled forms."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ninthcell.scoring.irt import Floats, Items
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.reports.figures import Figure, Trace, figure, label
from ninthcell.scoring.reports.page import Section

if TYPE_CHECKING:
    from ninthcell.scoring.assembly.result import Assembly

_THETA = np.linspace(-4, 4, 81)
_DASHES = ("solid", "dash", "dot", "dashdot")
_MOST_UNUSED_POINTS = 2000


def assembly_sections(assembly: "Assembly") -> list[Section]:
    forms = {f"Form {form}": to_items(rows) for form, rows in assembly.items.groupby("form")}
    return [_overview(assembly), _curves(assembly, forms), _items(assembly, forms)]


def _overview(assembly: "Assembly") -> Section:
    statistics = assembly.statistics
    table = {
        "Form": statistics["form"],
        "Information": statistics["information"],
        "Reliability": statistics["reliability"],
        "Expected accuracy": statistics["accuracy"],
        "Expected seconds": statistics["seconds"].map("{:.0f}".format, na_action="ignore"),
    }
    return Section(
        "Forms",
        f"Total information is {assembly.objective:.3f}, and no forms under these constraints "
        f"exceed {assembly.bound:.3f}: a gap of {assembly.gap:.3%}. Reliability is that of the sum "
        "score. It and accuracy are for θ ~ N(0, 1). Seconds leave out instructions and fixation.",
        [pd.DataFrame(table), pd.DataFrame({"Constraints met": assembly.constraints})],
    )


def _curves(assembly: "Assembly", forms: dict[str, Items]) -> Section:
    abilities = assembly.specification.abilities
    at_abilities = pd.DataFrame(
        [[name, *items.information(abilities).sum(axis=0)] for name, items in forms.items()],
        columns=["Information at", *(f"θ = {theta:g}" for theta in abilities)],
    )
    information = {name: items.information(_THETA).sum(axis=0) for name, items in forms.items()}
    scores = {name: items.expected_score(_THETA) for name, items in forms.items()}
    return Section(
        "Information and expected score",
        "Parallel forms have the same curves. Only information at the tabled θ was constrained.",
        [at_abilities],
        [_lines(information, "Test information"), _lines(scores, "Expected number correct")],
    )


def _lines(curves: dict[str, Floats], title: str) -> Figure:
    # Parallel curves lie on each other, and would hide one another if all were solid.
    traces = [
        {"x": _THETA.round(2), "y": y, "name": name, "line": {"dash": _DASHES[n % len(_DASHES)]}}
        for n, (name, y) in enumerate(curves.items())
    ]
    return figure(traces, "Ability (θ)", title, yaxis={"rangemode": "tozero"})


def _items(assembly: "Assembly", forms: dict[str, Items]) -> Section:
    unused = assembly.bank[~assembly.bank["item_id"].isin(assembly.items["item_id"])]
    unused = unused.iloc[:: len(unused) // _MOST_UNUSED_POINTS + 1]
    traces = [_points(name, items) for name, items in forms.items()]
    grey = {"marker": {"color": "#c3c9d4", "size": 5}, "zorder": -1}
    traces.append(_points("Not used", to_items(unused)) | grey)
    titles = {
        "form": "Form",
        "position": "Position",
        "item_id": "Item",
        "family": "Template",
        "alpha": "α",
        "beta": "β",
        "accuracy": "Expected accuracy",
    }
    return Section(
        "Items",
        "Each form runs from its easiest item to its hardest.",
        [assembly.items[list(titles)].rename(columns=titles)],
        [figure(traces, "Intercept (β)", "Discrimination (α)")],
    )


def _points(name: str, items: Items) -> Trace:
    names = [label(item) for item in items.ids]
    return {"x": items.beta, "y": items.alpha, "text": names, "name": name, "mode": "markers"}
