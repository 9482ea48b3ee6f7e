"""People who were usable in two waves running: stability, practice, and each one's change."""

import numpy as np
import pandas as pd

from ninthcell.assessments.domain.exports.fields import CHANGES
from ninthcell.assessments.domain.report import statistics
from ninthcell.assessments.domain.report.cells import (
    NONE,
    mean_and_sd,
    number,
    p_value,
    table,
    with_interval,
)
from ninthcell.assessments.domain.report.sample import Sample, values
from ninthcell.scoring.reports.figures import Figure, Trace, figure
from ninthcell.scoring.reports.page import Section

_MOST_POINTS = 1000
_TEXT = (
    "Of people who were usable in both waves. The mean change is the practice effect, together "
    "with any real change. Each θ is drawn towards 0, so its mean change understates the change "
    "in ability, which is given too. Scores on different forms compare only if the forms are "
    "parallel."
)


def find_changes(sample: Sample) -> pd.DataFrame:
    """A row for each person, block and later wave, with the columns of CHANGES."""
    if len(sample.spec.waves) == 1:
        return pd.DataFrame(columns=CHANGES.columns)
    numbers = ["n_correct", "theta", "se"]
    kept = ["participant", "block", "wave", "finished_at", "provisional", *numbers]
    scores = pd.concat(rows[kept] for rows in sample.scores.values())
    scores = scores.assign(**{n: scores[n].to_numpy(float, na_value=np.nan) for n in numbers})
    earlier = scores[scores["wave"] < len(sample.spec.waves)]
    pairs = earlier.assign(wave=earlier["wave"] + 1).merge(
        scores[scores["wave"] > 1], on=["participant", "block", "wave"], suffixes=("_before", "")
    )
    change = pairs["theta"] - pairs["theta_before"]
    margin = statistics.Z_95 * np.hypot(pairs["se"], pairs["se_before"])
    pairs = pairs.assign(
        days=(pairs["finished_at"] - pairs["finished_at_before"]).dt.total_seconds() / 86_400,
        change=change,
        change_lower=change - margin,
        change_upper=change + margin,
        reliable=(change.abs() > margin).astype("boolean").mask(change.isna()),
        provisional=pairs["provisional"] | pairs["provisional_before"],
    )
    # The clearest changes come first.
    order = np.argsort(-(change.abs() / margin).to_numpy(float), kind="stable")
    return pairs[CHANGES.columns].iloc[order]


def retest_sections(sample: Sample, changes: pd.DataFrame) -> list[Section]:
    has_sum_score = {block.name: block.has_sum_score for block in sample.blocks}
    return [
        Section(
            f"Retest of {block}: wave {wave - 1} to {wave}"
            + " (provisional)" * bool(pairs["provisional"].any()),
            _TEXT + _summary(pairs),
            [table(_rows(pairs, has_sum_score[str(block)]))],
            [_scatter(pairs, wave)],
        )
        for block, in_block in changes.groupby("block")
        for wave in sorted(set(in_block["wave"].tolist()))
        for pairs in [in_block[in_block["wave"] == wave]]
    ]


def _summary(pairs: pd.DataFrame) -> str:
    text = f" The median time between sittings was {number(pairs['days'].median(), 1)} days."
    if scored := pairs["change"].count():
        up, down = (pairs["change_lower"] > 0).sum(), (pairs["change_upper"] < 0).sum()
        text += f" The interval lies above 0 for {up:,} of {scored:,}, and below 0 for {down:,}."
    return text


def _rows(pairs: pd.DataFrame, has_sum_score: bool) -> list[dict[str, object]]:
    rows = [_row("Score", pairs, "n_correct")] if has_sum_score else []
    if len(scored := pairs.dropna(subset="change")):
        columns = ("theta_before", "theta", "se_before", "se")
        shift = statistics.latent_shift(*(values(scored[name]) for name in columns))
        ability = {"Change [95% CI]": with_interval(shift), "p": p_value(shift.p)}
        rows += [
            _row("θ", scored, "theta"),
            {"Measure": "Ability", "N": f"{len(scored):,}", **ability},
        ]
    return rows


def _row(measure: str, pairs: pd.DataFrame, column: str) -> dict[str, object]:
    before, after = values(pairs[f"{column}_before"]), values(pairs[column])
    change, spread = statistics.mean_change(after - before), statistics.sd(after - before)
    return {
        "Measure": measure,
        "N": f"{len(pairs):,}",
        "Before (SD)": mean_and_sd(before),
        "After (SD)": mean_and_sd(after),
        "Retest r [95% CI]": with_interval(statistics.correlation(before, after), 3),
        "Change [95% CI]": with_interval(change),
        "p": p_value(change.p),
        "Change / its SD": number(change.value / spread) if spread else NONE,
    }


def _scatter(pairs: pd.DataFrame, wave: int) -> Figure:
    column, title = ("theta", "θ") if pairs["change"].count() else ("n_correct", "Score")
    points = pairs[[f"{column}_before", column]].dropna().round(2).to_numpy(float)
    shown = points[:: len(points) // _MOST_POINTS + 1]
    ends = [points.min(), points.max()]
    name = "People" if len(shown) == len(points) else f"{len(shown):,} of the people"
    marker = {"size": 6, "opacity": 0.5}
    line = {"color": "#8791a1", "dash": "dash", "width": 1}
    traces: list[Trace] = [
        {"x": shown[:, 0], "y": shown[:, 1], "mode": "markers", "marker": marker, "name": name},
        {"x": ends, "y": ends, "mode": "lines", "line": line, "name": "No change"},
    ]
    return figure(traces, f"{title} in wave {wave - 1}", f"{title} in wave {wave}", height=380)
