"""The files in the folders and archives that a user names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from ninthcell.assessments.domain.banks import archives
from ninthcell.assessments.domain.banks.archives import MAX_FILE_MB, MB
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress


@dataclass(frozen=True)
class SourceFile:
    path: PurePosixPath
    """Starts with the name of the folder or archive that was given, as messages should show it."""
    origin: Path
    """The archive that holds the file, or else the file itself."""
    unpacked_size: int = 0
    unpacked: bytes | None = field(default=None, repr=False, hash=False)

    def __str__(self) -> str:
        return str(self.path)

    def read(self) -> bytes:
        try:
            size = self.origin.stat().st_size if self.unpacked is None else self.unpacked_size
            if size > MAX_FILE_MB * MB:
                raise InputError(f"{self} is larger than the limit of {MAX_FILE_MB} MB for a file.")
            return self.origin.read_bytes() if self.unpacked is None else self.unpacked
        except OSError as error:
            raise InputError(f"{self} cannot be read: {error.strerror}.") from error


def gather(paths: Iterable[Path], progress: Progress) -> list[SourceFile]:
    """Every file but hidden ones, such as a Mac's `._*`. Archives in folders are opened too."""
    budget = archives.Budget()
    found: list[SourceFile] = []
    packed: list[SourceFile] = []
    progress("Looking for files", 0, 0)
    for path in dict.fromkeys(paths):
        for file in _on_disk(path):
            budget.count(path.name)
            (packed if file.path.name.lower().endswith(archives.ENDINGS) else found).append(file)
    for archive in packed:
        archives.check(archive.origin, str(archive), budget)
    for archive in packed:
        for inside, size, data in archives.unpack(archive.origin, str(archive)):
            progress("Unpacking", len(found), budget.files)
            if not _hidden(inside):
                found.append(SourceFile(archive.path / inside, archive.origin, size, data))
    return sorted(found, key=lambda file: file.path.parts)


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
