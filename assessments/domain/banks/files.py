"""The files in the folders and archives that a user names. Nothing is unpacked to disk."""

import gzip
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path, PurePosixPath, PureWindowsPath
from unicodedata import normalize

from ninthcell.scoring.errors import InputError

MAX_FILES = 50_000
MAX_UNPACKED_MB = 500
MAX_FILE_MB = 20

_MB = 1_000_000
_ARCHIVE_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz")
# What zipfile, tarfile and gzip raise for a damaged archive. RuntimeError means a password.
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeDecodeError,
)


@dataclass(frozen=True)
class SourceFile:
    path: PurePosixPath
    """Starts with the name of the folder or archive that was given, as messages should show it."""
    origin: Path
    """The archive that holds the file, or else the file itself."""
    unpacked: bytes | None = field(default=None, repr=False, hash=False)

    def __str__(self) -> str:
        return str(self.path)

    def read(self) -> bytes:
        try:
            size = self.origin.stat().st_size if self.unpacked is None else len(self.unpacked)
            if size > MAX_FILE_MB * _MB:
                raise InputError(f"{self} is larger than the limit of {MAX_FILE_MB} MB for a file.")
            return self.origin.read_bytes() if self.unpacked is None else self.unpacked
        except OSError as error:
            raise InputError(f"{self} cannot be read: {error.strerror}.") from error


def gather(paths: Iterable[Path]) -> list[SourceFile]:
    """Every file but hidden ones, such as a Mac's `._*`. Archives in folders are opened too."""
    budget = _Budget()
    found: list[SourceFile] = []
    for path in dict.fromkeys(paths):
        for file in _on_disk(path):
            budget.count(path.name)
            is_archive = file.path.name.lower().endswith(_ARCHIVE_ENDINGS)
            found += _unpack(file, budget) if is_archive else [file]
    return sorted(found, key=lambda file: file.path)


def relative_path(name: str) -> PurePosixPath | None:
    """A name as written on any system, or None if it could lead out of its folder."""
    path = PureWindowsPath(normalize("NFC", name))
    return None if path.anchor or ".." in path.parts else PurePosixPath(*path.parts)


class _Budget:
    def __init__(self) -> None:
        self.files = 0
        self.bytes = 0

    def count(self, source: object, size: int = 0) -> None:
        self.files += 1
        self.bytes += size
        if self.files > MAX_FILES:
            raise InputError(f"{source} takes the import past the limit of {MAX_FILES:,} files.")
        if self.bytes > MAX_UNPACKED_MB * _MB:
            raise _too_large(source)


class _Metered(BufferedIOBase):
    """A tar's headers can be of any length too, and tarfile reads them before it shows them."""

    def __init__(self, stream: BufferedIOBase, archive: SourceFile) -> None:
        self.stream, self.archive = stream, archive

    def read(self, size: int | None = -1, /) -> bytes:
        if self.stream.tell() > MAX_UNPACKED_MB * _MB:
            raise _too_large(self.archive)
        return self.stream.read(size)


def _too_large(source: object) -> InputError:
    return InputError(f"{source} expands past the limit of {MAX_UNPACKED_MB} MB.")


def _hidden(path: PurePosixPath) -> bool:
    # `~$` starts the lock file of a workbook that is open in Excel.
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in path.parts)


def _on_disk(path: Path) -> Iterator[SourceFile]:
    if path.is_file():
        yield SourceFile(PurePosixPath(normalize("NFC", path.name)), path)
    elif path.is_dir():
        folder = path.resolve().name
        for file in path.rglob("*"):
            inside = PurePosixPath(normalize("NFC", file.relative_to(path).as_posix()))
            if file.is_file() and not _hidden(inside):
                yield SourceFile(folder / inside, file)
    else:
        raise InputError(f"There is no file or folder {path}.")


def _unpack(archive: SourceFile, budget: _Budget) -> list[SourceFile]:
    members = _zip_members if archive.path.suffix.lower() == ".zip" else _tar_members
    try:
        return [
            SourceFile(archive.path / path, archive.origin, data)
            for path, data in members(archive, budget)
            if not _hidden(path)
        ]
    except _DAMAGE as error:
        raise InputError(f"{archive} cannot be unpacked: {error}") from error


def _member_path(archive: SourceFile, name: str, ordinary: bool) -> PurePosixPath:
    path = relative_path(name)
    if path is None:
        raise InputError(f"{archive} is refused: {name!r} leads out of its folder.")
    if not ordinary:
        raise InputError(f"{archive} is refused: {name!r} is a link or a device, not a file.")
    return path


def _zip_members(archive: SourceFile, budget: _Budget) -> Iterator[tuple[PurePosixPath, bytes]]:
    with zipfile.ZipFile(archive.origin) as opened:
        checked = []
        for member in opened.infolist():
            budget.count(archive, member.file_size)
            is_link = stat.S_ISLNK(member.external_attr >> 16)
            checked.append((_member_path(archive, member.filename, not is_link), member))
            # zipfile puts no bound on what the other methods expand to.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{archive} has an unusual compression. Zip it with Deflate.")
        for path, member in checked:
            if not member.is_dir():
                with opened.open(member) as stream:
                    yield path, stream.read(member.file_size + 1)


def _tar_members(archive: SourceFile, budget: _Budget) -> Iterator[tuple[PurePosixPath, bytes]]:
    plain = archive.path.suffix.lower() == ".tar"
    contents: dict[str, bytes] = {}
    with (
        archive.origin.open("rb") if plain else gzip.open(archive.origin) as stream,
        tarfile.open(fileobj=_Metered(stream, archive), mode="r|") as opened,
    ):
        for member in opened:
            # tar stores a second name for the same file as a hard link.
            is_copy = member.islnk() and member.linkname in contents
            budget.count(archive, len(contents[member.linkname]) if is_copy else member.size)
            path = _member_path(archive, member.name, member.isfile() or member.isdir() or is_copy)
            if is_copy:
                yield path, contents[member.linkname]
            elif data := opened.extractfile(member):
                contents[member.name] = data.read()
                yield path, contents[member.name]
