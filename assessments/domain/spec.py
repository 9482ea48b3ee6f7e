"""Everything that defines a study. It is stored as JSON."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field

from ninthcell.assessments.domain.questions import Name, Question
from ninthcell.assessments.domain.texts import Texts
from ninthcell.scoring.adaptive import AdaptiveRules
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.rules import ExclusionRules

MAX_QUESTIONS = 200

FormName = Annotated[str, Meta(min_length=1, max_length=20)]
Code = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{0,40}\Z")]
# Ids may be written without quotes, as the MaRs-IB's are numbers.
Labels = Annotated[list[str | int], Meta(min_length=1, max_length=500)]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Milliseconds = Annotated[int, Meta(ge=0, le=60_000)]
Moment = Annotated[datetime, Meta(tz=True)]
Source = Literal["prolific", "sona", "connect", "anonymous", "personal", "handoff"]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Forms(Table, frozen=True, tag="forms"):
    """Each person takes one form: item ids in order of presentation."""

    forms: Annotated[dict[FormName, Labels], Meta(min_length=1, max_length=200)]
    shuffle: bool = False


class Sets(Table, frozen=True, tag="sets"):
    """Each person takes one clone from each set of families, in the order of the sets."""

    sets: Annotated[list[Labels], Meta(min_length=1, max_length=500)]
    swap_pairs: bool = False
    """Swap trials 1–2, 3–4 … at random, as the calibration study did."""


class Adaptive(Table, frozen=True, tag="adaptive"):
    rules: AdaptiveRules = field(default_factory=AdaptiveRules)


class TimedTest(Table, frozen=True, tag="test"):
    """The default timing is that under which the MaRs-IB was calibrated."""

    name: Name
    bank: str
    design: Forms | Sets | Adaptive
    instructions: str = ""
    """Replaces `texts.instructions` for this block."""
    practice: bool = True
    fixation_ms: Milliseconds = 1200
    limit_ms: Annotated[int, Meta(ge=500, le=600_000)] = 30_000
    countdown_ms: Milliseconds = 5000
    feedback: bool = False
    """Say after each test trial whether it was right. Practice trials always do."""
    feedback_ms: Milliseconds = 2000
    screened: bool = True
    """Whether the rules on rapid answers and timeouts apply to this block."""


class Questionnaire(Table, frozen=True, tag="questionnaire"):
    name: Name
    questions: Annotated[list[Question], Meta(min_length=1, max_length=MAX_QUESTIONS)]
    introduction: str = ""

    def __post_init__(self) -> None:
        _check_unique("question", [question.name for question in self.questions])


class Recruitment(Table, frozen=True):
    source: Source = "prolific"
    also_anonymous: bool = False
    """Let in people whose link carries none of the source's parameters."""
    id_parameter: Code = ""
    """The link's parameter for the participant's id, if not the source's usual one."""
    completion_code: Code = ""
    no_consent_code: Code = ""
    unfit_device_code: Code = ""
    completion_url: str = ""
    """Where to send people; {id} and {code} are filled in. Prolific's is known and can be blank."""
    no_consent_url: str = ""
    unfit_device_url: str = ""
    arrivals_per_address: Count = 0
    """New sittings an hour from one network address. 0 sets it from the number of places."""

    def __post_init__(self) -> None:
        for url in filter(None, (self.completion_url, self.no_consent_url, self.unfit_device_url)):
            _check_url(url)
        codes = [self.completion_code, self.no_consent_code, self.unfit_device_code]
        _check_unique("code", [code for code in codes if code])
        if self.source in ("sona", "connect") and not self.completion_url:
            raise ValueError("SONA and Connect credit people through `completion_url`; set it")


class Device(Table, frozen=True):
    min_width: Annotated[int, Meta(ge=300, le=4000)] = 640
    min_height: Annotated[int, Meta(ge=300, le=4000)] = 620
    allow_phones: bool = False


class Bonus(Table, frozen=True):
    """The maximum times the proportion correct, or times Φ(θ) in an adaptive test."""

    maximum: Decimal = Decimal("0.00")
    currency: Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z")] = "USD"

    def __post_init__(self) -> None:
        if not (self.maximum.is_finite() and 0 <= self.maximum <= 100_000):
            raise ValueError("`maximum` must be an amount from 0 to 100,000, such as 0.75")


