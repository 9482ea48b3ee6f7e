"""How each recruiting service names a person in a link, and where it wants them sent back."""

import re
from typing import Literal, NamedTuple
from urllib.parse import quote, urlencode

from django.conf import settings
from django.core.signing import BadSignature, TimestampSigner

from ninthcell.assessments.domain.spec import Recruitment, Source, WaveSpec
from ninthcell.assessments.domain.texts import fill
from ninthcell.assessments.models import Invitation, Wave

PROLIFIC_RETURN = "https://app.prolific.com/submissions/complete?cc={code}"
# A comma or line break in an id would add lines to the lists pasted into a recruiter.
ID_PATTERN = re.compile(r"[\w.@+=:~|-]{1,200}")
_PROLIFIC_ID = re.compile(r"[0-9a-fA-F]{24}")
_PASS_SECONDS = 86_400
_PLACEHOLDER = re.compile(r"[{}\[\]%$]")

Ending = Literal["completion", "no_consent", "unfit_device"]


class Parameters(NamedTuple):
    """Names in the link, and what the service replaces with the person's id."""

    person: str
    placeholder: str = ""
    submission: str = ""
    study: str = ""


_PARAMETERS: dict[Source, Parameters] = {
    "prolific": Parameters("PROLIFIC_PID", "{{%PROLIFIC_PID%}}", "SESSION_ID", "STUDY_ID"),
    "sona": Parameters("id", "%SURVEY_CODE%"),
    # Connect appends its parameters to the address by itself.
    "connect": Parameters("participantId", "", "assignmentId", "projectId"),
    "handoff": Parameters("id", "${e://Field/ResponseID}"),
    "personal": Parameters("code"),
    "anonymous": Parameters(""),
}


class Identity(NamedTuple):
    """All blank for an anonymous person."""

    recruiter_id: str = ""
    submission_id: str = ""
    recruiter_study_id: str = ""


class LinkError(Exception):
    """`text` names the message in `Texts` that explains it."""

    def __init__(self, text: str, parameter: str = "") -> None:
        self.text, self.parameter = text, parameter


def link_parameters(recruitment: Recruitment) -> Parameters:
    usual = _PARAMETERS[recruitment.source]
    return usual._replace(person=recruitment.id_parameter or usual.person)


def identify(recruitment: Recruitment, query: dict[str, str]) -> Identity:
    """Read a link's parameters. For personal links the id is the invitation's code."""
    names = link_parameters(recruitment)
    given = {name.casefold(): value.strip() for name, value in query.items()}
    person, submission, study = (
        given.get(name.casefold(), "") if name else ""
        for name in (names.person, names.submission, names.study)
    )
    if recruitment.source == "anonymous" or (
        recruitment.also_anonymous and not (person or submission or study)
    ):
        return Identity()
    for name, value in ((names.person, person), (names.submission, submission)):
        if _PLACEHOLDER.search(value):
            raise LinkError("raw_placeholder", name)
        if name and not ID_PATTERN.fullmatch(value):
            raise LinkError("missing_id", name)
    if recruitment.source == "prolific" and _PROLIFIC_ID.fullmatch(person):
        # In another case it is the same person, who would get a second sitting and bonus.
        person = person.lower()
    return Identity(person, submission, study[:200] if study.isprintable() else "")


def participant_link(wave: Wave) -> str:
    return f"{settings.PUBLIC_URL}/s/{wave.key}/"


def address_to_paste(wave: Wave, recruitment: Recruitment) -> str:
    """The link with the placeholders that the recruiter fills in."""
    names = link_parameters(recruitment)
    query = f"?{names.person}={names.placeholder}" if names.placeholder else ""
    if recruitment.source == "prolific":
        query += "&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    return participant_link(wave) + query


def personal_link(invitation: Invitation, recruitment: Recruitment) -> str:
    query = urlencode({link_parameters(recruitment).person: invitation.code})
    return f"{participant_link(invitation.wave)}?{query}"


def issue_pass(study_secret: str, kind: str) -> str:
    """A link's `pass` parameter, good for a day, which makes a sitting a preview or simulated."""
    return TimestampSigner(key=study_secret, salt="pass").sign(kind)


def kind_of_pass(study_secret: str, signed: str) -> str:
    try:
        return TimestampSigner(key=study_secret, salt="pass").unsign(signed, _PASS_SECONDS)
    except BadSignature as error:
        raise LinkError("not_open") from error


def preview_link(wave: Wave) -> str:
    return f"/s/{wave.key}/?{urlencode({'pass': issue_pass(wave.study.secret, 'preview')})}"


def way_back(
    recruitment: Recruitment, wave: WaveSpec, ending: Ending, recruiter_id: str
) -> tuple[str, str]:
    """The code to show and the address to go to. Only what the researcher set is ever used."""
    code: str = getattr(recruitment, f"{ending}_code")
    url: str = getattr(recruitment, f"{ending}_url")
    if ending == "completion":
        code, url = wave.completion_code or code, wave.completion_url or url
    if recruitment.source == "prolific":
        url = url or PROLIFIC_RETURN
    if recruitment.source != "anonymous" and not recruiter_id:
        url = ""
    if ending != "completion" and not url:
        code = ""
    return code, fill(url, code=code, id=quote(recruiter_id, safe=""))
