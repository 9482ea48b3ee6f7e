"""Exclusion thresholds, as data. They are also the `[exclusions]` table of a study file."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=10_000)]


class ExclusionRules(Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are those of Zorowitz et al. (2023). A count of 0 turns its rule off."""

    rapid_seconds: Annotated[float, Meta(ge=0, le=3600)] = 3.0
    """An answer faster than this is a rapid guess."""
    rapid_trials: Count = 4
    timeouts: Count = 4
    small_window_trials: Count = 1
    technical_faults: Count = 1
    failed_attention_checks: Count = 1
    unfinished: bool = True
    counts_per_trials: Count = 0
    """If set, `rapid_trials` and `timeouts` rise in proportion on tests longer than this."""
