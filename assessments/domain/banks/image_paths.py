"""Which file a table means by the name of an image."""

import os
from collections import defaultdict
from pathlib import PurePosixPath

from ninthcell.assessments.domain.banks.files import SourceFile, relative_path
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.tables import listing


class ImagePaths:
    """Looks relative to the table, then for the only file whose path ends so, in any letter case.

    With `beside`, the table's folder on disk is looked in as well.
    """

    def __init__(self, files: list[SourceFile], table: SourceFile, *, beside: bool) -> None:
        self._table = table
        self._folder = table.origin.parent if beside else None
        self._by_path = {file.path: file for file in files}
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
        if exact := self._by_path.get(self._table.path.parent / path):
            return exact
        candidates = self._by_ending.get(str(path).casefold(), [])
        if len(candidates) > 1:
            raise InputError(f"{name!r} could be any of {listing(candidates)}. Add its folder.")
        return candidates[0] if candidates else self._on_disk(path)

    def _on_disk(self, path: PurePosixPath) -> SourceFile | None:
        # Path.is_file raises for a name that is too long.
        if self._folder is None or not os.path.isfile(self._folder / path):  # noqa: PTH113
            return None
        self._by_path[path] = SourceFile(path, self._folder / path)
        return self._by_path[path]
