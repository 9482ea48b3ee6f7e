"""How each item is doing, from its totals."""

from dataclasses import dataclass
from typing import NamedTuple

from ninthcell.assessments.domain.monitoring.cells import ABILITY_BAND, TOP_BAND, UNIT, Cells
from ninthcell.assessments.domain.monitoring.distributions import histogram
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.models import Item

_BANDS = [(f"n {b}", f"right {b}", f"expected {b}") for b in range(-TOP_BAND, TOP_BAND + 1)]


class Option(NamedTuple):
    number: int
    """From 1, in the bank's order."""
    chosen: int
    share: float
    ability: float | None
    """The mean θ, from their other trials, of those who chose it."""
    scatter: float
    """The sum of their squared distances from that mean."""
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
    cells: Cells
    has_parameters: bool = False
    """Without them, nothing is expected of the item."""
    provisional: bool = False

    def __post_init__(self) -> None:
        cell = self.cells.get
        self.shown, self.faults = cell("shown", 0), cell("faults", 0)
        self.n = sum([cell(n, 0) for n, _, _ in _BANDS])
        self.chosen = [cell(f"chose {option}", 0) for option in range(self.n_options)]
        self.answered = sum(self.chosen)
        self.timeouts = self.n - self.answered
        self.observed = self.chosen[self.key] / self.n if self.n else None
        self.mean_rt = cell("ms", 0) / self.answered / 1000 if self.answered else None
        self.expected = self.difference = None
        if self.has_parameters and self.observed is not None:
            self.expected = sum([cell(name, 0) for _, _, name in _BANDS]) / self.n / UNIT
            self.difference = self.observed - self.expected

    def options(self) -> list[Option]:
        return [self._option(position) for position in range(self.n_options)]

    def bands(self) -> list[Band]:
        cell = self.cells.get
        return [
            Band(
                b * ABILITY_BAND, n, cell(f"right {b}", 0) / n, cell(f"expected {b}", 0) / n / UNIT
            )
            for b, n in histogram(self.cells, "n").items()
        ]

    def _option(self, position: int) -> Option:
        n, is_key = self.chosen[position], position == self.key
        if not n:
            return Option(position + 1, 0, 0.0, None, 0.0, is_key)
        total = self.cells.get(f"ability {position}", 0)
        scatter = (n * self.cells.get(f"squares {position}", 0) - total**2) / n / UNIT**2
        return Option(position + 1, n, n / self.n, total / n / UNIT, scatter, is_key)


def item_reports(scope: Scope) -> list[ItemReport]:
    """For each item shown in a sitting that has ended, in the bank's order."""
    totals = scope.totals("item")
    known, provisional = set(scope.items.ids if scope.items else ()), scope.is_provisional
    stored = Item.objects.filter(bank=scope.pinned.bank_id).order_by("id")
    return [
        ItemReport(pk, label, key, len(options), cells, label in known, provisional)
        for pk, label, key, options in stored.values_list("id", "label", "key", "options")
        if (cells := totals.get(pk))
    ]
