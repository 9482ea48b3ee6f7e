"""Writing a backup, from one snapshot and in constant memory."""

import os
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import msgspec
import pyarrow as pa
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, Model
from django.utils import timezone

from ninthcell import __version__
from ninthcell.assessments.domain.backups.archive import (
    FORMAT,
    MANIFEST,
    Manifest,
    is_backup,
    member_name,
)
from ninthcell.assessments.domain.backups.tables import holds_data, stored_models
from ninthcell.assessments.domain.frames import read_batches
from ninthcell.assessments.domain.snapshot import snapshot
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress, silent

_ROWS_PER_BATCH = 4_000


def save_backup(path: Path, progress: Progress = silent, *, replace: bool = False) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    if not holds_data():
        # A scheduled backup that lacks NINTHCELL_DATA would otherwise replace a good one.
        raise InputError("There is nothing to back up. Check NINTHCELL_DATA and DATABASE_URL.")
    try:
        _refuse_to_overwrite(path, replace)
        with TemporaryDirectory(prefix=".backup-", dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.touch(0o600)
            with draft.open("wb") as file:
                manifest = _write(file, progress)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    return manifest


def _refuse_to_overwrite(path: Path, replace: bool) -> None:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if not is_backup(path):
        raise InputError(f"{path} already exists, and is not a backup. Choose another name.")
    if not replace:
        raise InputError(f"{path} already exists. Choose another name, or add --replace.")


def _write(file: IO[bytes], progress: Progress) -> Manifest:
    models = stored_models()
    with snapshot(), zipfile.ZipFile(file, "w") as archive:
        rows = {table: model._base_manager.count() for table, model in models.items()}
        done, total = 0, sum(rows.values())
        for table, model in models.items():
            with archive.open(member_name(table), "w", force_zip64=True) as member:
                for written in _write_table(model, member):
                    done += written
                    progress("Backing up", done, total)
        migrations = MigrationLoader(connection).graph.leaf_nodes()
        manifest = Manifest(FORMAT, __version__, timezone.now(), migrations, rows)
        archive.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    return manifest


def _write_table(model: type[Model], member: IO[bytes]) -> Iterator[int]:
    fields = model._meta.local_concrete_fields
    # One upload can be hundreds of megabytes.
    size = 1 if any(isinstance(field, BinaryField) for field in fields) else _ROWS_PER_BATCH
    names = [field.attname for field in fields]
    batches = read_batches(model._base_manager.order_by("pk"), names, size)
    first = next(batches)
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(member, first.schema, options=options) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
            yield batch.num_rows
