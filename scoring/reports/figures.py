"""Plotly figures as plain dictionaries, in one style for the dashboard and the reports.

Plotly's Python classes are not used: validating a figure takes longer than computing it.
"""

from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

Trace = dict[str, Any]
Figure = dict[str, Any]

# Okabe and Ito's colours, which stay apart under colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")


def figure(traces: list[Trace], x: str, y: str, **layout: Any) -> Figure:
    """`x` and `y` title the axes. Other keywords go to Plotly's layout."""

    def axis(title: str, key: str) -> dict[str, Any]:
        style = {"automargin": True, "gridcolor": "#e8ebf0", "zeroline": False}
        return {"title": {"text": title}, **style, **layout.pop(key, {})}

    return {
        "data": traces,
        "layout": {
            "xaxis": axis(x, "xaxis"),
            "yaxis": axis(y, "yaxis"),
            "colorway": PALETTE,
            "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1c2430"},
            "height": 300,
            "margin": {"l": 50, "r": 12, "t": 12, "b": 44},
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
            **layout,
        },
        "config": {"displayModeBar": False, "responsive": True},
    }


def label(text: str) -> str:
    """Users' text for a figure. Plotly would otherwise read tags and links in it."""
    return escape(text, quote=False)


def to_json(chart: Figure) -> str:
    """Arrays become lists, and NaN a gap."""
    return msgspec.json.encode(chart, enc_hook=lambda array: array.tolist()).decode()


def plotly_script() -> Path:
    """The plotly.js that the Python package ships, found without importing the package."""
    package = find_spec("plotly")
    assert package is not None
    assert package.origin is not None
    return Path(package.origin).parent / "package_data" / "plotly.min.js"
