"""Keeping the totals in step with the sittings, so that no page has to scan a study.

Each change is made in the transaction that changes the sitting: its old share is taken out and
its new one put in. Lock sittings first and call these second.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from django.db import connection

from ninthcell.assessments.domain.bulk import insert_rows, listed, timestamp
from ninthcell.assessments.domain.monitoring.cells import Cells, Difference, Share, Topic
from ninthcell.assessments.domain.monitoring.standing import Standing, decode_standing
from ninthcell.assessments.models import Study, SummaryShare, Wave, WaveSummary

_OVERDUE_SECONDS = 15
_decode_cells = msgspec.json.Decoder(Cells).decode


class Counted(NamedTuple):
    wave_id: int
    kind: str
    share: Share


class Standings(NamedTuple):
    counts: Counter[Standing]
    overdue: int
    """Sittings that have waited for a scoring worker for longer than is usual."""


def count(sittings: Mapping[int, Counted]) -> None:
    """Make the totals hold these sittings as given."""
    _move(_stored(list(sittings)), sittings)
    now = time.time()
    rows = [
        {"sitting_id": pk, "wave_id": wave_id, "kind": kind, "counted_at": now}
        | {"standing": share.standing, "facts": share.facts}
        for pk, (wave_id, kind, share) in sittings.items()
    ]
    insert_rows(SummaryShare, rows, replace_on=("sitting_id",))


def count_override(sitting_id: int, override: bool | None) -> None:
    for wave_id, kind, share in _stored([sitting_id]).values():
        standing = decode_standing(share.standing)._replace(override=override)
        count({sitting_id: Counted(wave_id, kind, Share(standing.encode(), share.facts))})


def forget(sitting_ids: Sequence[int]) -> None:
    _move(_stored(sitting_ids), {})
    SummaryShare.objects.filter(pk__in=sitting_ids).delete()


def clear(study: Study, kinds: Sequence[str]) -> None:
    _lock(study.waves.values_list("pk", flat=True))
    for model in (SummaryShare, WaveSummary):
        model.objects.filter(wave__study=study, kind__in=kinds).delete()


def read(
    wave_id: int, kind: str, topic: str, block: str, items: Sequence[int] | None = None
) -> dict[int, Cells]:
    """By item id, which is 0 where the topic is not an item."""
    chosen = "" if items is None else f" AND item {listed('bigint')}"
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT item, cells FROM assessments_wavesummary "
            "WHERE wave_id = %s AND kind = %s AND topic = %s AND block = %s" + chosen,
            [wave_id, kind, topic, block, *([] if items is None else [_json(items)])],
        )
        return {item: _decode_cells(cells) for item, cells in cursor.fetchall()}


def standings(wave_id: int, kind: str) -> Standings:
    """Exact even while workers lag: sittings that await scoring are counted as they are now."""
    columns = ", ".join(f"s.{name}" for name in Standing._fields[:-1])
    with connection.cursor() as cursor:
        # One statement sees one moment. "+ 0" keeps SQLite on the small index of unscored sittings.
        cursor.execute(
            f"SELECT {columns}, share.standing, COUNT(*), "
            "COUNT(CASE WHEN s.active_at < %s THEN 1 END) FROM assessments_sitting s "
            "LEFT JOIN assessments_summaryshare share ON share.sitting_id = s.id "
            "WHERE s.needs_scoring AND s.wave_id + 0 = %s AND s.kind = %s "
            f"GROUP BY {columns}, share.standing "
            "UNION ALL SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, cells, 0, 0 "
            "FROM assessments_wavesummary WHERE wave_id = %s AND kind = %s AND topic = 'standing'",
            [timestamp(time.time() - _OVERDUE_SECONDS), wave_id, kind, wave_id, kind],
        )
        rows = cursor.fetchall()
    counts: Counter[Standing] = Counter()
    for *current, stored, sittings, _ in rows:
        if not sittings:
            counts.update({decode_standing(key): n for key, n in _decode_cells(stored).items()})
            continue
        counts[Standing._make([*current, True])] += sittings
        if stored:
            counts[decode_standing(stored)] -= sittings
    return Standings(+counts, sum(row[-1] for row in rows))


def _stored(sitting_ids: Sequence[int]) -> dict[int, Counted]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT sitting_id, wave_id, kind, standing, facts FROM assessments_summaryshare "
            f"WHERE sitting_id {listed('bigint')}",
            [_json(sitting_ids)],
        )
        rows = cursor.fetchall()
    return {pk: Counted(wave, kind, Share(*share)) for pk, wave, kind, *share in rows}


def _move(old: Mapping[int, Counted], new: Mapping[int, Counted]) -> None:
    differences: dict[tuple[int, str], Difference] = defaultdict(Difference)
    for sittings, others, sign in ((old, new, -1), (new, old, 1)):
        for pk, counted in sittings.items():
            if counted != others.get(pk):
                differences[counted.wave_id, counted.kind].add(counted.share, sign)
    _lock(wave_id for wave_id, _ in differences)
    for (wave_id, kind), difference in differences.items():
        _apply(wave_id, kind, difference.topics)


def _apply(wave_id: int, kind: str, changes: Mapping[Topic, Cells]) -> None:
    items: dict[tuple[str, str], list[int]] = defaultdict(list)
    for topic, block, item in changes:
        items[topic, block].append(item)
    rows = []
    for (topic, block), changed in items.items():
        stored = read(wave_id, kind, topic, block, changed)
        for item in changed:
            cells = stored.get(item, {})
            for name, change in changes[Topic(topic, block, item)].items():
                if total := cells.get(name, 0) + change:
                    cells[name] = total
                else:
                    cells.pop(name, None)
            where = {"wave_id": wave_id, "kind": kind, "topic": topic, "block": block, "item": item}
            rows.append({**where, "cells": _json(cells)})
    insert_rows(WaveSummary, rows, replace_on=("wave_id", "kind", "topic", "block", "item"))


def _lock(wave_ids: Iterable[int]) -> None:
    """A wave's row guards its totals. SQLite's transaction already holds the only write lock."""
    if connection.features.has_select_for_update and (ids := set(wave_ids)):
        list(Wave.objects.select_for_update(no_key=True).filter(pk__in=ids).order_by("pk"))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
