"""The distinct values of an array, by hashing."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ninthcell.scoring.irt import Bools, Ints


def factorize(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Each number's position among the distinct ones, and those in order of appearance."""
    coded = pa.array(values).dictionary_encode()
    return coded.indices.to_numpy().astype(np.intp), coded.dictionary.to_numpy()


def repeats(positions: Ints) -> Bools:
    """Which have occurred before, of positions that are numbered in order of appearance."""
    seen: Bools = np.diff(np.maximum.accumulate(positions), prepend=-1) == 0
    return seen
