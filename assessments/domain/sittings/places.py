"""Counting the places held in a wave, so that assignment stays balanced."""

from datetime import timedelta

import msgspec
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from ninthcell.assessments.domain.bulk import update_rows
from ninthcell.assessments.domain.sittings.state import State, decode_state
from ninthcell.assessments.models import Places, Sitting, Study


class Count(msgspec.Struct):
    id: int
    held: int
    tally: dict[str, dict[str, int]]

    def add(self, state: State, places: int) -> None:
        self.held += places
        for block, test in state.tests.items():
            tally = self.tally.setdefault(block, {})
            for name in test.assignment.holds:
                tally[name] = tally.get(name, 0) + places


class Ledger:
    """The counts used in one transaction. Each stays locked from first use until the commit.

    Lock sittings first and counts second, or two transactions can wait for each other.
    """

    def __init__(self) -> None:
        self._counts: dict[tuple[int, str], Count] = {}

    def count(self, wave_id: int, kind: str) -> Count:
        if (wave_id, kind) not in self._counts:
            lock = " FOR UPDATE" if connection.features.has_select_for_update else ""
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT id, held, CAST(tally AS text) FROM assessments_places "
                    "WHERE wave_id = %s AND kind = %s" + lock,
                    [wave_id, kind],
                )
                pk, held, tally = cursor.fetchone()
            self._counts[wave_id, kind] = Count(pk, held, msgspec.json.decode(tally))
        return self._counts[wave_id, kind]

    def save(self) -> None:
        update_rows(Places, [msgspec.structs.asdict(count) for count in self._counts.values()])


@transaction.atomic
def release(sittings: QuerySet[Sitting]) -> int:
    """Mark these abandoned and free the places that they hold. Call it before erasing any."""
    holding = sittings.filter(status__in=[Sitting.Status.ACTIVE, Sitting.Status.FINISHED])
    locked = holding.select_for_update(no_key=True, of=["self"]).order_by("id")
    rows = list(locked.values_list("id", "wave_id", "kind", "state"))
    ledger = Ledger()
    for _, wave_id, kind, state in rows:
        ledger.count(wave_id, kind).add(decode_state(state), -1)
    ledger.save()
    return Sitting.objects.filter(pk__in=[row[0] for row in rows]).update(
        status=Sitting.Status.ABANDONED, needs_scoring=True, revision=F("revision") + 1
    )


def release_abandoned() -> int:
    """Someone who comes back later takes a place again, even in a full study."""
    active = Sitting.objects.filter(status=Sitting.Status.ACTIVE)
    studies = Study.objects.filter(pk__in=active.values("study"))
    released = 0
    for pk, minutes in studies.values_list("pk", "spec__abandon_minutes"):
        silent = active.filter(active_at__lt=timezone.now() - timedelta(minutes=minutes))
        # Filtering on the study in SQL would make SQLite walk all of its sittings.
        if ids := [i for i, study in silent.values_list("id", "study") if study == pk]:
            released += release(silent.filter(pk__in=ids[:5000]))
    return released
