"""Removing deleted rows from SQLite's files, without stalling a study that is running.

Deleting with `secure_delete` zeroes the rows, but misses copies that moving rows between pages left
behind, so the file is rebuilt. Both go through the write-ahead log, which is then emptied. A marker
file for each step still to do outlasts a crash.
"""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from ninthcell.assessments.models import Sitting

logger = logging.getLogger(__name__)

_REBUILD, _CHECKPOINT = "vacuum", "checkpoint"
# Answers wait during a rebuild, about 10 ms a megabyte. A larger file waits for a quiet spell.
_LARGEST_REBUILT_AT_ONCE = 20 * 2**20
_QUIET_SPELL = timedelta(minutes=2)
# Emptying the log holds up answers while it waits for readers, so it waits little.
_READER_WAIT_MS = 200
# Keeps the sweep from rebuilding the file a second time while a request is doing so.
_wiping = threading.Lock()


@contextmanager
def wiped_afterwards() -> Iterator[None]:
    """A transaction whose deletions leave the disk. PostgreSQL looks after its own files."""
    with transaction.atomic():
        if connection.vendor != "sqlite":
            yield
            return
        # It stays on for this connection, as it does by default in many builds of SQLite.
        _run("PRAGMA secure_delete = ON")
        yield
        # Under the write lock, so that any step that sees these runs after the commit.
        _mark(_REBUILD)
        _mark(_CHECKPOINT)
        transaction.on_commit(_wipe_now)


def copies_remain() -> bool:
    """Whether SQLite's files may still hold what was erased."""
    return bool(_markers(_REBUILD) or _markers(_CHECKPOINT))


def wipe_copies() -> None:
    """Do what can be done now. The sweep calls this."""
    if copies_remain() and connection.vendor == "sqlite" and not connection.in_atomic_block:
        _wipe(_is_small() or _is_quiet())


def _wipe_now() -> None:
    try:
        _wipe(_is_small())
    except OperationalError as error:
        logger.warning("Erased data is not yet wiped; the sweep will retry: %s", error)


def _wipe(may_rebuild: bool) -> None:
    with _wiping:
        if may_rebuild and (due := _markers(_REBUILD)):
            _run("VACUUM")
            _mark(_CHECKPOINT)
            _clear(due)
        if (due := _markers(_CHECKPOINT)) and _empty_log():
            _clear(due)


def _empty_log() -> bool:
    # This kind holds nobody up. It does the copying, and shows whether a reader is in the way.
    _, written, copied = _run("PRAGMA wal_checkpoint(PASSIVE)")
    if copied < written:
        return False
    (usual_wait,) = _run("PRAGMA busy_timeout")
    _run(f"PRAGMA busy_timeout = {_READER_WAIT_MS}")
    try:
        return not _run("PRAGMA wal_checkpoint(TRUNCATE)")[0]
    finally:
        _run(f"PRAGMA busy_timeout = {usual_wait}")


def _is_small() -> bool:
    size: int = _run("PRAGMA page_count")[0] * _run("PRAGMA page_size")[0]
    return size <= _LARGEST_REBUILT_AT_ONCE


def _is_quiet() -> bool:
    under_way = Sitting.objects.filter(status__in=[Sitting.Status.ARRIVED, Sitting.Status.ACTIVE])
    return not under_way.filter(active_at__gt=timezone.now() - _QUIET_SPELL).exists()


def _run(statement: str) -> Any:
    with connection.cursor() as cursor:
        return cursor.execute(statement).fetchone()


def _mark(step: str) -> None:
    """Each has a name of its own, so that a step never clears a later erasure's marker."""
    (settings.DATA_FOLDER / f"erasure-needs-{step}-{secrets.token_hex(4)}").touch()


def _markers(step: str) -> list[Path]:
    return list(settings.DATA_FOLDER.glob(f"erasure-needs-{step}-*"))


def _clear(markers: list[Path]) -> None:
    for marker in markers:
        marker.unlink(missing_ok=True)
