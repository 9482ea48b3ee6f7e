"""How the blocks of a study relate to each other."""

from itertools import combinations

import pandas as pd

from ninthcell.assessments.domain.report.cells import p_value, table, with_interval
from ninthcell.assessments.domain.report.sample import Sample, values
from ninthcell.assessments.domain.report.statistics import correlation
from ninthcell.scoring.reports.page import Section


def correlations_section(sample: Sample) -> Section | None:
    rows: list[dict[str, object]] = []
    for wave in range(1, len(sample.spec.waves) + 1):
        for (one, x), (other, y) in combinations(_measures(sample, wave).items(), 2):
            if one[0] == other[0]:
                continue
            pairs = pd.DataFrame({"x": x, "y": y}).dropna()
            if len(pairs):
                r = correlation(values(pairs["x"]), values(pairs["y"]))
                rows.append(
                    {"Wave": wave, "Measure": " ".join(one), "With": " ".join(other)}
                    | {"N": f"{len(pairs):,}", "r [95% CI]": with_interval(r, 3), "p": p_value(r.p)}
                )
    if not rows:
        return None
    return Section(
        "Correlations between blocks",
        "Pearson's r, not corrected for unreliability or for the number of comparisons.",
        [table(rows, len(sample.spec.waves))],
    )


def _measures(sample: Sample, wave: int) -> dict[tuple[str, str], pd.Series]:
    measures = {}
    for block in sample.blocks:
        scores = sample.scores[block.name].loc[lambda rows: rows["wave"] == wave]
        if block.has_sum_score:
            measures[block.name, "score"] = scores["n_correct"]
        measures[block.name, "θ"] = scores["theta"]
    for name, totals in sample.totals.items():
        measures[name, "total"] = totals["total"][totals["wave"] == wave]
    return measures
