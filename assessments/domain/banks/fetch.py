"""Downloading the MaRs-IB, which its licence keeps out of this package."""

from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.error import HTTPError
from urllib.request import urlopen

from ninthcell.assessments.domain.bank_store import BankDraft
from ninthcell.assessments.domain.banks import mars_sources
from ninthcell.assessments.domain.banks.archives import MAX_UNPACKED_MB, MB
from ninthcell.assessments.domain.banks.importing import read_bank
from ninthcell.assessments.domain.banks.mars_sources import Pinned
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress, silent

TERMS = (
    "The MaRs-IB's images are for academic, non-commercial use only. Ninthcell's MIT licence "
    f"does not cover them. Cite both sources in what you publish.\n\n{mars_sources.CREDIT}"
)
ADDRESS = "https://raw.githubusercontent.com/ndawlab/mars-irt"
FILES = (mars_sources.PARAMETERS, mars_sources.PRACTICE, mars_sources.SET_3)

_TIMEOUT_SECONDS = 60
_CHUNK = 1 << 16


def fetch_mars(progress: Progress = silent) -> BankDraft:
    """Download, verify and read the pinned files. The caller shows `TERMS` first."""
    with TemporaryDirectory() as folder:
        return read_bank(
            [_download(file, Path(folder), progress) for file in FILES], progress=progress
        )


def _download(file: Pinned, folder: Path, progress: Progress) -> Path:
    url = f"{ADDRESS}/{file.commit}/{file.path}"
    target = folder / PurePosixPath(file.path).name
    advice = "Try again, or get the files another way and use `ninthcell bank import`."
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as reply, target.open("wb") as saved:
            total = reply.length or 0
            while chunk := reply.read(_CHUNK):
                saved.write(chunk)
                if saved.tell() > MAX_UNPACKED_MB * MB:
                    raise InputError(f"{url} is far larger than the published file. {advice}")
                progress(f"Downloading {target.name}", saved.tell(), max(total, saved.tell()))
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError):
            error.close()
        raise InputError(f"{url} could not be downloaded: {error}. {advice}") from error
    if not file.matches(target):
        raise InputError(f"{url} is not the published file: its checksum differs. {advice}")
    return target
