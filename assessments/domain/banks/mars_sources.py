"""The MaRs-IB's terms, and the published files that the parameters were calibrated on."""

from hashlib import file_digest, sha1
from pathlib import Path
from typing import NamedTuple

LICENCE = "Academic, non-commercial use only"
CREDIT = (
    "Stimuli: Chierchia, Fuhrmann, Knoll, Piera Pi-Sunyer, Sakhardande and Blakemore (2019), "
    "https://osf.io/g96f4/. Parameters: Zorowitz, Chierchia, Blakemore and Daw (2023), "
    "https://github.com/ndawlab/mars-irt, MIT licence, © 2019–2022 Daw Lab."
)


class Pinned(NamedTuple):
    commit: str
    path: str
    blob_id: str

    def matches(self, file: Path) -> bool:
        """Whether git would give the file this id."""
        header = f"blob {file.stat().st_size}\0".encode()
        with file.open("rb") as stream:
            return file_digest(stream, lambda: sha1(header)).hexdigest() == self.blob_id


_STUDY = "2ba65518b018191ac8196e8e5754a1bffafaf85e"
PARAMETERS = Pinned(
    "04eecdaf77d0ee657c65351eab5ed9e744b1ce14",
    "tutorials/stats.csv",
    "35cb5e68925416a09a520b1d3f48d07c600a6ab3",
)
PRACTICE = Pinned(
    _STUDY, "app/static/img/practice.tar.gz", "32b9cb8ddcd6fcb62c2c6adeaf37853af1abd386"
)
SET_3 = Pinned(_STUDY, "app/static/img/is3.tar.gz", "b86389d101274afa0432eefc02ba4fb905cb314d")
