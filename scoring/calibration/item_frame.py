"""A calibration's table of items."""

import numpy as np
import pandas as pd

from ninthcell.scoring.calibration.marginals import COLUMNS
from ninthcell.scoring.calibration.notes import Notes
from ninthcell.scoring.calibration.sample import Sample
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.parameters import PARAMETERS
from ninthcell.scoring.screening import names_marked

ESTIMATES = (*PARAMETERS, *(f"{name}_{column}" for name in PARAMETERS for column in COLUMNS[1:]))


def item_frame(sample: Sample, table: Floats, notes: Notes, converged: bool) -> pd.DataFrame:
    """`table` is what `Estimate.items` gives."""
    wrong, right = sample.patterns.counts.T
    n = wrong + right
    used = {note: marked for note, marked in notes.items() if marked.any()}
    columns = {
        "item_id": sample.item_ids,
        **dict(zip(ESTIMATES, np.concatenate([table[:, 0], *table[:, 1:]]), strict=True)),
        **({"family": sample.families} if sample.families else {}),
        "n": n.astype(int),
        "accuracy": right / n,
        "anchored": sample.anchored.astype(int),
        "note": list(map(";".join, names_marked(used))) if used else [""] * len(n),
        "converged": np.full(len(n), int(converged)),
    }
    return pd.DataFrame(columns, copy=False)
