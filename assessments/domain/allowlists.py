"""Who may enter a wave: its allowlist, and those who qualified in the wave before."""

import re
from collections.abc import Iterable
from io import BytesIO
from itertools import islice
from typing import IO
from unicodedata import normalize

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from ninthcell.assessments.domain.bulk import insert_rows
from ninthcell.assessments.domain.recruiters import ID_PATTERN
from ninthcell.assessments.domain.spec import StudySpec
from ninthcell.assessments.domain.studies import lock, log, spec_of
from ninthcell.assessments.models import Invitation, Sitting, Wave
from ninthcell.assessments.models.sitting import VERDICT
from ninthcell.assessments.models.study import new_link_key
from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError

MAX_IDS = 100_000
_LIMITS = tables.Limits(64 * 2**20, rows=MAX_IDS)
_BATCH = 500
# The recruiters' own names come first: a file may also hold our pseudonyms, as `participant`.
# R heads a bare vector `x`.
_ID_COLUMNS = (
    "recruiter_id", "prolific_pid", "prolific_id", "participant_id", "survey_code", "pid", "id",
    "participant", "subject", "email", "email_address", "prolific_ids", "participant_ids", "ids",
    "emails", "x",
)  # fmt: skip
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


def read_ids(file: IO[bytes], name: str) -> list[str]:
    """The distinct ids in a table's id column, or in a bare column or line of ids."""
    table = tables.read_table(
        file, expect=_ID_COLUMNS, header_optional=True, name=name, limits=_LIMITS
    )
    if table.empty:
        raise InputError(f"{name} holds no ids.")
    is_bare = all(str(column).startswith(("column_", tables.ROW_NAMES)) for column in table.columns)
    if is_bare and 1 in table.shape:
        cells = [
            (row, cell)
            for row, line in zip(table.index, table.to_numpy(), strict=True)
            for cell in line
        ]
    elif column := tables.find_column(table, *_ID_COLUMNS):
        tables.refuse_rows(table, tables.blanks(table, column), column, "so that row has no id.")
        cells = list(zip(table.index, tables.texts(table, column), strict=True))
    else:
        raise InputError(
            f"{name} has several columns, and none is headed as the ids. Head that one `id`."
        )
    # A Mac may store an accent apart from its letter.
    cells = [(row, normalize("NFC", cell)) for row, cell in cells]
    for row, cell in cells:
        if _ROUNDED_BY_A_SPREADSHEET.fullmatch(cell):
            raise InputError(
                f"{name}, row {row}: a spreadsheet has rounded this id to {cell}. "
                "Use the original file, or format the column as text."
            )
        if not ID_PATTERN.fullmatch(cell):
            raise InputError(
                f"{name}, row {row}: {tables.listing([cell])!r} is not an id. An id has up to 200 "
                "letters, digits and . @ + = : ~ | _ - and no spaces."
            )
    return list(dict.fromkeys(cell for _, cell in cells))


def read_pasted_ids(text: str) -> list[str]:
    """A pasted table or column, or a list with commas, which may have been wrapped after them."""
    unwrapped = re.sub(r",\s+", ",", text.strip())
    if "\n" not in unwrapped:
        # Thousands of ids are read far faster as rows than as columns.
        text = unwrapped.replace(",", "\n")
    return read_ids(BytesIO(text.encode()), "The pasted list")


def uses_allowlist(spec: StudySpec, wave: Wave) -> bool:
    return spec.recruitment.source == "personal" or spec.waves[wave.number - 1].audience != "anyone"


@transaction.atomic
def allow(wave: Wave, ids: Iterable[str], user: User) -> int:
    """Add people to the allowlist and count the new ones. Existing personal links stay good."""
    lock(wave.study)
    if not uses_allowlist(spec_of(wave.study), wave):
        raise InputError("Anyone may enter this wave. Change its audience to use an allowlist.")
    listed = set(wave.invitations.values_list("recruiter_id", flat=True))
    new = [person for person in dict.fromkeys(ids) if person not in listed]
    if len(listed) + len(new) > MAX_IDS:
        raise InputError(f"An allowlist holds up to {MAX_IDS:,} ids.")
    insert_rows(
        Invitation, [{"wave_id": wave.pk, "recruiter_id": i, "code": new_link_key()} for i in new]
    )
    if new:
        log(wave.study, user, f"Added {len(new):,} to the allowlist of wave {wave.number}")
    return len(new)


@transaction.atomic
def disallow(wave: Wave, ids: Iterable[str], user: User) -> int:
    """Those who have entered stay listed: with personal links, they could not finish otherwise."""
    lock(wave.study)
    entered = wave.sittings.filter(kind=Sitting.Kind.REAL).values_list("recruiter_id", flat=True)
    remaining = iter(set(ids).difference(entered))
    removed = 0
    while batch := list(islice(remaining, _BATCH)):
        removed += wave.invitations.filter(recruiter_id__in=batch).delete()[0]
    if removed:
        log(wave.study, user, f"Removed {removed:,} from the allowlist of wave {wave.number}")
    return removed


def _qualified(spec: StudySpec, wave: Wave) -> QuerySet[Sitting]:
    """The sittings of the wave before that admit their person to this one."""
    audience = spec.waves[wave.number - 1].audience
    if audience not in ("finished", "usable"):
        return Sitting.objects.none()
    finished = Sitting.objects.filter(
        study_id=wave.study_id,
        wave__number=wave.number - 1,
        kind=Sitting.Kind.REAL,
        status=Sitting.Status.FINISHED,
    ).exclude(recruiter_id="")
    if audience == "finished":
        return finished
    # Until a sitting is scored its verdict is only the default, and the list would be wrong.
    if finished.filter(needs_scoring=True).exists():
        raise InputError(f"Wave {wave.number - 1} is still being scored. Try again in a moment.")
    return finished.alias(verdict=VERDICT).filter(verdict=False)


def admitted_ids(spec: StudySpec, wave: Wave) -> list[str]:
    """Everyone who may enter, for the recruiter's own allowlist."""
    listed = wave.invitations.values_list("recruiter_id", flat=True)
    return sorted({*listed, *_qualified(spec, wave).values_list("recruiter_id", flat=True)})
