"""A table of the validation, with the figures that missed their tolerance."""

from dataclasses import dataclass, field


@dataclass
class Table:
    name: str
    rows: list[dict[str, object]] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def expect(self, holds: bool, what: str) -> None:
        if not holds:
            self.misses.append(f"{self.name}: {what}")

    def near(self, found: float, expected: float, tolerance: float, what: str) -> None:
        self.expect(abs(found - expected) <= tolerance, f"{what} is {found:.4f}, not {expected}")


def number(value: float, decimals: int = 3) -> str:
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")
