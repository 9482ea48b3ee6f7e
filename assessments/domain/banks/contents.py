"""What a stored bank offers to calibration and planning."""

from collections import defaultdict
from contextlib import suppress

from ninthcell.assessments.domain.bank_store import Feature
from ninthcell.assessments.domain.presets import PRESETS
from ninthcell.assessments.domain.spec import Forms
from ninthcell.assessments.models import Bank
from ninthcell.scoring.errors import InputError


def feature_levels(bank: Bank) -> dict[str, list[Feature]]:
    """The values, in order, of each feature that varies among the test items."""
    levels: dict[str, set[Feature]] = defaultdict(set)
    for features in bank.items.filter(practice=False).values_list("features", flat=True):
        for name, value in features.items():
            levels[name].add(value)
    return {
        name: sorted(values, key=lambda value: (isinstance(value, str), value))
        for name, values in sorted(levels.items())
        if len(values) > 1
    }


def published_forms(bank: Bank) -> dict[str, Forms]:
    """The fixed forms of the presets whose items are all in this bank, by preset."""
    found = {}
    for name, preset in PRESETS.items() if bank.kind == Bank.Kind.MARS else ():
        with suppress(InputError):
            if isinstance(design := preset.design(bank), Forms):
                found[name] = design
    return found
