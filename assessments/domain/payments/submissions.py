"""Reading Prolific's export of a study's submissions. Only ids and statuses are kept."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bulk import insert_rows
from ninthcell.assessments.domain.frames import among, read_frame
from ninthcell.assessments.domain.recruiters import ID_PATTERN
from ninthcell.assessments.domain.sittings.entry import pseudonym
from ninthcell.assessments.models import Sitting, Submission, Wave
from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.tables import spelling

APPROVED = ("approved", "partially approved")
AWAITING_REVIEW = "awaiting review"
COMPLETE = (*APPROVED, AWAITING_REVIEW)
UNDER_WAY = ("active", "reserved", "unknown")
UNPAID = ("timed-out", "returned", "screened out", "rejected")
STATUSES = (*COMPLETE, *UNDER_WAY, *UNPAID)
"""Of a person's several submissions, the one that comes first here counts."""

LIMITS = tables.Limits(64 * 2**20, rows=200_000, cells=20_000_000)

_SCIENTIFIC = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_LONG_NUMBER = re.compile(r"[1-9][0-9]{21,308}")
_SUBMISSION = ("submission_id", "session_id")
_PERSON = ("participant_id", "prolific_pid", "prolific_id")


def import_submissions(wave: Wave, source: tables.Source, user: User | None) -> tuple[int, int]:
    """How many rows the file has, and how many were new or changed.

    Earlier files' rows stay, as a pilot and a main study on Prolific can share a wave.
    """
    given = _read(source)
    study = wave.study
    real = study.sittings.filter(kind=Sitting.Kind.REAL)
    known = read_frame(real, "wave__number", "submission_id", "recruiter_id", "participant")
    known["person"] = known["recruiter_id"].str.lower()
    _refuse_other_exports(given, known, wave)
    names = known[["person", "recruiter_id", "participant"]].to_numpy(object).tolist()
    people = {person: (typed, name) for person, typed, name in names}
    stored = set(wave.submissions.values_list("submission_id", "recruiter_id", "status"))
    changed = []
    for submission, person, status in given.to_numpy(object).tolist():
        person, name = people.get(person) or (person, pseudonym(study, "real", person))
        if (submission, person, status) not in stored:
            identity = {"submission_id": submission, "recruiter_id": person, "participant": name}
            changed.append({"wave_id": wave.pk, **identity, "status": status})
    if changed:
        with transaction.atomic():
            studies.lock(study)
            # Replaced and not updated, which `people.read_people` relies on.
            replaced = among("submission_id", [row["submission_id"] for row in changed], "text")
            wave.submissions.filter(replaced).delete()
            insert_rows(Submission, changed)
            studies.announce_data(study.pk)
            what = f"Imported {len(changed):,} of Prolific's statuses for wave {wave.number}"
            studies.log(study, user, what)
    return len(given), len(changed)


@transaction.atomic
def forget_submissions(wave: Wave, user: User | None) -> None:
    if wave.submissions.all().delete()[0]:
        studies.announce_data(wave.study_id)
        studies.log(wave.study, user, f"Removed Prolific's statuses for wave {wave.number}")


def _read(source: tables.Source) -> pd.DataFrame:
    table = tables.read_table(source, expect=(*_SUBMISSION, *_PERSON, "status"), limits=LIMITS)
    *id_columns, status_column = (
        tables.require_column(table, *names) for names in (_SUBMISSION, _PERSON, ("status",))
    )
    if table.empty:
        raise InputError(f"{tables.source_name(table)} has a header but no submissions.")
    for column in id_columns:
        _check_ids(table, column)
    positions, typed = tables.categories(table, status_column)
    meanings = {spelling(status): status for status in STATUSES}
    statuses = np.array([meanings.get(spelling(text), "") for text in typed])[positions]
    cause = f"but Prolific's statuses are {', '.join(STATUSES)}."
    tables.refuse_rows(table, statuses == "", status_column, cause)
    submissions, people = (table[column].str.lower() for column in id_columns)
    given = pd.DataFrame({"submission": submissions, "person": people, "status": statuses})
    conflicting = given["submission"].duplicated() & ~given.duplicated()
    cause = "which an earlier row gives another participant or status."
    tables.refuse_rows(table, conflicting.to_numpy(), id_columns[0], cause)
    return given.drop_duplicates()


def _check_ids(table: pd.DataFrame, column: str) -> None:
    typed = table[column].fillna("").to_numpy(object).tolist()
    cause = "which a spreadsheet has turned into a number. Upload the file as Prolific gave it."
    tables.refuse_rows(table, np.array(list(map(_is_rounded, typed))), column, cause)
    invalid = np.array([not ID_PATTERN.fullmatch(text) for text in typed])
    tables.refuse_rows(table, invalid, column, "which is not an id.")


def _is_rounded(text: str) -> bool:
    """Saved as 5.81E+23 in a CSV file, or in a workbook as the nearest floating-point number."""
    if _LONG_NUMBER.fullmatch(text):
        return float(text) == int(text)
    return bool(_SCIENTIFIC.fullmatch(text))


def _refuse_other_exports(given: pd.DataFrame, known: pd.DataFrame, wave: Wave) -> None:
    """Approvals in another wave or study would pass for this wave's, and leave people unpaid."""
    waves = known["wave__number"]
    in_file = known["submission_id"].str.lower().isin(given["submission"].to_numpy(object))
    counts = Counter(waves[in_file].tolist())
    # By majority, as someone may have opened one wave's link with another wave's submission.
    if (likeliest := max([wave.number, *counts], key=counts.__getitem__)) != wave.number:
        raise InputError(
            f"This file has the submissions of wave {likeliest}, and not those of wave "
            f"{wave.number}. Upload each wave's export on that wave's page."
        )
    complete = given["person"][given["status"].isin(COMPLETE)].to_numpy(object)
    came = known["person"][(waves == wave.number) & (known["submission_id"] != "")]
    if not counts and came.isin(complete).any():
        raise InputError(
            "This file names people who came here, but has none of the submissions that they "
            "came with. It seems to be another study's export."
        )
