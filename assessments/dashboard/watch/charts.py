"""The watching pages' figures, as JSON for `[data-figure]`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ninthcell.assessments.domain.monitoring.cells import RT_BINS, THETA_BIN, Cells
from ninthcell.assessments.domain.monitoring.distributions import histogram
from ninthcell.assessments.domain.monitoring.items import Band
from ninthcell.assessments.domain.monitoring.standing import EXCLUDED, GROUPS, USABLE
from ninthcell.assessments.domain.monitoring.trial_log import Trial
from ninthcell.scoring.reports.figures import PALETTE, Trace, figure, to_json

_BLUE, _ORANGE, _GREY = PALETTE[0], PALETTE[1], PALETTE[-1]
_COLOURS = {USABLE: _BLUE, EXCLUDED: _ORANGE}
# A swipe over a figure should scroll the page, and a zoom would be lost at the next update.
_FIXED = {"fixedrange": True}


def thetas(totals: Cells) -> str:
    bars = _by_verdict(totals, "theta", lambda b: (b + 0.5) * THETA_BIN, THETA_BIN)
    return _counts(bars, "θ", "People", {"autorangeoptions": {"include": [-3, 3]}})


def sum_scores(totals: Cells) -> str:
    return _counts(_by_verdict(totals, "score", float, 1), "Number correct", "People", {})


def response_times(totals: Cells, limit_ms: int) -> str:
    width = limit_ms / 1000 / RT_BINS
    bars = _by_verdict(totals, "rt", lambda b: (b + 0.5) * width, width)
    return _counts(bars, "Seconds", "Answers", {"range": [0, limit_ms / 1000]})


def item_times(cells: Cells, limit_ms: int) -> str:
    width = limit_ms / 1000 / RT_BINS
    bars = [_bars(histogram(cells, "rt"), lambda b: (b + 0.5) * width, width, USABLE)]
    return _counts(bars, "Seconds", "Answers", {"range": [0, limit_ms / 1000]})


def estimates_against_truth(pairs: Sequence[tuple[float, float]]) -> str:
    true, estimated = np.round(pairs, 2).T
    equal = {"x": [-3, 3], "y": [-3, 3], "mode": "lines", "hoverinfo": "skip"}
    people = {"x": true, "y": estimated, "mode": "markers", "hoverinfo": "x+y"}
    traces = [
        {**equal, "line": {"color": _GREY, "width": 1, "dash": "dot"}},
        {**people, "marker": {"color": _BLUE, "size": 6, "opacity": 0.6}},
    ]
    return _chart(traces, "True θ", "Estimated θ", showlegend=False)


def accuracy_by_ability(bands: Sequence[Band], with_expected: bool) -> str:
    ability, n, observed, expected = np.array(bands).T
    # Wilson's interval, which stays inside 0–1 in thin bands.
    z2 = 1.96**2
    centre = (observed * n + z2 / 2) / (n + z2)
    half = np.sqrt(z2 * (observed * (1 - observed) * n + z2 / 4)) / (n + z2)
    errors = {"array": centre + half - observed, "arrayminus": observed - centre + half}
    seen = {
        "name": "Observed, with 95% interval",
        "x": ability,
        "y": observed,
        "customdata": n,
        "mode": "markers",
        "marker": {"color": _BLUE, "size": 9},
        "error_y": {**errors, "symmetric": False, "width": 0, "color": _BLUE},
        "hovertemplate": "%{y:.0%} of %{customdata} people<extra></extra>",
    }
    model = {
        "name": "Expected",
        "x": ability,
        "y": expected,
        "mode": "lines+markers",
        "line": {"color": _ORANGE},
        "marker": {"size": 4},
        "hovertemplate": "%{y:.0%} expected<extra></extra>",
    }
    axis = {"range": [-0.03, 1.03], "tickformat": ".0%"}
    traces = [model, seen] if with_expected else [seen]
    return _chart(traces, "θ from the other items", "Correct", y_axis=axis, showlegend=True)


def theta_path(trials: Sequence[Trial], true_theta: float | None) -> str:
    steps = [(t.response.trial, t.theta, t.se, t.response.correct) for t in trials if t.se]
    if not steps:
        return ""
    trial, theta, se, correct = np.array(steps, dtype=float).T
    edge = {"x": trial, "mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    traces: list[Trace] = [
        {**edge, "y": theta + se, "showlegend": False},
        {**edge, "y": theta - se, "name": "± 1 SE", "fill": "tonexty", "fillcolor": "#0072b222"},
        {**edge, "y": theta, "line": {"color": _GREY, "width": 1}, "showlegend": False},
    ]
    for name, value, colour, symbol in (("Right", 1, _BLUE, "circle"), ("Wrong", 0, _ORANGE, "x")):
        marks = {"x": trial[correct == value], "y": theta[correct == value].round(2)}
        style = {"mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": 9}}
        traces.append({"name": name, **marks, **style})
    if true_theta is not None:
        line = {"color": _GREY, "dash": "dot", "width": 1}
        traces.append({**edge, "y": [true_theta] * len(trial), "name": "True θ", "line": line})
    return _chart(traces, "Trial", "θ", x_axis=_whole_ticks(len(trials)))


def _by_verdict(
    totals: Cells, measure: str, centre: Callable[[int], float], width: float
) -> list[Trace]:
    return [_bars(histogram(totals, f"{g} {measure}"), centre, width, g) for g in _COLOURS]


def _bars(
    counts: Mapping[int, int], centre: Callable[[int], float], width: float, group: str
) -> Trace:
    return {
        "type": "bar",
        "name": GROUPS[group],
        "x": [round(centre(number), 4) for number in counts],
        "y": list(counts.values()),
        "width": width * 0.9,
        "marker": {"color": _COLOURS[group]},
        "hoverinfo": "y+name",
    }


def _counts(bars: list[Trace], x: str, y: str, x_axis: dict[str, Any]) -> str:
    """Blank if there is nothing to show."""
    if not (tallest := max((n for bar in bars for n in bar["y"]), default=0)):
        return ""
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "traceorder": "normal"}
    layout = {"barmode": "stack", "showlegend": len(bars) > 1, "legend": legend}
    return _chart(bars, x, y, x_axis, _whole_ticks(tallest), **layout)


def _whole_ticks(largest: int) -> dict[str, Any]:
    return {"dtick": 1} if largest <= 6 else {}


def _chart(
    traces: list[Trace],
    x: str,
    y: str,
    x_axis: dict[str, Any] | None = None,
    y_axis: dict[str, Any] | None = None,
    **layout: Any,
) -> str:
    axes = {"xaxis": _FIXED | (x_axis or {}), "yaxis": _FIXED | (y_axis or {})}
    # The revision keeps a group that was hidden in the legend hidden through updates.
    return to_json(figure(traces, x, y, uirevision=1, **axes, **layout))
