"""Reading zip and tar archives in memory, within limits. Nothing is unpacked to disk."""

import gzip
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import SEEK_SET, BufferedIOBase
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

from ninthcell.scoring.errors import InputError

ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz")
MAX_FILES = 50_000
MAX_UNPACKED_MB = 500
MAX_FILE_MB = 20
MB = 1_000_000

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
_GZIP = b"\x1f\x8b"
_MADE_ON_UNIX, _NAMED_IN_UTF_8 = 3, 0x800


class Budget:
    """What one import has taken so far."""

    def __init__(self) -> None:
        self.files = 0
        self.bytes = 0

    def count(self, source: str, size: int = 0) -> None:
        self.files += 1
        self.bytes += size
        if self.files > MAX_FILES:
            raise InputError(f"{source} takes the import past the limit of {MAX_FILES:,} files.")
        if self.bytes > MAX_UNPACKED_MB * MB:
            raise _too_large(source)


class _Member(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes] | None
    """None for a folder."""
    copy_of: str = ""
    """tar stores a second name for the same file as a hard link."""


def check(file: Path, name: str, budget: Budget) -> None:
    """Refuse an archive by its headers, before any of it is held in memory."""
    sizes: dict[str, int] = {}
    with _members(file, name) as members:
        for member in members:
            if member.copy_of and member.copy_of not in sizes:
                raise _not_a_file(name, member.name)
            if relative_path(member.name) is None:
                raise InputError(f"{name} is refused: {member.name!r} leads out of its folder.")
            size = sizes[member.copy_of] if member.copy_of else member.size
            budget.count(name, size)
            if member.read:
                sizes[member.name] = size


def unpack(file: Path, name: str) -> Iterator[tuple[PurePosixPath, int, bytes]]:
    """The path, size and content of each file in an archive that has passed `check`.

    One past the limit for a file is left empty: it is refused only if the bank needs it.
    """
    contents: dict[str, tuple[int, bytes]] = {}
    with _members(file, name) as members:
        for member in members:
            if member.read and (path := relative_path(member.name)):
                if member.copy_of:
                    contents[member.name] = contents[member.copy_of]
                else:
                    fits = member.size <= MAX_FILE_MB * MB
                    contents[member.name] = member.size, member.read() if fits else b""
                yield path, *contents[member.name]


def relative_path(name: str) -> PurePosixPath | None:
    """A name as written on any system, or None if it could lead out of its folder."""
    path = PureWindowsPath(normalize("NFC", name))
    return None if path.anchor or ".." in path.parts else PurePosixPath(*path.parts)


@contextmanager
def _members(file: Path, name: str) -> Iterator[Iterator[_Member]]:
    try:
        with file.open("rb") as raw:
            if name.lower().endswith(".zip"):
                with zipfile.ZipFile(_Metered(raw, name)) as zipped:
                    yield _zip_members(zipped, name)
                return
            # Browsers decompress some downloads and leave their names as they were.
            with gzip.open(raw) if raw.peek(2).startswith(_GZIP) else raw as stream:
                with tarfile.open(fileobj=_Metered(stream, name), mode="r:") as tarred:
                    yield _tar_members(tarred, name)
                # gzip verifies its checksum only at the very end.
                stream.seek(MAX_UNPACKED_MB * MB)
    except _DAMAGE as error:
        raise InputError(f"{name} cannot be unpacked: {error}") from error


def _zip_members(archive: zipfile.ZipFile, name: str) -> Iterator[_Member]:
    def read(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as stream:
            return stream.read(member.file_size + 1)

    for member in archive.infolist():
        path = member.filename
        # A Mac writes names in UTF-8, without the flag that says so.
        if member.create_system == _MADE_ON_UNIX and not member.flag_bits & _NAMED_IN_UTF_8:
            path = member.orig_filename.encode("cp437").decode(errors="replace")
        if stat.S_ISLNK(member.external_attr >> 16):
            raise _not_a_file(name, path)
        # zipfile puts no bound on what the other methods expand to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} has an unusual compression. Zip it with Deflate.")
        yield _Member(path, member.file_size, None if member.is_dir() else partial(read, member))


def _tar_members(archive: tarfile.TarFile, name: str) -> Iterator[_Member]:
    def read(member: tarfile.TarInfo) -> bytes:
        stream = archive.extractfile(member)
        return stream.read() if stream else b""

    for member in archive:
        if not (member.isfile() or member.isdir() or member.islnk()):
            raise _not_a_file(name, member.name)
        reader = None if member.isdir() else partial(read, member)
        yield _Member(member.name, member.size, reader, member.linkname if member.islnk() else "")


class _Metered(BufferedIOBase):
    """A zip's index and a tar's headers can be of any length, and are read whole."""

    def __init__(self, stream: BufferedIOBase, name: str) -> None:
        self._stream, self._name = stream, name

    def read(self, size: int | None = -1, /) -> bytes:
        if self.tell() > MAX_UNPACKED_MB * MB:
            raise _too_large(self._name)
        # A file at the limit is read at once, with a little over.
        if size and size > (MAX_FILE_MB + 1) * MB:
            raise InputError(f"{self._name} lists more than the limit of {MAX_FILES:,} files.")
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = SEEK_SET, /) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def seekable(self) -> bool:
        return True


def _too_large(source: str) -> InputError:
    return InputError(f"{source} expands past the limit of {MAX_UNPACKED_MB} MB.")


def _not_a_file(archive: str, member: str) -> InputError:
    return InputError(f"{archive} is refused: {member!r} is a link or a device, not a file.")
