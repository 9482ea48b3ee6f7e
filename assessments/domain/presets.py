"""Ready-made studies."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np
from django.contrib.auth.models import User

from ninthcell.assessments.domain.bank_access import find_bank
from ninthcell.assessments.domain.bank_store import item_table, save_bank
from ninthcell.assessments.domain.banks import generate_bank
from ninthcell.assessments.domain.banks.mars_designs import (
    CALIBRATION_SETS,
    LONG_FORMS,
    SHORT_FORMS,
)
from ninthcell.assessments.domain.banks.mars_retest import RETEST_FORMS
from ninthcell.assessments.domain.spec import (
    Adaptive,
    Bonus,
    Forms,
    Recruitment,
    Sets,
    StudySpec,
    TimedTest,
    WaveSpec,
)
from ninthcell.assessments.models import Bank
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.rules import ExclusionRules

DEMO_BANK = "demo"
_DEMO_TEMPLATES = 48
_SAMPLE_LENGTH = 12


class Preset(NamedTuple):
    description: str
    bank: str
    """The bank used unless another is named."""
    design: Callable[[Bank], Forms | Sets | Adaptive]
    bonus: str = "0.00"
    waves: tuple[WaveSpec, ...] = (WaveSpec(),)


def _published_forms(forms: dict[str, str], bank: Bank) -> Forms:
    clones = {
        "/".join(str(features.get(key)) for key in ("template", "distractor", "shape_set")): label
        for label, features in bank.items.values_list("label", "features")
    }
    for clone in " ".join(forms.values()).split():
        if bank.kind != Bank.Kind.MARS or clone not in clones:
            raise InputError(f"The bank {bank.name} lacks the MaRs-IB's item {clone}.")
    return Forms({name: [clones[c] for c in form.split()] for name, form in forms.items()})


def _calibration_sets(bank: Bank) -> Sets:
    if bank.kind != Bank.Kind.MARS:
        raise InputError(f"The bank {bank.name} is not the MaRs-IB.")
    return Sets([list(group.split()) for group in CALIBRATION_SETS.split("|")], swap_pairs=True)


def _easy_to_hard(bank: Bank) -> Sets:
    table = item_table(bank, bank.latest_parameters())
    difficulty = (table["beta"] / table["alpha"]).groupby(table["family"], sort=False).mean()
    if difficulty.notna().any():
        difficulty = difficulty.dropna().sort_values(kind="stable")
    groups = np.array_split(difficulty.index.to_numpy(), min(_SAMPLE_LENGTH, len(difficulty)))
    return Sets([list(group) for group in groups])


def _every_family(bank: Bank) -> Sets:
    return Sets([[family] for family in item_table(bank, None)["family"].unique()])


def _adaptive(bank: Bank) -> Adaptive:
    return Adaptive()


PRESETS = {
    "demo": Preset(
        "12 puzzles from easy to hard, drawn from the whole bank", DEMO_BANK, _easy_to_hard
    ),
    "mars-short": Preset(
        "MaRs-IB: one of the three published 12-item forms, about 3 minutes",
        "mars-ib",
        partial(_published_forms, SHORT_FORMS),
        "0.75",
    ),
    "mars-long": Preset(
        "MaRs-IB: one of the two published 24-item forms, about 6 minutes",
        "mars-ib",
        partial(_published_forms, LONG_FORMS),
        "1.50",
    ),
    "mars-calibration": Preset(
        "MaRs-IB: 16 of the 64 templates, as in the calibration study",
        "mars-ib",
        _calibration_sets,
        "0.50",
    ),
    "mars-adaptive": Preset(
        "MaRs-IB: 18 items chosen adaptively, as precise as a long form",
        "mars-ib",
        _adaptive,
        "1.00",
    ),
    "mars-retest": Preset(
        "MaRs-IB in two waves, on parallel 12-item forms that share no template",
        "mars-ib",
        partial(_published_forms, RETEST_FORMS),
        "0.75",
        (WaveSpec(), WaveSpec(audience="finished")),
    ),
    "adaptive": Preset(
        "18 items chosen adaptively from any bank with parameters", DEMO_BANK, _adaptive
    ),
    "whole-bank": Preset("One item of every family, in the bank's order", DEMO_BANK, _every_family),
}


def spec_for_design(bank: Bank, design: Forms | Sets | Adaptive) -> StudySpec:
    """A one-block study under the published protocol."""
    # The published counts were set for 16 trials, and an adaptive test's length can vary.
    rules = ExclusionRules(counts_per_trials=16 if isinstance(design, Adaptive) else 0)
    return StudySpec(blocks=[TimedTest("puzzles", bank.name, design)], exclusions=rules)


def preset_spec(name: str, bank_name: str = "", user: User | None = None) -> StudySpec:
    """The demo's bank is generated the first time that a preset needs it."""
    preset = PRESETS[name]
    bank_name = bank_name or preset.bank
    if bank_name == DEMO_BANK and not Bank.objects.filter(name=DEMO_BANK).exists():
        save_bank(DEMO_BANK, generate_bank(templates=_DEMO_TEMPLATES))
    bank = find_bank(bank_name, user)
    plain = spec_for_design(bank, preset.design(bank))
    return StudySpec(
        blocks=plain.blocks,
        exclusions=plain.exclusions,
        recruitment=Recruitment(also_anonymous=name == "demo"),
        show_score=name == "demo",
        bonus=Bonus(Decimal(preset.bonus)),
        waves=list(preset.waves),
    )
