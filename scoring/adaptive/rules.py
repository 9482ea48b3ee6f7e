"""The rules of an adaptive test, as data. They are also the `[adaptive]` table of a study file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_LENGTH = 500

Length = Annotated[int, Meta(ge=1, le=MAX_LENGTH)]
Criterion = Literal["variance", "variance-per-second", "information"]


class AdaptiveRules(Struct, frozen=True, forbid_unknown_fields=True):
    """Lengths count scored items. New items and replacements for faults come on top."""

    max_items: Length = 18
    min_items: Length = 8
    """Neither `target_se` nor `max_seconds` stops a test sooner. `max_items` does."""
    target_se: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """Stop once the posterior SD of θ is this small. 0 turns the rule off."""
    max_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 0.0
    """Start no item after this much time on items. 0 turns the rule off."""
    criterion: Criterion = "variance"
    """Least expected posterior variance, its fall per expected second, or Fisher information."""
    exposure_control: bool = True
    max_exposure: Annotated[float, Meta(ge=0.05, le=1)] = 0.45
    """The share of people who may see any one scored item, rounded down to a multiple of 0.05."""
    new_items: Annotated[int, Meta(ge=0, le=100)] = 0
    """Uncalibrated items mixed in at random places. They are not scored."""
    spare_items: Annotated[int, Meta(ge=0, le=100)] = 3
    """How many items lost to a technical fault are replaced."""

    @property
    def fixed_length(self) -> bool:
        return not (self.target_se or self.max_seconds)
