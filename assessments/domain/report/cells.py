"""Numbers as the report's tables print them."""

import math

import pandas as pd

from ninthcell.assessments.domain.report.statistics import Estimate, sd
from ninthcell.scoring.irt import Floats

NONE = "–"


def number(value: float, decimals: int = 2) -> str:
    return NONE if math.isnan(value) else f"{value:z,.{decimals}f}".replace("-", "−")


def p_value(p: float) -> str:
    return unbroken("< 0.001") if p < 0.001 else number(p, 3)


def mean_and_sd(values: Floats, decimals: int = 2) -> str:
    if not len(values):
        return NONE
    return unbroken(f"{number(values.mean(), decimals)} ({number(sd(values), decimals)})")


def with_interval(estimate: Estimate, decimals: int = 2) -> str:
    value, lower, upper = (number(part, decimals) for part in estimate[:3])
    return value if lower == NONE else unbroken(f"{value} [{lower}, {upper}]")


def unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def table(rows: list[dict[str, object]], waves: int = 0) -> pd.DataFrame:
    """Without columns that say nothing: those with no value, and Wave in a study that has one."""
    frame = pd.DataFrame(rows).fillna(NONE)
    silent = [c for c in frame if (frame[c] == NONE).all() or (c == "Wave" and waves == 1)]
    return frame.drop(columns=silent)
