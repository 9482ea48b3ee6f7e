"""Where Prolific's export and the data disagree, in either direction."""

import pandas as pd

from ninthcell.assessments.domain.payments.submissions import (
    AWAITING_REVIEW,
    COMPLETE,
    UNDER_WAY,
    UNPAID,
)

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
    "Approval not made": "Marked as approved here, but awaiting review in the export. "
    "Upload a newer one, or approve them on Prolific.",
}
_COLUMNS = ["recruiter_id", "participant", "status", "prolific", "cents"]


def find_mismatches(people: pd.DataFrame, submissions: pd.DataFrame) -> pd.DataFrame:
    """A row for each, in the order of ADVICE. Without an export there are none."""
    people = people if len(submissions) else people.iloc[:0]
    complete = submissions[submissions["prolific"].isin(COMPLETE)]
    complete = complete.merge(people[["participant", "status"]], "left", on="participant")
    complete = complete.fillna({"status": ""}).assign(cents=0)
    first = complete[~complete["extra"]]
    finished = people[people["finished"] & (people["recruiter_id"] != "")]
    prolific = finished["prolific"]
    found = (
        first[first["status"] == ""],
        people[~people["finished"] & people["prolific"].isin(COMPLETE)],
        complete[complete["extra"]],
        finished[prolific.isin(UNPAID)],
        finished[finished["unknown"]],
        finished[(prolific == "") & ~finished["unknown"]],
        finished[prolific.isin(UNDER_WAY)],
        finished[(prolific == AWAITING_REVIEW) & finished["approval_marked"]],
    )
    parts = (rows[_COLUMNS].assign(problem=name) for name, rows in zip(ADVICE, found, strict=True))
    return pd.concat(parts, ignore_index=True)
