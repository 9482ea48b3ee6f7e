"""What one sitting adds to the totals.

Stored totals were made by this code: a release that changes it must empty the totals and mark
every sitting as needing scoring.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import msgspec

from ninthcell.assessments.domain.monitoring.standing import (
    FINISHED,
    USABLE,
    Standing,
    decode_standing,
)

UNIT = 10_000
"""Fractional quantities are kept as whole multiples of 1 / UNIT."""
THETA_BIN = 0.25
RT_BINS = 30
ABILITY_BAND = 0.5
TOP_BAND = 4
TIMED_OUT, FAULT = -1, -2

Cells = dict[str, int]


class Topic(NamedTuple):
    topic: str
    block: str = ""
    item: int = 0


STANDING = Topic("standing")


class TrialFacts(NamedTuple):
    item: int
    choice: int
    """The option's position in the bank, or TIMED_OUT or FAULT."""
    right: int
    rt_ms: int
    rt_bin: int
    ability: int
    """θ from the person's other trials."""
    expected: int
    """The probability of a right answer, given those other trials."""


class BlockFacts(NamedTuple):
    n_correct: int
    theta: int | None
    se: int | None
    true_theta: int | None
    trials: list[TrialFacts]


class Share(NamedTuple):
    """Both as JSON. `facts` is blank until the sitting has ended."""

    standing: str
    facts: str


_decode_facts = msgspec.json.Decoder(dict[str, BlockFacts]).decode


class Difference:
    """A change to the totals of one wave and kind."""

    def __init__(self) -> None:
        self.topics: dict[Topic, Cells] = defaultdict(lambda: defaultdict(int))

    def add(self, share: Share, sign: int) -> None:
        self.topics[STANDING][share.standing] += sign
        if not share.facts:
            return
        standing = decode_standing(share.standing)
        usable = standing.group == USABLE
        for block, facts in _decode_facts(share.facts).items():
            if standing.status == FINISHED:
                _add_person(self.topics[Topic("block", block)], standing, facts, sign)
            for trial in facts.trials:
                cells = self.topics[Topic("item", block, trial.item)]
                cells["shown"] += sign
                if trial.choice == FAULT:
                    cells["faults"] += sign
                elif usable:
                    _add_response(cells, trial, sign)


def _add_person(cells: Cells, standing: Standing, facts: BlockFacts, sign: int) -> None:
    group, theta = standing.group, facts.theta
    cells[f"{group} score {facts.n_correct}"] += sign
    for trial in facts.trials:
        if trial.choice >= 0:
            cells[f"{group} rt {trial.rt_bin}"] += sign
        elif trial.choice == TIMED_OUT:
            cells[f"{group} timeouts"] += sign
    if theta is None or facts.se is None:
        return
    cells[f"{group} theta {math.floor(theta / UNIT / THETA_BIN)}"] += sign
    if group != USABLE:
        return
    sums = {"n": 1, "sum": theta, "squares": theta**2, "se": facts.se}
    sums |= {f"form n {standing.form}": 1, f"form sum {standing.form}": theta}
    if (true := facts.true_theta) is not None:
        sums |= {"true n": 1, "true sum": true, "true squares": true**2, "products": true * theta}
        sums |= {"estimate sum": theta, "estimate squares": theta**2}
    for name, value in sums.items():
        cells[name] += sign * value


def _add_response(cells: Cells, trial: TrialFacts, sign: int) -> None:
    _, choice, right, rt_ms, rt_bin, ability, expected = trial
    band = max(-TOP_BAND, min(round(ability / (UNIT * ABILITY_BAND)), TOP_BAND))
    cells[f"n {band}"] += sign
    cells[f"right {band}"] += sign * right
    cells[f"expected {band}"] += sign * expected
    if choice == TIMED_OUT:
        return
    cells[f"chose {choice}"] += sign
    cells[f"ability {choice}"] += sign * ability
    cells[f"squares {choice}"] += sign * ability**2
    cells[f"rt {rt_bin}"] += sign
    cells["ms"] += sign * rt_ms
