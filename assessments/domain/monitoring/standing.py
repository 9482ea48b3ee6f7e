"""Where a sitting stands, and what that makes it in every count."""

from typing import NamedTuple

import msgspec

from ninthcell.assessments.models import Sitting

UNFINISHED = "unfinished"
_Status = Sitting.Status
ARRIVED, UNFIT, DECLINED = _Status.ARRIVED.value, _Status.UNFIT.value, _Status.DECLINED.value
ACTIVE, FINISHED, ABANDONED = _Status.ACTIVE.value, _Status.FINISHED.value, _Status.ABANDONED.value
USABLE, EXCLUDED, SCORING = "usable", "excluded", "scoring"

GROUPS = {
    USABLE: "Usable",
    EXCLUDED: "Excluded",
    SCORING: "Being scored",
    ACTIVE: "In progress",
    ABANDONED: "Left early",
    ARRIVED: "Not yet consented",
    DECLINED: "Declined consent",
    UNFIT: "Unfit device",
}
"""Every sitting is in exactly one."""


class Standing(NamedTuple):
    """The fields are columns of `Sitting`."""

    status: str
    stage: str
    block: str
    form: str
    reasons: str
    flags: str
    override: bool | None
    needs_scoring: bool

    @classmethod
    def of(cls, sitting: Sitting) -> "Standing":
        return cls._make(getattr(sitting, name) for name in cls._fields)

    @property
    def consented(self) -> bool:
        return self.status in (ACTIVE, FINISHED, ABANDONED)

    @property
    def excluded(self) -> bool:
        return bool(self.reasons if self.override is None else self.override)

    @property
    def group(self) -> str:
        if self.status != FINISHED:
            return self.status
        if self.needs_scoring:
            return SCORING
        return EXCLUDED if self.excluded else USABLE

    @property
    def rules_broken(self) -> list[str]:
        """Everyone is unfinished until the end, so that reason says nothing about them."""
        return [reason for reason in self.reasons.split(";") if reason not in ("", UNFINISHED)]

    @property
    def flags_raised(self) -> list[str]:
        return self.flags.split(";") if self.flags else []

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


decode_standing = msgspec.json.Decoder(Standing).decode
