"""What one transaction has read and will write."""

from collections.abc import Collection

import msgspec
from django.db import connection

from ninthcell.assessments.domain.bulk import insert_rows, listed, timestamp, update_rows
from ninthcell.assessments.domain.sittings.live import LiveWave
from ninthcell.assessments.domain.sittings.places import Ledger
from ninthcell.assessments.domain.sittings.state import Record, decode_state
from ninthcell.assessments.models import AnswerSheet, Response, Sitting

Row = dict[str, object]

_COLUMNS = ", ".join(Record.__struct_fields__)


class Changes:
    def __init__(self, now: float, tokens: Collection[str]) -> None:
        self.now = now
        self.records = _lock(tokens)
        self.ledger = Ledger()
        self.responses: list[Row] = []
        self.sheets: list[Row] = []
        self._changed: dict[str, tuple[Record, LiveWave]] = {}
        self._arrivals: dict[str, Row] = {}

    def add(self, record: Record, wave: LiveWave, **columns: object) -> None:
        self.records[record.token] = record
        self._arrivals[record.token] = {
            "study_id": wave.study.pk,
            "wave_id": wave.id,
            "kind": record.kind,
            "token": record.token,
            "participant": record.participant,
            "recruiter_id": record.recruiter_id,
            "arrived_at": timestamp(self.now),
            **columns,
        }
        self.touch(record, wave)

    def rename(self, record: Record, **ids: str) -> None:
        if record.id is None:
            self._arrivals[record.token] |= ids
        else:
            Sitting.objects.filter(pk=record.id).update(**ids)

    def touch(self, record: Record, wave: LiveWave) -> None:
        self._changed[record.token] = record, wave

    def save(self) -> None:
        created, updated = [], []
        for token, (record, wave) in self._changed.items():
            progress = self._progress(record, wave)
            if record.id is None:
                created.append({**self._arrivals[token], **progress})
            else:
                updated.append({"id": record.id, **progress})
        insert_rows(Sitting, created)
        update_rows(Sitting, updated)
        insert_rows(Response, self.responses)
        insert_rows(AnswerSheet, self.sheets)
        self.ledger.save()

    def _progress(self, record: Record, wave: LiveWave) -> Row:
        state = record.state
        in_block = state.stage not in ("consent", "end")
        return {
            "status": record.status,
            "stage": state.stage,
            "block": wave.blocks[state.block].name if in_block else "",
            "form": "+".join([test.form for test in state.tests.values() if test.form]),
            "n_trials": sum([len(test.correct) for test in state.tests.values()]),
            "state": msgspec.json.encode(state).decode(),
            "consented_at": state.consented_at and timestamp(state.consented_at),
            "finished_at": state.finished_at and timestamp(state.finished_at),
            "active_at": timestamp(self.now),
            "revision": record.revision + 1,
            "needs_scoring": True,
        }


def _lock(tokens: Collection[str]) -> dict[str, Record]:
    """SQLite needs no row locks: its transaction already holds the only write lock."""
    lock = " ORDER BY id FOR NO KEY UPDATE" if connection.features.has_select_for_update else ""
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {_COLUMNS} FROM assessments_sitting WHERE token {listed('text')}{lock}",
            [msgspec.json.encode(list(tokens)).decode()],
        )
        rows = cursor.fetchall()
    records = (Record(*columns, decode_state(state)) for *columns, state in rows)  # type: ignore[call-arg]
    return {record.token: record for record in records}
