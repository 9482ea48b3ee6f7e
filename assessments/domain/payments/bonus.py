"""What a finished sitting earns."""

from decimal import ROUND_HALF_UP, Decimal

# The page stops at the second fault in a row, so a browser that cannot show the images costs two.
_EXCUSED_FAULTS = 2


def earned_bonus(maximum: Decimal, merit: float, trials: int, faults: int) -> Decimal:
    """`merit` is what the scored `trials` earned, at 1 each at most.

    A browser reports its own faults, so excusing them all would pay in full for one right answer.
    """
    counted = trials + max(faults - _EXCUSED_FAULTS, 0)
    return (maximum * Decimal(merit) / max(counted, 1)).quantize(Decimal("0.01"), ROUND_HALF_UP)
