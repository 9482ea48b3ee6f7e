"""Writing many rows in one statement, on SQLite and PostgreSQL.

The ORM spends longer building such a statement than the database spends running it. Here the rows
travel as one JSON parameter, so the SQL is constant and the database does the unpacking.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache

import msgspec
from django.db import connection
from django.db.models import Model

Rows = Sequence[Mapping[str, object]]
"""All with the same keys, which are column names. Times must come from `timestamp`."""


@lru_cache(maxsize=4096)
def timestamp(seconds: float) -> str:
    """A Unix time as Django stores it: in UTC, with no offset."""
    return str(datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None))


def insert_rows(model: type[Model], rows: Rows, replace_on: tuple[str, ...] = ()) -> None:
    if rows:
        _run(_insert(connection.vendor, model._meta.db_table, tuple(rows[0]), replace_on), rows)


def update_rows(model: type[Model], rows: Rows) -> None:
    """Each row has an `id`."""
    if rows:
        _run(_update(connection.vendor, model._meta.db_table, tuple(rows[0])), rows)


def _run(sql: str, rows: Rows) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, [msgspec.json.encode(rows).decode()])


def _select(vendor: str, table: str, columns: tuple[str, ...]) -> str:
    if vendor == "postgresql":
        return f"SELECT {_names(columns)} FROM json_populate_recordset(NULL::{table}, %s)"
    values = ", ".join(f"json_extract(value, '$.{column}') AS \"{column}\"" for column in columns)
    # SQLite needs a WHERE to tell an upsert's ON from a join's.
    return f"SELECT {values} FROM json_each(%s) WHERE true"


@cache
def _insert(vendor: str, table: str, columns: tuple[str, ...], replace_on: tuple[str, ...]) -> str:
    sql = f"INSERT INTO {table} ({_names(columns)}) {_select(vendor, table, columns)}"
    if replace_on:
        sql += f" ON CONFLICT ({_names(replace_on)}) DO UPDATE SET {_copy(columns, 'excluded')}"
    return sql


@cache
def _update(vendor: str, table: str, columns: tuple[str, ...]) -> str:
    changed = tuple(column for column in columns if column != "id")
    return (
        f"UPDATE {table} SET {_copy(changed, 'given')} "
        f"FROM ({_select(vendor, table, columns)}) AS given WHERE {table}.id = given.id"
    )


def _names(columns: tuple[str, ...]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def _copy(columns: tuple[str, ...], source: str) -> str:
    return ", ".join(f'"{column}" = {source}."{column}"' for column in columns)


def listed(column_type: str) -> str:
    """SQL for "is in the list", where the next parameter is that list as JSON."""
    if connection.vendor == "postgresql":
        return f"= ANY(ARRAY(SELECT json_array_elements_text(%s)::{column_type}))"
    return "IN (SELECT value FROM json_each(%s))"
