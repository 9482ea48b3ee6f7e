"""A transaction that begins as soon as SQLite's one write lock is free."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import OperationalError, connection, transaction

_POLL_SECONDS = 0.0005


@contextmanager
def prompt_transaction() -> Iterator[None]:
    """As `atomic`. SQLite's own pauses between tries grow to 100 ms, while people wait."""
    with ExitStack() as stack:
        if connection.vendor == "sqlite":
            _begin_by_polling(stack)
        else:
            stack.enter_context(transaction.atomic())
        yield


def _begin_by_polling(stack: ExitStack) -> None:
    connection.ensure_connection()
    database = connection.connection
    (patience_ms,) = database.execute("PRAGMA busy_timeout").fetchone()
    give_up = time.monotonic() + patience_ms / 1000
    database.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                return stack.enter_context(transaction.atomic())
            except OperationalError as error:
                if not _is_busy(error) or time.monotonic() > give_up:
                    raise
            time.sleep(_POLL_SECONDS)
    finally:
        database.execute(f"PRAGMA busy_timeout = {patience_ms}")


def _is_busy(error: OperationalError) -> bool:
    # The low byte of an extended result code is the primary one.
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
