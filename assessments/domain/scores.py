"""The scores and verdicts of record, for every sitting that the database marks as needing them."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import F, Sum
from msgspec.structs import replace

from ninthcell.assessments.domain.bulk import insert_rows, update_rows
from ninthcell.assessments.domain.monitoring import summaries
from ninthcell.assessments.domain.monitoring.scored import Pending, ScoredBlock, shares_of
from ninthcell.assessments.domain.payments.bonus import earned_bonus
from ninthcell.assessments.domain.spec import Adaptive, StudySpec, TimedTest
from ninthcell.assessments.domain.studies import announce_data, spec_of
from ninthcell.assessments.domain.trial_data import (
    StoredTrials,
    items_of,
    stored_trials,
    with_parameters,
)
from ninthcell.assessments.models import AnswerSheet, Score, Sitting, Study
from ninthcell.scoring import flags
from ninthcell.scoring.irt import Floats, Items
from ninthcell.scoring.scores import score_trials
from ninthcell.scoring.screening import REASONS, screen
from ninthcell.scoring.trials import Trials

logger = logging.getLogger(__name__)

IMPOSSIBLE_TIME = "impossible_time"
FLAGS = {
    **flags.FLAGS,
    IMPOSSIBLE_TIME: "The browser reported a time that the server's clock rules out.",
}
# Bounds both memory and how long participants' answers can wait for SQLite's write lock.
_SITTINGS_PER_COMMIT = 500
_ESTIMATES = ("theta", "se", "lower", "upper", "person_fit", "provisional")


@dataclass(frozen=True, eq=False)
class BlockResult:
    """Each list and array has an entry for each sitting."""

    items: Items | None
    rows: list[dict[str, Any] | None]
    reasons: list[tuple[str, ...]]
    flags: list[list[str]]
    n_items: list[int]
    faults: list[int]
    merit: Floats
    """The share of the bonus earned, times `n_items`."""


def anything_to_score() -> bool:
    return Sitting.objects.filter(needs_scoring=True).exists()


def score_pending(only: Study | None = None) -> set[int]:
    """Returns the studies that changed. Running it twice, or in two workers, is harmless."""
    changed: set[int] = set()
    pending = Sitting.objects.filter(needs_scoring=True).order_by("id")
    if only:
        # "+ 0" keeps SQLite on the small index of unscored sittings.
        pending = pending.alias(own=F("study_id") + 0).filter(own=only.pk)
    last = 0
    while chunk := list(
        pending.filter(id__gt=last).values_list(*Pending._fields)[:_SITTINGS_PER_COMMIT]
    ):
        by_study = defaultdict(list)
        for sitting in map(Pending._make, chunk):
            by_study[sitting.study_id].append(sitting)
        # Read after the sittings: a change of rules since then has raised their revisions.
        for study in Study.objects.filter(pk__in=by_study):
            try:
                _score(study, by_study[study.pk])
            except Exception as error:
                if only or isinstance(error, DatabaseError):
                    raise
                # Its sittings stay marked, and must not hold up every other study's.
                logger.exception("The study %s could not be scored", study.name)
            else:
                changed.add(study.pk)
        last = chunk[-1][0]
    return changed


def evaluate(
    study: Study, sittings: list[Pending]
) -> tuple[list[dict[str, Any]], list[ScoredBlock]]:
    """Each sitting's verdict and each block's scores, for ascending ids. Nothing is stored."""
    spec = spec_of(study)
    ids = [sitting.id for sitting in sittings]
    pinned = dict(study.block_banks.values_list("block", "parameter_set"))
    unfinished = [sitting.status != Sitting.Status.FINISHED for sitting in sittings]
    failed_checks = _failed_checks(spec, ids)
    blocks = [
        _score_block(spec, block, pinned[block.name], ids, unfinished, failed_checks)
        for block in spec.tests
    ]
    verdicts = [_verdict(spec, sitting, blocks, n) for n, sitting in enumerate(sittings)]
    scored = [
        ScoredBlock(test, b.items, b.rows) for test, b in zip(spec.tests, blocks, strict=True)
    ]
    return verdicts, scored


def _score(study: Study, sittings: list[Pending]) -> None:
    ids = [sitting.id for sitting in sittings]
    verdicts, blocks = evaluate(study, sittings)
    shares = shares_of(sittings, verdicts, blocks)
    with transaction.atomic():
        # A sitting that has moved on, or is locked because it is moving on, waits for the next run.
        locked = Sitting.objects.select_for_update(skip_locked=True, no_key=True).filter(pk__in=ids)
        current = set(locked.values_list("id", "revision", "override", "needs_scoring"))
        kept = [
            n for n, s in enumerate(sittings) if (s.id, s.revision, s.override, True) in current
        ]
        update_rows(Sitting, [verdicts[n] for n in kept])
        rows = [row for block in blocks for n in kept if (row := block.rows[n])]
        insert_rows(Score, rows, replace_on=("sitting_id", "block"))
        summaries.count({ids[n]: shares[ids[n]] for n in kept if ids[n] in shares})
    announce_data(study.pk)


def _failed_checks(spec: StudySpec, ids: list[int]) -> list[int]:
    failed: dict[int, int] = {}
    if len(spec.blocks) > len(spec.tests):
        sheets = AnswerSheet.objects.filter(sitting__in=ids, failed_checks__gt=0)
        failed = dict(sheets.values_list("sitting").annotate(Sum("failed_checks")))
    return [failed.get(pk, 0) for pk in ids]


def _score_block(
    spec: StudySpec,
    block: TimedTest,
    parameter_set_id: int | None,
    ids: list[int],
    unfinished: list[bool],
    failed_checks: list[int],
) -> BlockResult:
    stored = stored_trials(ids, block.name)
    trials = stored.trials.select(stored.counted)
    items = None if parameter_set_id is None else items_of(parameter_set_id)
    rules = spec.exclusions
    if not block.screened:
        rules = replace(rules, rapid_trials=0, timeouts=0)
    scores = score_trials(
        trials if items is None else with_parameters(trials, items),
        items,
        review=True,
        focus_losses=np.bincount(stored.trials.person, stored.focus_losses, len(ids)),
    )
    n_items, n_correct = trials.count(trials.scored), trials.count(trials.right)
    columns = {
        "sitting_id": ids,
        "block": [block.name] * len(ids),
        "parameter_set_id": [parameter_set_id] * len(ids),
        "n_items": n_items.tolist(),
        "n_correct": n_correct.tolist(),
        **{name: scores[name].tolist() for name in _ESTIMATES},
        **_times(stored.trials, block.limit_ms / 1000),
    }
    # NaN is written as JSON's null.
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    started = stored.trials.count(np.ones_like(stored.counted)) > 0
    # An adaptive test holds everyone near the same proportion correct, so it pays by percentile.
    by_percentile = np.nan_to_num(scores["percentile"].to_numpy(float)) / 100 * n_items
    return BlockResult(
        items=items,
        rows=[row if any_trial else None for row, any_trial in zip(rows, started, strict=True)],
        reasons=screen(trials, rules, unfinished=unfinished, failed_checks=failed_checks),
        flags=_flags(scores, stored),
        n_items=n_items.tolist(),
        faults=trials.count(trials.fault).tolist(),
        merit=by_percentile if isinstance(block.design, Adaptive) else n_correct.astype(float),
    )


def _times(trials: Trials, limit: float) -> dict[str, list[float]]:
    people = len(trials.people)
    spent = np.where(trials.timed_out, limit, np.nan_to_num(trials.rt))
    median = pd.Series(trials.rt).groupby(trials.person).median().reindex(range(people))
    return {
        "seconds": np.bincount(trials.person, spent, people).tolist(),
        "median_rt": median.tolist(),
    }


def _flags(scores: pd.DataFrame, stored: StoredTrials) -> list[list[str]]:
    impossible = stored.trials.count(stored.impossible_time) > 0
    return [
        names.split(";") + [IMPOSSIBLE_TIME] * bool(flagged)
        for names, flagged in zip(scores["flags"].tolist(), impossible, strict=True)
    ]


def _verdict(
    spec: StudySpec, sitting: Pending, blocks: list[BlockResult], n: int
) -> dict[str, Any]:
    reasons = {reason for block in blocks for reason in block.reasons[n]}
    raised = {flag for block in blocks for flag in block.flags[n]}
    if sitting.kind == Sitting.Kind.SIMULATED:
        # Simulated people report human times without waiting them out.
        raised.discard(IMPOSSIBLE_TIME)
    bonus = None
    if sitting.status == Sitting.Status.FINISHED:
        bonus = earned_bonus(
            spec.bonus.maximum,
            merit=sum(block.merit[n] for block in blocks),
            trials=sum(block.n_items[n] for block in blocks),
            faults=sum(block.faults[n] for block in blocks),
        )
    return {
        "id": sitting.id,
        "needs_scoring": False,
        "excluded": bool(reasons),
        "reasons": ";".join([reason for reason in REASONS if reason in reasons]),
        "flags": ";".join([flag for flag in FLAGS if flag in raised]),
        "bonus": bonus,
    }
