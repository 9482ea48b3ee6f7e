"""Making the export for a download, in a process of its own."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from ninthcell.assessments.models import Sitting

_BLOCK_BYTES = 2**18
_POLL_SECONDS = 0.2
_NICENESS = 5
_exports_at_once = asyncio.Semaphore(2)


async def export_stream(study_name: str, kind: str) -> AsyncIterator[bytes]:
    """Another process does the work, as this one's interpreter also stores answers."""
    # In the data folder, as /tmp may be memory, and made here, as the process may be killed.
    with TemporaryDirectory(prefix="export-", dir=settings.DATA_FOLDER) as scratch:
        path = Path(scratch, "export.zip")
        # Through a file and not a pipe, so that a slow download holds nothing open in the database.
        with path.open("w+b") as file:
            making = asyncio.create_task(_export(study_name, kind, path))
            try:
                while True:
                    if made := making.done():
                        making.result()
                    if block := await asyncio.to_thread(file.read, _BLOCK_BYTES):
                        yield block
                    elif made:
                        return
                    else:
                        await asyncio.wait([making], timeout=_POLL_SECONDS)
            finally:
                making.cancel()
                await asyncio.wait([making])


async def _export(study_name: str, kind: str, path: Path) -> None:
    async with _exports_at_once:
        await _run_command(study_name, kind, path)


async def _run_command(study_name: str, kind: str, path: Path) -> None:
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
