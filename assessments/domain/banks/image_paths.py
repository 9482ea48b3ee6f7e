"""Which file a table means by the name of an image."""

import os
from collections import defaultdict

from ninthcell.assessments.domain.banks.files import SourceFile, relative_path
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.tables import listing


class ImagePaths:
    """Looks relative to the table, then for the only file whose path ends so, in any letter case.

    With `beside`, the table was named by itself, and its folder on disk is looked in first.
    """

    def __init__(self, files: list[SourceFile], table: SourceFile, *, beside: bool) -> None:
        self._table = table
        self._beside = beside
        self._by_ending: defaultdict[str, list[SourceFile]] = defaultdict(list)
        for file in files:
            parts = str(file).casefold().split("/")
            for start in range(len(parts)):
                self._by_ending["/".join(parts[start:])].append(file)

    def find(self, name: str) -> SourceFile | None:
        path = relative_path(name)
        if path is None:
            raise InputError(
                f"{name!r} is outside the table's folder. Give images' paths from that folder."
            )
        on_disk = self._table.origin.parent / path
        # Path.is_file raises for a name that is too long.
        if self._beside and os.path.isfile(on_disk):  # noqa: PTH113
            return SourceFile(path, on_disk)
        similar = self._by_ending.get(str(path).casefold(), [])
        found = [file for file in similar if file.path == self._table.path.parent / path] or similar
        if len(found) > 1:
            raise InputError(f"{name!r} could be any of {listing(found)}. Add its folder.")
        return found[0] if found else None
