"""A stored bank in a few lines."""

from ninthcell.assessments.models import Bank


def summarise(bank: Bank) -> dict[str, str]:
    """Text by heading."""
    tested = bank.items.filter(practice=False)
    count, templates = tested.count(), tested.values("family").distinct().count()
    lines = {
        "Items": f"{count:,}" + (f" from {templates:,} templates" if 1 < templates < count else ""),
        "Practice": str(bank.items.filter(practice=True).count() or "none"),
        "Parameters": _parameters(bank),
        "Colours": bank.colour_set,
        "Licence": bank.licence,
        "Credit": bank.credit,
    }
    return {heading: text for heading, text in lines.items() if text}


def _parameters(bank: Bank) -> str:
    latest = bank.latest_parameters()
    if latest is None:
        return "none, so studies give sum scores and no θ"
    status = ", provisional" if latest.provisional else ""
    count = len(latest.columns["item_id"])
    return f"version {latest.version}{status}, for {count:,} of the items ({latest.source})"
