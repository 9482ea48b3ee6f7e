"""Turning a scoring worker's results into each sitting's share of the totals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from ninthcell.assessments.domain.monitoring.cells import BlockFacts, Share
from ninthcell.assessments.domain.monitoring.facts import block_facts
from ninthcell.assessments.domain.monitoring.standing import ABANDONED, FINISHED, Standing
from ninthcell.assessments.domain.monitoring.summaries import Counted
from ninthcell.assessments.domain.spec import TimedTest
from ninthcell.assessments.models import Sitting
from ninthcell.scoring.irt import Items

_PREVIEW = Sitting.Kind.PREVIEW.value

Row = Mapping[str, Any]


class Pending(NamedTuple):
    """The columns of a sitting that awaits scoring."""

    id: int
    study_id: int
    wave_id: int
    revision: int
    status: str
    kind: str
    stage: str
    block: str
    form: str
    override: bool | None
    true_theta: float | None


class ScoredBlock(NamedTuple):
    spec: TimedTest
    items: Items | None
    rows: Sequence[Row | None]
    """Of `Score`, one for each sitting."""


def shares_of(
    sittings: Sequence[Pending], verdicts: Sequence[Row], blocks: Sequence[ScoredBlock]
) -> dict[int, Counted]:
    """Trials enter the totals once, when a sitting ends, and not again after every answer."""
    ended = {n: s for n, s in enumerate(sittings) if s.status in (FINISHED, ABANDONED)}
    true_thetas = {sitting.id: sitting.true_theta for sitting in ended.values()}
    facts: dict[int, dict[str, BlockFacts]] = {}
    for block in blocks:
        scores = {sitting.id: row for n, sitting in ended.items() if (row := block.rows[n])}
        for pk, found in block_facts(block.spec, block.items, scores, true_thetas).items():
            facts.setdefault(pk, {})[block.spec.name] = found
    return {
        sitting.id: Counted(sitting.wave_id, sitting.kind, _share(sitting, verdict, facts))
        for sitting, verdict in zip(sittings, verdicts, strict=True)
        if sitting.kind != _PREVIEW
    }


def _share(sitting: Pending, verdict: Row, facts: Mapping[int, object]) -> Share:
    place = (sitting.status, sitting.stage, sitting.block, sitting.form)
    standing = Standing(*place, verdict["reasons"], verdict["flags"], sitting.override, False)
    own = facts.get(sitting.id)
    return Share(standing.encode(), msgspec.json.encode(own).decode() if own else "")
