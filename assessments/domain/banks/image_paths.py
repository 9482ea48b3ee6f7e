"""Which file a table means by the name of an image."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable

from ninthcell.assessments.domain.banks.archives import relative_path
from ninthcell.assessments.domain.banks.files import SourceFile
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.tables import listing


class ImagePaths:
    """Looks relative to the table, then for the only file whose path ends so, in any letter case.

    With `beside`, the table was named by itself, and its folder on disk is looked in first.
    `cells` are the table's.
    """

    def __init__(
        self, files: list[SourceFile], table: SourceFile, cells: Iterable[str], *, beside: bool
    ) -> None:
        self._table = table
        self._beside = beside
        self._by_ending: defaultdict[str, list[SourceFile]] = defaultdict(list)
        for file in files:
            parts = str(file).casefold().split("/")
            for start in range(len(parts)):
                self._by_ending["/".join(parts[start:])].append(file)
        paths = {cell.casefold().replace("\\", "/") for cell in cells}
        self._folders_by_name = Counter(path.rpartition("/")[2] for path in paths)

    def find(self, name: str) -> SourceFile | None:
        path = relative_path(name)
        if path is None:
            raise InputError(
                f"{name!r} is outside the table's folder. Give images' paths from that folder."
            )
        if self._beside:
            on_disk = self._table.origin.parent / path
            # Path.is_file raises for a name that is too long.
            if os.path.isfile(on_disk):  # noqa: PTH113
                return SourceFile(path, on_disk)
        found = self._by_ending.get(str(path).casefold()) or self._loose(path.name.casefold())
        if len(found) > 1:
            found = [file for file in found if file.path == self._table.path.parent / path] or found
        if len(found) > 1:
            raise InputError(f"{name!r} could be any of {listing(found)}. Add its folder.")
        return found[0] if found else None

    def _loose(self, name: str) -> list[SourceFile]:
        """A browser uploads a file without its folder, which is safe if the table has only one."""
        files = self._by_ending.get(name, []) if self._folders_by_name[name] == 1 else []
        return [file for file in files if len(file.path.parts) == 1]
