"""Loading a backup: migrate to its schema, load it, and migrate forward, in one transaction."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from ninthcell.assessments.domain.backups import archive
from ninthcell.assessments.domain.backups.archive import Manifest
from ninthcell.assessments.domain.backups.tables import (
    FILLED_BY_MIGRATING,
    holds_data,
    stored_models,
)
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress, silent


def restore_backup(path: Path, progress: Progress = silent) -> Manifest:
    with archive.opened(path) as (file, manifest):
        try:
            # SQLite can alter tables only if this is switched off before the transaction.
            with connection.constraint_checks_disabled(), transaction.atomic():
                models = _empty_tables_for(manifest, path)
                done, total = 0, sum(manifest.rows.values())
                for table, model in models.items():
                    for batch in _batches(file, table, manifest.rows[table], path):
                        _insert(model, batch)
                        done += batch.num_rows
                        progress("Restoring", done, total)
                _reset_sequences(models.values())
                _migrate_forward()
        except DatabaseError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} was not restored, and nothing changed: {cause}") from error
    return manifest


def _empty_tables_for(manifest: Manifest, path: Path) -> dict[str, type[Model]]:
    tables = [*connection.introspection.django_table_names(only_existing=True)]
    names = [*map(connection.ops.quote_name, [*tables, MigrationRecorder.Migration._meta.db_table])]
    on_postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        if on_postgres:
            cursor.execute(f"LOCK TABLE {', '.join(names)}")
        if holds_data():
            raise InputError(
                "This installation already holds data, which a restore never overwrites. "
                "Set NINTHCELL_DATA to a new folder, or DATABASE_URL to an empty database."
            )
        if set(manifest.migrations) == set(_executor().loader.graph.leaf_nodes()):
            for table in FILLED_BY_MIGRATING:
                cursor.execute(f"DELETE FROM {table}")
            models = stored_models()
        else:
            # Migrating from nothing reaches any schema, where migrating backwards might not.
            for name in [", ".join(names)] if on_postgres else names:
                cursor.execute(f"DROP TABLE {name}")
            models = _migrate_to(manifest, path)
    if models.keys() != manifest.rows.keys():
        raise archive.damaged(path)
    return models


def _migrate_to(manifest: Manifest, path: Path) -> dict[str, type[Model]]:
    """The models as they were when the backup was made."""
    executor = _executor()
    loader = executor.loader
    if not all(target in loader.disk_migrations for target in manifest.migrations):
        raise archive.too_new(path)
    if not all(target in loader.graph.nodes for target in manifest.migrations):
        # A later release has squashed them.
        loader.replace_migrations = False  # type: ignore[attr-defined]
        loader.build_graph()
    return stored_models(executor.migrate(manifest.migrations).apps)


def _migrate_forward() -> None:
    connection.check_constraints()
    executor = _executor()
    if executor.migration_plan(latest := executor.loader.graph.leaf_nodes()):
        executor.migrate(latest)


def _executor() -> MigrationExecutor:
    def settle(action: str, *details: object) -> None:
        """PostgreSQL alters no table with checks pending, and a migration may stop deferring."""
        if action == "apply_success":
            connection.check_constraints()

    return MigrationExecutor(connection, settle)


def _batches(file: zipfile.ZipFile, table: str, expected: int, path: Path) -> Iterator[Any]:
    with archive.damage_named(path), file.open(archive.member_name(table)) as member:
        for batch in pa.ipc.open_stream(member):
            expected -= batch.num_rows
            yield batch
    if expected:
        raise archive.damaged(path)


def _insert(model: type[Model], batch: Any) -> None:
    quote = connection.ops.quote_name
    fields = model._meta.local_concrete_fields
    target = f"{quote(model._meta.db_table)} ({', '.join(quote(f.column) for f in fields)})"
    rows = zip(*(_values(batch.column(field.attname)) for field in fields), strict=True)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            places = ", ".join(["%s"] * len(fields))
            cursor.executemany(f"INSERT INTO {target} VALUES ({places})", list(rows))


def _values(column: Any) -> list[object]:
    if pa.types.is_timestamp(column.type):
        # SQLite compares times as text, so they must be spelt as Django spells them.
        column = pc.replace_substring(column.cast(pa.string()), ".000000", "")
    elif pa.types.is_boolean(column.type) and connection.vendor == "sqlite":
        # The driver looks for an adapter for every bool, and for no int.
        column = column.cast(pa.int8())
    values: list[object] = column.to_pylist()
    return values


def _reset_sequences(models: Iterable[type[Model]]) -> None:
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models)):
            cursor.execute(statement)
