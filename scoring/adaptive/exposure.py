"""Exposure control with a ceiling, which needs no record of other people.

Each sitting is dealt one of 20 overlapping decks and takes its best items from that deck. An item
in 9 decks thus reaches at most 9 people in 20. This is item-ineligibility control (van der Linden
and Veldkamp, 2004) with fixed probabilities. Drawing among the best few items is no substitute:
on the MaRs-IB, the best clone still reaches half of all people whether 5 or 8 are drawn from.

Every item has a home deck, and a sitting opens with an item whose home is its deck. The first
item therefore records the deal, and nothing else needs storing.
"""

import numpy as np
from numpy.typing import NDArray

from ninthcell.scoring.irt import Ints

DECKS = 20
UNDEALT = -1

# Not 0: when a deck runs out, the test keeps its length and gives up the ceiling.
_OUTSIDE = 1e-12


class Decks:
    def __init__(self, worth: NDArray[np.float32], max_exposure: float) -> None:
        """Items are dealt round in order of `worth`, so that all decks are about as good."""
        self.home: Ints = np.argsort(np.argsort(-worth, kind="stable")) % DECKS
        steps_from_home = (np.arange(DECKS)[:, None] - self.home) % DECKS
        member = steps_from_home < int(max_exposure * DECKS + 1e-9)
        opener = steps_from_home == 0
        self._factors = np.where(np.vstack([member, opener]), 1, _OUTSIDE).astype(np.float32)

    def hands(self, deck: Ints, rng: np.random.Generator) -> Ints:
        """What each sitting chooses from: its deck or, until it has one, the openers of any."""
        opening = DECKS + (rng.random(len(deck)) * DECKS).astype(np.intp)
        return np.where(deck == UNDEALT, opening, deck)

    def factors(self, hands: Ints, items: Ints | slice) -> NDArray[np.float32]:
        """What to multiply each sitting's gains by, so that the items of its hand come first."""
        return self._factors[:, items][hands]
