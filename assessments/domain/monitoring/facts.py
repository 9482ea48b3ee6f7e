"""The facts that the totals need about sittings that have ended."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from django.db import connection

from ninthcell.assessments.domain.bulk import listed
from ninthcell.assessments.domain.monitoring.cells import (
    FAULT,
    RT_BINS,
    TIMED_OUT,
    UNIT,
    BlockFacts,
    TrialFacts,
)
from ninthcell.assessments.domain.spec import TimedTest
from ninthcell.scoring.irt import Bools, Floats, Ints, Items, normal_grid

_THETA, _PRIOR = normal_grid(61, 4.5)
# Stands in for an item without parameters, so that people can still be ranked by their answers.
_TYPICAL = Items.of(1.0, 0.0, 0.2)


def block_facts(
    block: TimedTest,
    items: Items | None,
    scores: Mapping[int, Mapping[str, Any]],
    true_thetas: Mapping[int, float | None],
) -> dict[int, BlockFacts]:
    """`scores` are rows of `Score`, by sitting."""
    if not scores:
        return {}
    trials = _trial_facts(sorted(scores), block, items)
    return {
        pk: BlockFacts(
            row["n_correct"], _whole(row["theta"]), _whole(row["se"]), _whole(true_thetas[pk]), each
        )
        for pk, each in trials.items()
        for row in [scores[pk]]
    }


def _from_other_trials(
    person: Ints, curves: Floats, right: Bools, informs: Bools
) -> tuple[Floats, Floats]:
    """For each trial, θ and P(right) from the same person's other trials.

    Leaving the trial out keeps a miskeyed item from bending the expectation that it is judged by.
    `curves` has each trial's P(right) on the grid, and `person` is sorted.
    """
    likelihood = np.where(right[:, None], curves, 1 - curves)
    terms = np.log(np.maximum(likelihood, 1e-12)) * informs[:, None]
    _, starts, position = np.unique(person, return_index=True, return_inverse=True)
    others = np.add.reduceat(terms, starts)[position] - terms
    posterior = np.exp(others - others.max(axis=1, keepdims=True)) * _PRIOR
    posterior /= posterior.sum(axis=1, keepdims=True)
    return (posterior * _THETA).sum(axis=1), (posterior * curves).sum(axis=1)


def _trial_facts(
    sitting_ids: Sequence[int], block: TimedTest, items: Items | None
) -> dict[int, list[TrialFacts]]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT sitting_id, item_id, choice, correct, rt_ms, scored FROM assessments_response "
            f"WHERE sitting_id {listed('bigint')} AND block = %s AND NOT practice "
            "ORDER BY sitting_id, step",
            [msgspec.json.encode(sitting_ids).decode(), block.name],
        )
        rows = cursor.fetchall()
    if not rows:
        return {}
    sitting, item, choice, correct, rt_ms, scored = np.array(rows, dtype=float).T
    people, right, rt_ms = sitting.astype(np.intp), correct == 1, np.nan_to_num(rt_ms)
    pks, position = np.unique(item.astype(np.intp), return_inverse=True)
    curves, known = _describe(pks.tolist(), items)
    informs = known[position] & (scored == 1)
    ability, expected = _from_other_trials(people, curves[position], right, informs)
    columns = (
        item,
        np.where(np.isnan(correct), FAULT, np.nan_to_num(choice, nan=TIMED_OUT)),
        right,
        rt_ms,
        np.minimum(rt_ms * RT_BINS // block.limit_ms, RT_BINS - 1),
        UNIT * ability,
        UNIT * expected,
    )
    table = np.rint(np.column_stack(columns)).astype(np.int64).tolist()
    found: dict[int, list[TrialFacts]] = {}
    for pk, row in zip(people.tolist(), table, strict=True):
        found.setdefault(pk, []).append(TrialFacts._make(row))
    return found


def _describe(pks: list[int], items: Items | None) -> tuple[Floats, Bools]:
    """Each item's curve, and whether it tells us about θ."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT label FROM assessments_item WHERE id {listed('bigint')} ORDER BY id",
            [msgspec.json.encode(pks).decode()],
        )
        labels = [label for (label,) in cursor.fetchall()]
    curves, (typical,) = _curves(items) if items else {}, _curves(_TYPICAL).values()
    return (
        np.array([curves.get(label, typical) for label in labels]),
        np.array([items is None or label in curves for label in labels]),
    )


@lru_cache(maxsize=32)
def _curves(items: Items) -> dict[str, Floats]:
    return dict(zip(items.ids, items.probability(_THETA), strict=True))


def _whole(value: float | None) -> int | None:
    return None if value is None or math.isnan(value) else round(value * UNIT)
