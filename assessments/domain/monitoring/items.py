"""How each item is doing, and alerts for a likely wrong key or broken image."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import bdtrc

from ninthcell.assessments.domain.monitoring.cells import ABILITY_BAND, TOP_BAND, UNIT, Cells
from ninthcell.assessments.domain.monitoring.distributions import histogram
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.models import Item

WRONG_KEY, BROKEN_IMAGE = "wrong_key", "broken_image"

_FEWEST_RESPONSES = 15
_KEY_EVIDENCE = math.log(10_000)
# With this few on the key, their ability cannot be compared, and their fewness is the evidence.
_DESERTED_KEY = 0.15
_FEWEST_FAULTS = 3
_FAULT_SURPRISE = 1e-4
_LOWEST_FAULT_RATE = 0.002
_NEAR_CHANCE, _FAR_FROM_CHANCE, _SHORTFALL_Z = 0.1, 0.35, 4.5

_BANDS = [(f"n {b}", f"right {b}", f"expected {b}") for b in range(-TOP_BAND, TOP_BAND + 1)]
_CHOSE = [f"chose {option}" for option in range(8)]


class Alert(NamedTuple):
    kind: str
    detail: str


class Option(NamedTuple):
    number: int
    """From 1, in the bank's order."""
    chosen: int
    share: float
    ability: float | None
    """The mean θ, from their other trials, of those who chose it."""
    is_key: bool


class Band(NamedTuple):
    ability: float
    n: int
    observed: float
    expected: float


@dataclass(eq=False)
class ItemReport:
    """Faults are counted in every sitting that has ended, and the rest among usable people."""

    id: int
    label: str
    key: int
    n_options: int
    calibrated: bool
    """Whether the item has parameters, without which nothing is expected of it."""
    cells: Cells
    simulated: bool = False
    """Simulated people answer from the key and see no image, so can show neither to be wrong."""
    usual_fault_rate: float = 0.0

    def __post_init__(self) -> None:
        cell = self.cells.get
        self.shown, self.faults = cell("shown", 0), cell("faults", 0)
        self.n = sum([cell(n, 0) for n, _, _ in _BANDS])
        self._chosen = [cell(name, 0) for name in _CHOSE[: self.n_options]]
        self.answered = sum(self._chosen)
        self.timeouts = self.n - self.answered
        self.observed = self._chosen[self.key] / self.n if self.n else None
        self.mean_rt = cell("ms", 0) / self.answered / 1000 if self.answered else None
        self.expected = self.difference = None
        if self.calibrated and self.observed is not None:
            self.expected = sum([cell(name, 0) for _, _, name in _BANDS]) / self.n / UNIT
            self.difference = self.observed - self.expected

    def options(self) -> list[Option]:
        return [
            Option(k + 1, n, n / max(self.n, 1), self._ability(k) if n else None, k == self.key)
            for k, n in enumerate(self._chosen)
        ]

    def bands(self) -> list[Band]:
        cell = self.cells.get
        return [
            Band(
                b * ABILITY_BAND, n, cell(f"right {b}", 0) / n, cell(f"expected {b}", 0) / n / UNIT
            )
            for b, n in histogram(self.cells, "n").items()
        ]

    def alert(self) -> Alert | None:
        if self._fails_to_load():
            return Alert(BROKEN_IMAGE, f"It failed to load {self.faults} times in {self.shown}.")
        if self.simulated or self.n < _FEWEST_RESPONSES:
            return None
        rival = max(range(self.n_options), key=self._chosen.__getitem__)
        if rival != self.key and self._behaves_as_key(rival):
            return Alert(
                WRONG_KEY,
                f"Option {rival + 1} behaves like the answer: {self._chosen[rival]} of {self.n} "
                f"chose it, and {self._chosen[self.key]} chose the key, option {self.key + 1}.",
            )
        if self._has_fallen_to_chance():
            return Alert(
                BROKEN_IMAGE,
                f"People do no better than guessing: {self.observed:.0%} right, where "
                f"{self.expected:.0%} was expected. An image may be blank or the wrong one.",
            )
        return None

    def _fails_to_load(self) -> bool:
        """Someone whose browser can show nothing spoils every item alike, which is no alert."""
        if self.faults < _FEWEST_FAULTS:
            return False
        usual = max(self.usual_fault_rate, _LOWEST_FAULT_RATE)
        surprise = bdtrc(self.faults - 1, self.shown, usual)
        return bool(2 * self.faults >= self.shown or surprise < _FAULT_SURPRISE)

    def _behaves_as_key(self, rival: int) -> bool:
        """A likelihood ratio of the two keys. A lure passes it too, but draws the less able."""
        cell, on_key = self.cells.get, self._chosen[self.key]
        evidence = (cell(f"weight {rival}", 0) - cell(f"weight {self.key}", 0)) / UNIT
        if evidence < _KEY_EVIDENCE:
            return False
        deserted = on_key <= _DESERTED_KEY * self._chosen[rival]
        return deserted or self._ability(rival) > self._ability(self.key)

    def _has_fallen_to_chance(self) -> bool:
        if self.expected is None or self.observed is None:
            return False
        chance = 1 / self.n_options
        error = math.sqrt(self.expected * (1 - self.expected) / self.n)
        return (
            self.observed <= chance + _NEAR_CHANCE
            and self.expected >= chance + _FAR_FROM_CHANCE
            and self.expected - self.observed > _SHORTFALL_Z * error
        )

    def _ability(self, option: int) -> float:
        return self.cells.get(f"ability {option}", 0) / self._chosen[option] / UNIT


def item_reports(scope: Scope) -> list[ItemReport]:
    """For each item shown in a sitting that has ended, in the bank's order."""
    totals = scope.totals("item")
    calibrated = set(scope.items.ids if scope.items else ())
    shown = sum(cells.get("shown", 0) for cells in totals.values())
    faults = sum(cells.get("faults", 0) for cells in totals.values())
    stored = Item.objects.filter(bank=scope.pinned.bank_id).order_by("id")
    reports = [
        ItemReport(pk, label, key, len(options), label in calibrated, cells, scope.is_simulated)
        for pk, label, key, options in stored.values_list("id", "label", "key", "options")
        if (cells := totals.get(pk))
    ]
    for report in reports:
        report.usual_fault_rate = (faults - report.faults) / max(shown - report.shown, 1)
    return reports
