"""A report as sections of text, tables and figures, and its self-contained HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ninthcell import __version__
from ninthcell.scoring.reports.figures import Figure, plotly_script, to_json

_templates = Environment(
    loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
)


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[pd.DataFrame] = ()
    figures: Sequence[Figure] = ()


def render_sections(sections: Sequence[Section], warnings: Sequence[str] = ()) -> str:
    """An HTML fragment, warnings first. Figures are drawn by the script of the page around it."""
    return _templates.get_template("sections.html").render(
        sections=sections, warnings=warnings, to_json=to_json, to_table=_table
    )


def render_page(title: str, body: str) -> str:
    """A page around a fragment from `render_sections`, which opens without a network."""
    return _templates.get_template("page.html").render(
        title=title, body=body, plotly=plotly_script().read_text("utf-8"), version=__version__
    )


def _table(frame: pd.DataFrame) -> str:
    return frame.to_html(
        index=False, border=0, na_rep="–", float_format="{:.3f}".format, justify="unset"
    ).replace(' style="text-align: unset;"', "")
