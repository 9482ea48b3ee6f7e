"""The figures of a calibration's report."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration.likelihood import Curves, Point
from ninthcell.scoring.irt import Floats, Items
from ninthcell.scoring.parameters import PARAMETERS
from ninthcell.scoring.reports.figures import PALETTE, Figure, Trace, figure, label

SYMBOLS = dict(zip(PARAMETERS, "αβγψ", strict=True))

_TITLES = dict(
    zip(PARAMETERS, ("α, slope", "β, intercept", "γ, guessing", "ψ, lapse"), strict=True)
)
_THETA = np.linspace(-3.5, 3.5, 36)
_BANDS = 8
_NAMED_TICKS = 30
_PANELS = 12


def intervals(tables: Mapping[str, pd.DataFrame]) -> list[Figure]:
    """A figure for each estimated parameter, with the calibrations side by side."""
    ids = next(iter(tables.values()))["item_id"].tolist()
    charts = []
    for kind in PARAMETERS:
        traces = []
        for n, (name, table) in enumerate(tables.items()):
            rows = table.set_index("item_id").loc[ids]
            value, lower, upper = rows[[kind, f"{kind}_lower", f"{kind}_upper"]].to_numpy().T
            if np.ptp(value) > 0 or not np.isnan(lower).all():
                x = (np.arange(len(ids)) + 0.6 * ((n + 0.5) / len(tables) - 0.5)).astype(float)
                trace = _points(x, value, lower, upper, PALETTE[n % len(PALETTE)])
                traces.append(trace | {"name": label(name), "text": list(map(label, ids))})
        if traces:
            layout = {"xaxis": _item_axis(ids), "showlegend": len(tables) > 1}
            charts.append(figure(traces, "Item", _TITLES[kind], **layout))
    return charts


def item_curves(point: Point, ids: Sequence[str]) -> Figure:
    """A panel for each item, a page of panels at a time.

    The data are each response spread over θ by its person's posterior. If the model is right, their
    accuracy at each θ is the curve's.
    """
    counts = point.expected_counts
    cumulative = np.cumsum(counts.sum(axis=0)) - counts.sum(axis=0) / 2
    band = np.minimum((_BANDS * cumulative / counts.sum()).astype(int), _BANDS - 1)
    in_band = (band[:, None] == np.unique(band)).astype(float)
    shown = counts[::2] + counts[1::2]
    n = np.maximum(shown @ in_band, 1e-9)
    theta, accuracy = (shown * point.grid) @ in_band / n, counts[1::2] @ in_band / n
    accuracy[n < 2] = np.nan
    # Wilson's interval, which stays within 0 and 1.
    centre = (accuracy * n + 1.92) / (n + 3.84)
    half = 1.96 * np.sqrt(np.abs(accuracy * (1 - accuracy)) * n + 0.96) / (n + 3.84)
    curves = Curves(point.items, _THETA).cells[1::2]

    def panel(item: int) -> list[Trace]:
        if item >= len(ids):
            none = np.empty(0)
            return [{"x": [], "y": []}, _points(none, none, none, none, PALETTE[1])]
        low, high = centre[item] - half[item], centre[item] + half[item]
        return [
            {"x": _THETA.round(2), "y": curves[item].round(3)},
            _points(theta[item], accuracy[item], low, high, PALETTE[1]),
        ]

    per_page = min(_PANELS, len(ids))
    pages = [range(first, first + per_page) for first in range(0, len(ids), per_page)]
    drawn = [[trace for item in page for trace in panel(item)] for page in pages]
    titles = [[_title(slot, ids[i]) for slot, i in enumerate(p) if i < len(ids)] for p in pages]
    line = {"mode": "lines", "line": {"color": PALETTE[0]}, "hoverinfo": "x+y"}
    traces = [
        (trace if n % 2 else trace | line)
        | {"xaxis": _axis("x", n // 2), "yaxis": _axis("y", n // 2)}
        for n, trace in enumerate(drawn[0])
    ]
    buttons = [
        {
            "label": label(f"{ids[page[0]]} to {ids[min(page[-1], len(ids) - 1)]}"),
            "method": "update",
            "args": [
                {key: [trace.get(key) for trace in page_traces] for key in ("x", "y", "error_y")},
                {"annotations": page_titles},
            ],
        }
        for page, page_traces, page_titles in zip(pages, drawn, titles, strict=True)
    ]
    rows = -(-per_page // 4)
    axes = {}
    for slot in range(per_page):
        style = {"gridcolor": "#e8ebf0", "zeroline": False}
        x_title = {"title": {"text": "θ" if slot >= per_page - 4 else ""}}
        y_title = {"title": {"text": "" if slot % 4 else "P(correct)"}}
        axes[_axis("xaxis", slot)] = style | x_title | {"range": [-3.5, 3.5]}
        axes[_axis("yaxis", slot)] = style | y_title | {"range": [-0.03, 1.03], "dtick": 0.5}
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.05, "yanchor": "bottom"}
    return figure(
        traces,
        "",
        "",
        grid={"rows": rows, "columns": 4, "pattern": "independent", "ygap": 0.35},
        height=90 + 190 * rows,
        margin={"l": 50, "r": 12, "t": 64 if len(pages) > 1 else 28, "b": 44},
        showlegend=False,
        annotations=titles[0],
        updatemenus=[menu] if len(pages) > 1 else [],
        **axes,
    )


def clone_difficulty(items: pd.DataFrame, name: str, kinds: Sequence[str] | None) -> Figure:
    order = items.groupby("family")["beta"].mean().sort_values().index
    traces = [
        {
            "x": order.get_indexer(pd.Index(group["family"])),
            "y": group["beta"].round(3).to_numpy(),
            "text": [
                label(f"{i}, template {f}") for i, f in group[["item_id", "family"]].to_numpy()
            ],
            "name": label(f"{name} {kind}"),
            "mode": "markers",
            "hoverinfo": "text+y",
        }
        for kind, group in items.groupby(np.array(kinds or [""] * len(items)))
    ]
    axis = _item_axis(order.tolist(), most=80)
    return figure(
        traces, "Template", _TITLES["beta"], xaxis=axis, showlegend=bool(kinds), height=380
    )


def information(items: Items, share: Floats) -> Figure:
    """`share` is the proportion of people who answered each item."""
    theta = np.linspace(-3.5, 3.5, 141)
    trace = {"x": theta, "y": (share @ items.information(theta)).round(3), "mode": "lines"}
    return figure([trace], "θ", "Information", yaxis={"rangemode": "tozero"})


def abilities(theta: Floats) -> Figure:
    counts, edges = np.histogram(theta, 24)
    trace = {"x": ((edges[1:] + edges[:-1]) / 2).round(2), "y": counts, "type": "bar"}
    return figure([trace], "Estimated θ", "People", bargap=0.05)


def scores(table: pd.DataFrame) -> Figure:
    score, observed, expected, lower, upper = table.to_numpy(float).T
    bars = {
        "x": score,
        "y": observed,
        "type": "bar",
        "name": "Observed",
        "marker": {"color": PALETTE[5]},
    }
    predicted = _points(score, expected, lower, upper, PALETTE[1]) | {"name": "Predicted"}
    return figure([bars, predicted], "Sum score", "People")


def item_fit(table: pd.DataFrame, ids: Sequence[str]) -> Figure:
    gap, lower, upper = table[["fit_gap", "lower", "upper"]].to_numpy().T
    trace = _points(np.arange(len(ids), dtype=float), gap, lower, upper, PALETTE[0])
    return figure(
        [trace | {"text": list(map(label, ids))}],
        "Item",
        "Log-likelihood gap",
        xaxis=_item_axis(ids),
        yaxis={"zeroline": True},
    )


def _points(x: Floats, y: Floats, lower: Floats, upper: Floats, colour: str) -> Trace:
    crowded = len(x) > 2 * _NAMED_TICKS
    return {
        "x": x.round(3),
        "y": y.round(3),
        "mode": "markers",
        "marker": {"color": colour, "size": 3 if crowded else 6},
        "hoverinfo": "text+y",
        "error_y": {
            "array": np.nan_to_num(upper - y).round(3),
            "arrayminus": np.nan_to_num(y - lower).round(3),
            "color": colour,
            "width": 0,
            "thickness": 0.4 if crowded else 1.2,
        },
    }


def _item_axis(ids: Sequence[str], most: int = _NAMED_TICKS) -> dict[str, object]:
    step = 1 if len(ids) <= most else -(-len(ids) // 10)
    ticks = {"tickvals": list(range(0, len(ids), step)), "ticktext": list(map(label, ids[::step]))}
    return ticks | {"tickangle": -60 if max(map(len, ids)) > 3 else "auto"}


def _axis(prefix: str, slot: int) -> str:
    return f"{prefix}{slot + 1}" if slot else prefix


def _title(slot: int, item_id: str) -> dict[str, object]:
    place = {"xref": f"{_axis('x', slot)} domain", "yref": f"{_axis('y', slot)} domain"}
    return {
        "text": label(item_id),
        "x": 0.5,
        "y": 1,
        "yanchor": "bottom",
        "showarrow": False,
    } | place
