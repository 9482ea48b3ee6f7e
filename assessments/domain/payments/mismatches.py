"""Where Prolific's export and the data disagree, in either direction."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ninthcell.assessments.domain.frames import among
from ninthcell.assessments.domain.payments.submissions import (
    AWAITING_REVIEW,
    COMPLETE,
    UNDER_WAY,
    UNPAID,
)
from ninthcell.assessments.models import Sitting, Wave
from ninthcell.scoring.irt import Ints

ADVICE = {
    "Missing in the data": "Complete on Prolific, but never opened the link with this id. "
    "Message them: a technical fault is no ground for rejection.",
    "Unfinished in the data": "Complete on Prolific, but did not finish here. "
    "Ask them to finish or to return the submission.",
    "Submitted twice": "Has another complete submission on Prolific, and one sitting at most.",
    "Finished but unpaid": "Finished here, but returned, timed out, screened out or rejected on "
    "Prolific. Left out of the lists. If you approve them by hand, upload a new export.",
    "Unknown to Prolific": "Finished here, but absent from an export that has later arrivals, as "
    "your own preview on Prolific would be. Left out of the lists, which Prolific would refuse.",
    "Not in the export": "Finished here, and in no uploaded export. Upload a newer one. "
    "Still in the lists.",
    "Not yet submitted": "Finished here, but still under way in the export. Still in the lists.",
    "Approval not confirmed": "Marked as approved here, but awaiting review in the export. "
    "If a newer export says so too, approve them on Prolific.",
}
_REAL = Sitting.Kind.REAL
_COLUMNS = ["recruiter_id", "participant", "prolific"]


def find_mismatches(wave: Wave, people: pd.DataFrame, submissions: pd.DataFrame) -> pd.DataFrame:
    """A row for each, in the order of ADVICE. Without an export there are none."""
    both = [_only_on_prolific(wave, submissions), _finished_here(people, len(submissions) > 0)]
    found = pd.concat(both).sort_values("problem", kind="stable", ignore_index=True)
    return found.assign(problem=pd.Categorical.from_codes(found["problem"], pd.Index(ADVICE)))


def _only_on_prolific(wave: Wave, submissions: pd.DataFrame) -> pd.DataFrame:
    rows = submissions[submissions["prolific"].isin(COMPLETE) & ~submissions["matched"]]
    names = rows["participant"].tolist()
    sittings = wave.study.sittings.filter(among("participant", names, "text"), kind=_REAL)
    # Given a wave to look for, SQLite would walk all of its sittings.
    stored = sittings.values_list("wave", "participant", "status")
    here = {name: status for wave_id, name, status in stored if wave_id == wave.pk}
    status = np.array([here.get(name, "") for name in names], dtype=object)
    problem = _first_that_applies(
        {
            "Submitted twice": rows["extra"],
            "Missing in the data": status == "",
            "Unfinished in the data": status != "",
        }
    )
    return rows[_COLUMNS].assign(status=status, cents=0, problem=problem)


def _finished_here(people: pd.DataFrame, has_export: bool) -> pd.DataFrame:
    prolific = people["prolific"]
    problem = _first_that_applies(
        {
            "Finished but unpaid": prolific.isin(UNPAID),
            "Unknown to Prolific": people["unknown"],
            "Not in the export": (prolific == "") & has_export,
            "Not yet submitted": prolific.isin(UNDER_WAY),
            "Approval not confirmed": (prolific == AWAITING_REVIEW) & people["approval_marked"],
        }
    )
    found = (problem >= 0) & (people["recruiter_id"] != "").to_numpy(bool)
    rows = people.loc[found, [*_COLUMNS, "cents"]]
    return rows.assign(status=Sitting.Status.FINISHED.value, problem=problem[found])


def _first_that_applies(problems: Mapping[str, ArrayLike]) -> Ints:
    """For each row, the problem's position in ADVICE, or -1."""
    applies = [np.asarray(rows, dtype=bool) for rows in problems.values()]
    return np.select(applies, [list(ADVICE).index(name) for name in problems], -1)
