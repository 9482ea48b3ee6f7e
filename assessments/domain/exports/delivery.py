"""An export as a folder or a zip file, with its checksums."""

import hashlib
import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from ninthcell.assessments.domain.exports.dataset import data_path, write_dataset
from ninthcell.assessments.domain.exports.fields import RESPONSES
from ninthcell.assessments.domain.exports.tally import Tally
from ninthcell.assessments.models import Study
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress, silent

CHECKSUMS = "SHA256SUMS"


def export_folder(study: Study, kind: str, out: Path, progress: Progress = silent) -> Tally:
    """An earlier export in `out` is replaced, but no file that someone wrote or changed is."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".export-", dir=out) as scratch:
            tally, names = _write(study, kind, Path(scratch), progress)
            for path in _replaceable(out, names):
                path.unlink()
            for name in names:
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).rename(out / name)
    except OSError as error:
        raise InputError(f"Cannot write the export to {out}: {error.strerror}.") from error
    return tally


def export_zip(study: Study, kind: str, file: IO[bytes], progress: Progress = silent) -> Tally:
    """`file` may be a pipe. Responses leave as they are written, so a download shows progress."""
    with (
        TemporaryDirectory(prefix="ninthcell-export-") as scratch,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        first = data_path(study, kind, RESPONSES)
        growing = Path(scratch, first)
        growing.parent.mkdir()
        with growing.open("w+b") as source, archive.open(first, "w", force_zip64=True) as member:

            def follow(stage: str, done: int, total: int) -> None:
                shutil.copyfileobj(source, member)
                progress(stage, done, total)

            tally, names = _write(study, kind, Path(scratch), follow)
            shutil.copyfileobj(source, member)
        stored, on_disk = archive.getinfo(first), zipfile.ZipInfo.from_file(growing)
        stored.date_time, stored.external_attr = on_disk.date_time, on_disk.external_attr
        for name in names:
            if name != first:
                archive.write(Path(scratch, name), name)
    return tally


def _write(study: Study, kind: str, folder: Path, progress: Progress) -> tuple[Tally, list[str]]:
    tally = write_dataset(study, kind, folder, progress)
    names = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    (folder / CHECKSUMS).write_text("".join(f"{_digest(folder / n)}  {n}\n" for n in names))
    return tally, [*names, CHECKSUMS]


def _replaceable(out: Path, names: list[str]) -> list[Path]:
    """The files of the export that is already there, if they are as it wrote them."""
    earlier: dict[str, str] = {}
    if (out / CHECKSUMS).exists() and (out / "dataset_description.json").exists():
        lines = (out / CHECKSUMS).read_text(errors="replace").splitlines()
        earlier = {line[66:]: line[:64] for line in lines} | {CHECKSUMS: _digest(out / CHECKSUMS)}
    ours = [*out.glob("data/study-*_table-*_data.csv"), *out.glob("blocks/*/*.csv")]
    listed = [path for path in ours if path.relative_to(out).as_posix() in earlier]
    found = {*listed, *(out / name for name in names if (out / name).exists())}
    for path in sorted(found):
        if earlier.get(path.relative_to(out).as_posix()) != _digest(path):
            raise InputError(f"{path} would be overwritten. Move it, or choose another folder.")
    return list(found)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
