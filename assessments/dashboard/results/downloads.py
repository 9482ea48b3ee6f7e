"""Downloads in constant memory. Under ASGI, Django would collect a plain iterator whole."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from asgiref.sync import sync_to_async
from django.conf import settings
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from ninthcell.assessments.models import Sitting, Study

_BLOCK_BYTES = 2**18
_NICENESS = 5
_exports_at_once = asyncio.Semaphore(2)


def file_headers(study: Study, kind: str, name: str) -> dict[str, str]:
    marked = name if kind == Sitting.Kind.REAL else f"{kind}-{name}"
    disposition = content_disposition_header(True, f"{study.name}-{marked}")
    return {"Content-Disposition": disposition or "", "Cache-Control": "no-store"}


def csv_download(parts: Iterator[bytes], headers: dict[str, str]) -> StreamingHttpResponse:
    def following() -> bytes | None:
        return next(parts, None)

    async def stream() -> AsyncIterator[bytes]:
        while (part := await sync_to_async(following)()) is not None:
            yield part

    return StreamingHttpResponse(stream(), "text/csv; charset=utf-8", headers=headers)


async def export_stream(study_name: str, kind: str) -> AsyncIterator[bytes]:
    """Another process does the work, as this one's interpreter also stores answers."""
    # In the data folder, as /tmp may be memory, and made here, as the process may be killed.
    with TemporaryDirectory(prefix="export-", dir=settings.DATA_FOLDER) as scratch:
        path = Path(scratch, "export.zip")
        async with _exports_at_once:
            await _export(study_name, kind, path)
        with path.open("rb") as file:
            while block := await asyncio.to_thread(file.read, _BLOCK_BYTES):
                yield block


async def _export(study_name: str, kind: str, path: Path) -> None:
    options = ["--out", "-", *["--simulated"] * (kind == Sitting.Kind.SIMULATED)]
    with path.open("wb") as file:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "ninthcell", "export", *options, "--", study_name),
            stdout=file,
            stderr=asyncio.subprocess.PIPE,
            env={**os.environ, "TMPDIR": str(path.parent)},
        )
    try:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
        _, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        # This breaks the connection, so the browser reports a failed download.
        raise RuntimeError(f"The export failed: {errors.decode(errors='replace')[-2000:]}")
