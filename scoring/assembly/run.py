"""From item parameters and a request to finished forms."""

from typing import Any

import numpy as np
import pandas as pd

from ninthcell.scoring.assembly.clock import Clock
from ninthcell.scoring.assembly.constraints import constraints_of
from ninthcell.scoring.assembly.result import Assembly
from ninthcell.scoring.assembly.search import Search
from ninthcell.scoring.assembly.specification import Specification
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import normal_grid
from ninthcell.scoring.item_times import NO_TIMES
from ninthcell.scoring.parameters import to_items
from ninthcell.scoring.planning import read_bank
from ninthcell.scoring.progress import Progress, silent
from ninthcell.scoring.settings import checked
from ninthcell.scoring.tables import Source


def assemble(
    parameters: Source,
    *,
    forms: int,
    length: int,
    item_features: Source | None = None,
    responses: Source | None = None,
    scaling: float = 1.0,
    progress: Progress = silent,
    **constraints: Any,
) -> Assembly:
    """The `forms` forms of `length` items that have the most information.

    `constraints` are the other fields of `Specification`. `item_features` supplies templates and
    features, `responses` expected times, and `scaling` is catR's D. Raises InputError, naming the
    constraints in conflict, if there are no such forms.
    """
    asked = checked(Specification, {"forms": forms, "length": length, **constraints})
    clock = Clock(asked.time_limit, progress)
    bank = read_bank(parameters, responses, scaling, item_features)
    items = to_items(bank.calibrated)
    if asked.forms * asked.length > len(items):
        raise InputError(
            f"{forms} × {length} items are needed, and the bank has {len(items)} with parameters."
        )
    if asked.max_seconds is not None and bank.calibrated["seconds"].isna().any():
        raise InputError(f"A limit on duration {NO_TIMES}")

    theta, weights = normal_grid(61, 6.0)
    table = bank.calibrated.assign(accuracy=items.probability(theta) @ weights)
    information = items.information(asked.abilities)
    worth = information.sum(axis=1)
    limits = constraints_of(table, information, asked)
    chosen, bound = Search(worth, limits, asked.forms, asked.length, asked.gap, clock).run()

    form, row = np.nonzero(chosen)
    # Easy items first, as in Raven's tests: they teach the task while little is at stake.
    order = np.lexsort((-table["accuracy"].to_numpy()[row], form))
    places = {"form": form + 1, "position": np.arange(len(row)) % asked.length + 1}
    used = table.iloc[row[order]].drop(columns=list(places), errors="ignore")
    return Assembly(
        specification=asked,
        items=pd.concat([pd.DataFrame(places), used.reset_index(drop=True)], axis=1),
        bank=table,
        objective=float(worth[row].sum()),
        bound=float(bound),
        constraints=tuple(limit.name for limit in limits),
        bank_warnings=bank.warnings,
    )
