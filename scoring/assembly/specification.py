"""What a set of forms must be like, as data."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=500)]
Ability = Annotated[float, Meta(ge=-6, le=6)]


class FeatureCount(Struct, frozen=True, forbid_unknown_fields=True):
    """Each form has from `minimum` to `maximum` items whose `column` holds `value`."""

    column: str
    value: str | float
    minimum: Count = 0
    maximum: Count = 500


class Specification(Struct, frozen=True, forbid_unknown_fields=True):
    """No form has two clones of a template, and no item is in two forms, whatever else is asked."""

    forms: Annotated[int, Meta(ge=1, le=50)]
    length: Annotated[int, Meta(ge=1, le=500)]
    abilities: Annotated[tuple[Ability, ...], Meta(min_length=1, max_length=25)] = (
        -1.0,
        -0.5,
        0.0,
        0.5,
        1.0,
    )
    """The objective is information summed over these θ and over forms."""
    tolerance: Annotated[float, Meta(ge=0, le=1e6)] | None = 0.1
    """The most that any two forms may differ in information, at each ability."""
    min_accuracy: Share | None = None
    max_accuracy: Share | None = None
    """Of each form: the expected proportion correct when θ ~ N(0, 1)."""
    max_seconds: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    """Of each form: the sum of its items' expected times."""
    templates: Literal["any", "same", "disjoint"] = "any"
    match: tuple[str, ...] = ()
    """With the same templates, columns in which a template's clones must agree across forms."""
    counts: tuple[FeatureCount, ...] = ()
    required: tuple[str | int, ...] = ()
    """Ids of items that must be in one of the forms."""
    barred: tuple[str | int, ...] = ()
    barred_templates: tuple[str | int, ...] = ()
    gap: Share = 1e-4
    """Stop once no solution can be better by more than this share."""
    time_limit: Annotated[float, Meta(gt=0, le=86_400)] = 30.0