class WaveSpec(Table, frozen=True):
    places: Count = 0
    """0 is no limit."""
    target: Count = 0
    """Usable participants wanted. The dashboard counts down to it."""
    opens: Moment | None = None
    closes: Moment | None = None
    audience: Literal["anyone", "list", "finished", "usable"] = "anyone"
    """Anyone with the link, the allowlist, or who finished or was usable in the wave before."""
    allow_repeats: bool = False
    """Let people meet templates from their other waves."""
    completion_code: Code = ""
    completion_url: str = ""
    """Each wave is its own study at the recruiter, so it may have its own code and address."""

    def __post_init__(self) -> None:
        if self.opens and self.closes and self.closes <= self.opens:
            raise ValueError("a wave must close after it opens")
        if self.completion_url:
            _check_url(self.completion_url)


class StudySpec(Table, frozen=True, kw_only=True):
    title: Annotated[str, Meta(min_length=1, max_length=200)] = "Puzzle study"
    contact: Annotated[str, Meta(max_length=200)] = ""
    """Whom participants should write to."""
    language: Annotated[str, Meta(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*\Z")] = "en"
    direction: Literal["ltr", "rtl"] = "ltr"
    show_score: bool = False
    abandon_minutes: Annotated[int, Meta(ge=1, le=10_080)] = 30
    """A place is released after this long without a sign of life."""
    recruitment: Recruitment = field(default_factory=Recruitment)
    device: Device = field(default_factory=Device)
    exclusions: ExclusionRules = field(default_factory=ExclusionRules)
    bonus: Bonus = field(default_factory=Bonus)
    waves: Annotated[list[WaveSpec], Meta(min_length=1, max_length=20)] = field(
        default_factory=lambda: [WaveSpec()]
    )
    blocks: Annotated[list[TimedTest | Questionnaire], Meta(min_length=1, max_length=20)]
    texts: Texts = field(default_factory=Texts)

    def __post_init__(self) -> None:
        _check_unique("block", [block.name for block in self.blocks])
        if not 1 <= len(self.tests) <= 8:
            raise ValueError("a study needs from 1 to 8 blocks of type `test`")
        if self.waves[0].audience in ("finished", "usable"):
            raise ValueError("the first wave has no earlier wave to invite people from")
        if len(self.waves) > 1 and self.recruitment.source == "anonymous":
            raise ValueError("anonymous people cannot be followed across waves; use personal links")
        if self.waves[0].audience == "list" and self.recruitment.source == "anonymous":
            raise ValueError("anonymous people have no id for an allowlist; use personal links")
        other_codes = (self.recruitment.no_consent_code, self.recruitment.unfit_device_code)
        for wave in self.waves:
            _check_unique("code", [code for code in (wave.completion_code, *other_codes) if code])
        urls = [self.recruitment.completion_url, *(wave.completion_url for wave in self.waves)]
        if self.recruitment.source == "sona" and any(url and "{id}" not in url for url in urls):
            raise ValueError("SONA credits nobody unless `completion_url` has survey_code={id}")
        if self.recruitment.source in ("sona", "connect"):
            self._check_own_addresses()

    def _check_own_addresses(self) -> None:
        """The address says which of the recruiter's studies credits a person."""
        urls = self.completion_urls
        for number, (wave, url) in enumerate(zip(self.waves[1:], urls[1:], strict=True), 2):
            if not wave.completion_url or url in urls[: number - 1]:
                raise ValueError(
                    f"with SONA or Connect, wave {number} needs its own `completion_url`, or its "
                    "people are credited for another wave. Set it in that wave's settings"
                )

    @property
    def completion_urls(self) -> list[str]:
        return [wave.completion_url or self.recruitment.completion_url for wave in self.waves]

    @property
    def tests(self) -> list[TimedTest]:
        return [block for block in self.blocks if isinstance(block, TimedTest)]


def _check_unique(kind: str, names: list[str]) -> None:
    folded = [name.casefold() for name in names]
    for name in names:
        if folded.count(name.casefold()) > 1:
            raise ValueError(f"the {kind} {name!r} appears twice")


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    # No placeholder in the host: a participant's id must never choose where they are sent.
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc):
        raise ValueError(f"{url!r} is not a web address such as https://example.org/done?id={{id}}")


def to_data(spec: StudySpec) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(spec))
    return data


def from_data(data: object) -> StudySpec:
    """Validate plain data. Every way of making or changing a spec passes through here."""
    try:
        spec = msgspec.convert(data, StudySpec)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from error
    if b"\\u0000" in msgspec.json.encode(spec).replace(b"\\\\", b""):
        raise InputError("A study's texts cannot hold the NUL character.")
    return spec
