"""Scores and response times of those who finished, from a block's totals."""

import math
from typing import NamedTuple

from ninthcell.assessments.domain.monitoring.cells import UNIT, Cells
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.monitoring.standing import USABLE, decode_standing
from ninthcell.assessments.models import Score

MOST_POINTS = 300


class Abilities(NamedTuple):
    n: int
    mean: float
    sd: float | None
    mean_se: float


class Recovery(NamedTuple):
    """Estimated against true θ."""

    n: int
    correlation: float | None
    bias: float
    rmse: float


def histogram(totals: Cells, prefix: str) -> dict[int, int]:
    """Bin to count, for the cells named by `prefix` and a number."""
    cells = ((name.rpartition(" "), n) for name, n in totals.items())
    return dict(sorted((int(number), n) for (name, _, number), n in cells if name == prefix))


def abilities(totals: Cells) -> Abilities | None:
    """Of usable people."""
    if not (n := totals.get("n", 0)):
        return None
    total = totals.get("sum", 0)
    spread = n * totals.get("squares", 0) - total**2
    sd = math.sqrt(spread / (n * (n - 1))) / UNIT if n > 1 else None
    return Abilities(n, total / n / UNIT, sd, totals.get("se", 0) / n / UNIT)


def recovery(totals: Cells) -> Recovery | None:
    """Of usable simulated people."""
    if not (n := totals.get("true n", 0)):
        return None
    x, xx, y, yy, xy = (
        totals.get(name, 0)
        for name in ("true sum", "true squares", "estimate sum", "estimate squares", "products")
    )
    spread = math.sqrt((n * xx - x**2) * (n * yy - y**2))
    return Recovery(
        n=n,
        correlation=(n * xy - x * y) / spread if spread else None,
        bias=(y - x) / n / UNIT,
        rmse=math.sqrt((xx - 2 * xy + yy) / n) / UNIT,
    )


def latest_estimates(scope: Scope) -> list[tuple[float, float]]:
    """True and estimated θ of the usable people among those whose sittings ended last."""
    ended = scope.latest_shares().exclude(facts="")[:MOST_POINTS]
    scores = Score.objects.filter(sitting__in=ended.values("sitting"), block=scope.block.name)
    rows = scores.order_by("sitting").values_list(
        "sitting__share__standing", "sitting__true_theta", "theta"
    )
    return [
        (true, theta)
        for standing, true, theta in rows
        if decode_standing(standing).group == USABLE and true is not None and theta is not None
    ]
