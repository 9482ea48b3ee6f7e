"""Who a row of responses belongs to."""

import numpy as np

from ninthcell.scoring import tables
from ninthcell.scoring.distinct import factorize, repeats
from ninthcell.scoring.irt import Ints
from ninthcell.scoring.responses.names import OCCASION
from ninthcell.scoring.tables import Table, find_column


def read_people(table: Table, column: str) -> tuple[Ints, tuple[str, ...], dict[str, list[str]]]:
    """Each row's person, their names, and their labels where waves or blocks set them apart."""
    parts = {"participant": tables.categories(table, column)}
    for name in OCCASION:
        # Without waves, a block is taken to be a part of one test. In our export it is a test.
        if (found := find_column(table, name)) and find_column(table, "wave"):
            parts[name] = tables.categories(table, found, blank=True)
    person, people = parts["participant"]
    if all(len(names) <= 1 for _, names in list(parts.values())[1:]):
        return person, people, {}
    for positions, names in list(parts.values())[1:]:
        person = factorize(person * len(names) + positions)[0]
    first = np.flatnonzero(~repeats(person))
    labels = {
        label: [names[position] for position in positions[first].tolist()]
        for label, (positions, names) in parts.items()
    }
    return person, tuple(map("/".join, zip(*labels.values(), strict=True))), labels
