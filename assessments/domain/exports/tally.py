"""How many of an export's people reached each stage, and why some were excluded."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from ninthcell.assessments.models import Sitting
from ninthcell.scoring.screening import REASONS


@dataclass
class Tally:
    """Counts of the exported rows themselves, by wave and name, so that they cannot disagree."""

    counts: Counter[tuple[object, str]] = field(default_factory=Counter)

    def add(self, sittings: pd.DataFrame) -> None:
        finished = sittings["status"] == Sitting.Status.FINISHED.value
        excluded = finished & sittings["excluded"]
        marks = {
            "arrived": True,
            "consented": sittings["consented_at"].notna(),
            "finished": finished,
            "excluded": excluded,
            "usable": sittings["usable"],
            "overridden": finished & sittings["override"].notna(),
            **{name: excluded & sittings["reasons"].str.contains(name) for name in REASONS},
        }
        sums = pd.DataFrame(marks).astype(bool).groupby(sittings["wave"]).sum()
        for name, column in sums.items():
            self.counts.update({(wave, str(name)): n for wave, n in column.to_dict().items()})

    def total(self, name: str) -> int:
        return sum(count for (_, counted), count in self.counts.items() if counted == name)
