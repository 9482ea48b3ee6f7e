"""Erasing a participant on request, from every table."""

import re
import secrets
from collections.abc import Collection
from io import BytesIO
from zipfile import ZipFile

from django.contrib.auth.models import User
from django.db.models import Q

from ninthcell.assessments.domain.monitoring import summaries
from ninthcell.assessments.domain.sittings import places
from ninthcell.assessments.domain.sittings.entry import REAL, pseudonym
from ninthcell.assessments.domain.studies import announce_data, log
from ninthcell.assessments.domain.wiping import wiped_afterwards
from ninthcell.assessments.models import Invitation, JobFile, Sitting, Study, Submission
from ninthcell.scoring.errors import InputError

REMOVED = "[erased]"
_IDS = ("recruiter_id", "submission_id")
# A shorter id, such as 12, cannot be told from an ordinary word or number in someone else's entry.
_SHORTEST_DISTINCT_ID = 4


def erase(study: Study, participant: str, user: User | None, why: str = "") -> None:
    """Remove a person, named by pseudonym, from every wave.

    The log keeps the pseudonym, which is needed to find them in files exported earlier.
    """
    invitations = _invitations(study, participant)
    submissions = Submission.objects.filter(wave__study=study, participant=participant)
    own = study.sittings.filter(kind__in=Sitting.Kind.values, participant=participant)
    if own.exists():
        # Outside the transaction, as answers would wait while every fit's draws were read.
        _rename_in_calibrations(participant)
    with wiped_afterwards():
        # Locked, so that an answer on its way cannot take back the place or add a row.
        rows = list(own.select_for_update().order_by("id").values_list("id", *_IDS))
        names = {name for _, *ids in rows for name in ids}
        names.update(invitations.values(), *submissions.values_list(*_IDS))
        if not names:
            raise InputError(f"This study holds nothing about {participant}.")
        sittings = Sitting.objects.filter(pk__in=[row[0] for row in rows])
        places.release(sittings)
        summaries.forget([row[0] for row in rows])
        sittings.delete()
        submissions.delete()
        Invitation.objects.filter(pk__in=invitations).delete()
        _clean_log(study, participant, names)
        count = f"{len(rows)} sitting{'' if len(rows) == 1 else 's'}"
        log(study, user, f"Erased {participant} ({count})", _without(names, why))
        announce_data(study.pk)


def is_listed(study: Study, participant: str) -> bool:
    """Whether an allowlist or a recruiter's export names the person, who may never have come."""
    submissions = Submission.objects.filter(wave__study=study, participant=participant)
    return submissions.exists() or bool(_invitations(study, participant))


def _invitations(study: Study, participant: str) -> dict[int, str]:
    """Someone who was invited and never came has a pseudonym too."""
    invited = Invitation.objects.filter(wave__study=study).values_list("pk", "recruiter_id")
    return {pk: name for pk, name in invited if pseudonym(study, REAL, name) == participant}


def _without(names: Collection[str], text: str) -> str:
    for name in filter(None, names):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", REMOVED, text, flags=re.IGNORECASE)
    return text


def _clean_log(study: Study, participant: str, names: Collection[str]) -> None:
    """A reason given for overriding their verdict describes the person, so it goes too."""
    names = [name for name in names if len(name) >= _SHORTEST_DISTINCT_ID]
    mentions = Q(what__contains=participant)
    for name in (participant, *names):
        mentions |= Q(why__icontains=name)
    for entry in study.log.filter(mentions):
        about_them = participant in entry.what
        entry.what = _without([participant], entry.what)
        entry.why = (
            REMOVED if about_them and entry.why else _without([participant, *names], entry.why)
        )
        entry.save(update_fields=["what", "why"])


def _rename_in_calibrations(participant: str) -> None:
    """A fit cannot lose a person and stay valid, so its files get a name that leads to nobody."""
    old, new = participant.encode(), f"erased{secrets.token_hex(5)}".encode()
    files = JobFile.objects.filter(job__kind__in=["calibrate", "compare"])
    for pk in list(files.values_list("pk", flat=True)):
        name, stored = files.values_list("name", "data").get(pk=pk)
        data = bytes(stored)
        if old in data:
            renamed = (
                _in_archive(data, old, new) if name.endswith(".npz") else data.replace(old, new)
            )
            JobFile.objects.filter(pk=pk).update(data=renamed)


def _in_archive(data: bytes, old: bytes, new: bytes) -> bytes:
    """The names are equally long, so each array keeps its shape. Only checksums change."""
    result = BytesIO()
    with ZipFile(BytesIO(data)) as source, ZipFile(result, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()
