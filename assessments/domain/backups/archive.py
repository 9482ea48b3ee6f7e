"""The backup file: a zip with a manifest and an Arrow IPC stream for each table."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
import pyarrow as pa

from ninthcell.scoring.errors import InputError

FORMAT = 1
MANIFEST = "ninthcell-backup.json"

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.DecodeError,
    pa.ArrowException,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    UnicodeError,
)


class Manifest(msgspec.Struct):
    format: int
    version: str
    made_at: datetime
    migrations: list[tuple[str, str]]
    """The last of each application."""
    rows: dict[str, int]
    """By table."""


def member_name(table: str) -> str:
    return f"tables/{table}.arrows"


def is_backup(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with damage_named(path), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """A backup whose every checksum has been verified."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    with file:
        with damage_named(path):
            archive = zipfile.ZipFile(file)
            content = archive.read(MANIFEST)
            if msgspec.json.decode(content, type=_Format).format > FORMAT:
                raise too_new(path)
            manifest = msgspec.json.decode(content, type=Manifest)
            for table in manifest.rows:
                archive.getinfo(member_name(table))
            if archive.testzip():
                raise zipfile.BadZipFile
        yield archive, manifest


class _Format(msgspec.Struct):
    format: int


@contextmanager
def damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise damaged(path) from error


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a Ninthcell backup. Nothing was changed.")


def too_new(path: Path) -> InputError:
    return InputError(f"{path} was made by a later release. Upgrade Ninthcell, then restore it.")


def contents(manifest: Manifest) -> str:
    tables = {
        "studies": "assessments_study",
        "sittings": "assessments_sitting",
        "responses": "assessments_response",
        "banks": "assessments_bank",
        "accounts": "auth_user",
    }
    return ", ".join(f"{name} {manifest.rows.get(table, 0):,}" for name, table in tables.items())
