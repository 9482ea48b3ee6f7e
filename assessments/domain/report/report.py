"""Putting the report together, for the dashboard and as a page of its own."""

from dataclasses import dataclass

import pandas as pd
from django.utils import timezone

from ninthcell.assessments.domain.cautions import cautions
from ninthcell.assessments.domain.exports.description import notes_for
from ninthcell.assessments.domain.report.cells import number, table, with_interval
from ninthcell.assessments.domain.report.correlations import correlations_section
from ninthcell.assessments.domain.report.flow import flow_section, wave_progress
from ninthcell.assessments.domain.report.forms import block_section
from ninthcell.assessments.domain.report.retest import find_changes, retest_sections
from ninthcell.assessments.domain.report.sample import read_sample
from ninthcell.assessments.domain.report.statistics import Estimate
from ninthcell.assessments.domain.revisions import once_per_revision
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import Study
from ninthcell.scoring.reports.page import Section, render_page, render_sections

_MOST_CHANGES_IN_FILE = 1000


@dataclass(frozen=True, eq=False)
class Report:
    arrived: int
    sections: list[Section]
    html: str
    changes: pd.DataFrame


@once_per_revision
def study_report(study: Study, kind: str) -> Report:
    spec = spec_of(study)
    waves, sample = wave_progress(study, spec, kind), read_sample(study, spec, kind)
    changes = find_changes(sample)
    blocks = [
        block_section(block, sample.scores[block.name], len(waves))
        for block in sample.blocks
        if len(sample.scores[block.name])
    ]
    retests = retest_sections(sample, changes)
    parts = (flow_section(waves), *blocks, correlations_section(sample), *retests)
    sections = [section for section in parts if section]
    arrived = sum(wave.funnel()["arrived"] for wave in waves)
    return Report(arrived, sections, render_sections(sections), changes)


def changes_html(changes: pd.DataFrame, start: int, count: int) -> str:
    """A section with these rows of each person's change."""
    shown = changes.iloc[start : start + count]
    if shown.empty:
        return ""
    rows: list[dict[str, object]] = [
        {
            "Person": row["participant"],
            "Change [95% interval]": with_interval(
                Estimate(row["change"], row["change_lower"], row["change_upper"])
            ),
            "Block": row["block"],
            "Waves": f"{row['wave'] - 1}→{row['wave']}",
            "Score": f"{row['n_correct_before']:g}→{row['n_correct']:g}",
            "θ before": number(row["theta_before"]),
            "θ after": number(row["theta"]),
        }
        for row in shown.to_dict("records")
    ]
    text = (
        f"Rows {start + 1:,} to {start + len(shown):,} of {len(changes):,}, the clearest changes "
        "first. The interval is the change ± 1.96 · √(SE² before + SE² after), and includes the "
        "practice effect."
    )
    return render_sections([Section("Each person’s change", text, [table(rows)])])


def report_page(study: Study, kind: str) -> str:
    """It opens without a network."""
    report = study_report(study, kind)
    warnings = render_sections([], notes_for(kind, cautions(study)))
    body = warnings + report.html + changes_html(report.changes, 0, _MOST_CHANGES_IN_FILE)
    return render_page(f"{spec_of(study).title}: report of {timezone.now():%Y-%m-%d}", body)
