"""From arrival to analysis, with the same counts as the live page."""

import pandas as pd

from ninthcell.assessments.domain.exports.methods import REASON_WORDS
from ninthcell.assessments.domain.monitoring.progress import BY_RESEARCHER, WaveProgress
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.monitoring.standing import EXCLUDED, GROUPS, SCORING
from ninthcell.assessments.domain.spec import StudySpec
from ninthcell.assessments.models import Sitting, Study
from ninthcell.scoring.reports.page import Section

_Status = Sitting.Status
# pandas would strip a leading space from a cell.
_INDENT = "\N{WORD JOINER}\N{EM SPACE}"
_REASONS = {**REASON_WORDS, BY_RESEARCHER: "a researcher’s verdict"}


def wave_progress(study: Study, spec: StudySpec, kind: str) -> list[WaveProgress]:
    return [WaveProgress.of(Scope(study, spec, kind, w, spec.tests[0])) for w in study.waves.all()]


def flow_section(waves: list[WaveProgress]) -> Section:
    reasons = list(dict.fromkeys(r.name for wave in waves for r in wave.reasons() if r.finished))
    columns = {
        f"Wave {wave.scope.wave.number}" if len(waves) > 1 else "People": _counts(wave, reasons)
        for wave in waves
    }
    counts = pd.DataFrame(columns)
    shown = counts[counts.any(axis=1) | ~counts.index.str.startswith(_INDENT)]
    return Section(
        "Participants",
        "The rest of this report is about the usable people. Someone who was excluded for several "
        "reasons is counted under each.",
        [shown.map("{:,}".format).reset_index(names="Stage")],
    )


def _counts(wave: WaveProgress, reasons: list[str]) -> dict[str, int]:
    funnel, groups = wave.funnel(), wave.groups()
    excluded_for = {reason.name: reason.finished for reason in wave.reasons()}

    def lost(*names: str) -> dict[str, int]:
        return {_INDENT + GROUPS[name]: groups[name] for name in names}

    return {
        "Opened the link": funnel["arrived"],
        **lost(_Status.UNFIT.value, _Status.DECLINED.value, _Status.ARRIVED.value),
        "Consented": funnel["consented"],
        **lost(_Status.ABANDONED.value, _Status.ACTIVE.value),
        "Finished": funnel["finished"],
        **lost(SCORING, EXCLUDED),
        **{f"{2 * _INDENT}for {_REASONS[name]}": excluded_for.get(name, 0) for name in reasons},
        "Usable": funnel["usable"],
    }
