"""Loading a backup: migrate to its schema, load it, and migrate forward, in one transaction."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from django.apps import apps
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from ninthcell.assessments.domain.backups import archive
from ninthcell.assessments.domain.backups.archive import Manifest, stored_models
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress, silent

# Migrating fills these in an otherwise empty database.
_FILLED_BY_DJANGO = ("django_content_type", "auth_permission")


def restore_backup(path: Path, progress: Progress = silent) -> Manifest:
    with archive.opened(path) as (file, manifest):
        try:
            # SQLite can alter tables only if this is switched off before the transaction.
            with connection.constraint_checks_disabled(), transaction.atomic():
                _drop_empty_tables()
                models = _migrate_to(manifest, path)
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


def _drop_empty_tables() -> None:
    """Migrating from nothing reaches any schema, where migrating backwards might not."""
    models = stored_models(apps)
    tables = [*connection.introspection.django_table_names(only_existing=True)]
    names = [*map(connection.ops.quote_name, [*tables, MigrationRecorder.Migration._meta.db_table])]
    on_postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        if on_postgres:
            cursor.execute(f"LOCK TABLE {', '.join(names)}")
        if any(m._base_manager.exists() for t, m in models.items() if t not in _FILLED_BY_DJANGO):
            raise InputError(
                "This installation already holds data, which a restore never overwrites. "
                "Set NINTHCELL_DATA to a new folder, or DATABASE_URL to an empty database."
            )
        for name in [", ".join(names)] if on_postgres else names:
            cursor.execute(f"DROP TABLE {name}")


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
    models = stored_models(executor.migrate(manifest.migrations).apps)
    if models.keys() != manifest.rows.keys():
        raise archive.damaged(path)
    return models


def _migrate_forward() -> None:
    connection.check_constraints()
    executor = _executor()
    executor.migrate(executor.loader.graph.leaf_nodes())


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
