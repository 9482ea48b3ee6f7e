"""Alerts for a likely wrong key or broken image. docs/watching.md has their error rates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import bdtrc

from ninthcell.assessments.domain.monitoring.items import ItemReport, Option

WRONG_KEY, BROKEN_IMAGE = "wrong_key", "broken_image"

_FEWEST_RESPONSES = 15
_KEY_Z, _ABLER_Z = 3.0, 1.0
# With this few on the key, their ability cannot be compared, and their fewness is the evidence.
_DESERTED_KEY = 0.15
_FEWEST_FAULTS = 3
_FAULT_SURPRISE = 1e-4
_LOWEST_FAULT_RATE = 0.002
_NEAR_CHANCE, _FAR_FROM_CHANCE, _SHORTFALL_Z = 0.1, 0.35, 4.5


class Alert(NamedTuple):
    kind: str
    detail: str


def alerts_among(reports: Sequence[ItemReport]) -> dict[ItemReport, Alert]:
    """`reports` are those of one block, as an item's faults are judged beside the others'."""
    shown, faults = sum(r.shown for r in reports), sum(r.faults for r in reports)
    found = {}
    for report in reports:
        usual_rate = (faults - report.faults) / max(shown - report.shown, 1)
        if alert := _fails_to_load(report, usual_rate) or _wrong_key(report) or _at_chance(report):
            found[report] = alert
    return found


def _fails_to_load(report: ItemReport, usual_rate: float) -> Alert | None:
    """Someone whose browser can show nothing spoils every item alike, which is no alert."""
    faults, shown = report.faults, report.shown
    if faults < _FEWEST_FAULTS:
        return None
    surprise = bdtrc(faults - 1, shown, max(usual_rate, _LOWEST_FAULT_RATE))
    if 2 * faults < shown and surprise >= _FAULT_SURPRISE:
        return None
    return Alert(BROKEN_IMAGE, f"It failed to load {faults} times in {shown}.")


def _wrong_key(report: ItemReport) -> Alert | None:
    """The true answer draws more people than the key, and abler ones. A lure draws only more.

    Neither test needs the parameters to be right: wrong ones only rank people less well.
    """
    if report.n < _FEWEST_RESPONSES or report.chosen[report.key] == max(report.chosen):
        return None
    options = report.options()
    key, rival = options[report.key], max(options, key=lambda option: option.chosen)
    more = (rival.chosen - key.chosen) / math.sqrt(rival.chosen + key.chosen)
    abler = _z_of_ability(rival, key)
    is_deserted = key.chosen <= _DESERTED_KEY * rival.chosen
    if (more + abler) / math.sqrt(2) < _KEY_Z or not (is_deserted or abler > _ABLER_Z):
        return None
    return Alert(
        WRONG_KEY,
        f"Option {rival.number} behaves like the answer: {rival.chosen} of {report.n} chose it, "
        f"and {key.chosen} chose the key, option {key.number}.",
    )


def _z_of_ability(rival: Option, key: Option) -> float:
    """The difference in mean θ, over its SD if these people were dealt to the two at random."""
    if rival.ability is None or key.ability is None:
        return 0.0
    n, difference = rival.chosen + key.chosen, rival.ability - key.ability
    pairs = rival.chosen * key.chosen / n
    variance = (rival.scatter + key.scatter + pairs * difference**2) / (n - 1)
    return difference * math.sqrt(pairs / variance) if variance else 0.0


def _at_chance(report: ItemReport) -> Alert | None:
    """Only calibration can tell an easy item that has broken from one that was always hard."""
    expected, observed = report.expected, report.observed
    if report.provisional or report.n < _FEWEST_RESPONSES or expected is None or observed is None:
        return None
    chance = 1 / report.n_options
    error = math.sqrt(expected * (1 - expected) / report.n)
    if (
        observed > chance + _NEAR_CHANCE
        or expected < chance + _FAR_FROM_CHANCE
        or expected - observed <= _SHORTFALL_Z * error
    ):
        return None
    return Alert(
        BROKEN_IMAGE,
        f"People do no better than guessing: {observed:.0%} right, where {expected:.0%} was "
        "expected. An image may be blank or the wrong one.",
    )
