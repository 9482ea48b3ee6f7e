"""Sending a file. Under ASGI, Django collects a plain iterator whole, and warns that it does."""

from collections.abc import AsyncIterator, Iterator
from pathlib import PurePath

from asgiref.sync import sync_to_async
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".toml": "application/toml; charset=utf-8",
    ".zip": "application/zip",
}


def attachment(name: str, content: str | bytes) -> HttpResponse:
    return HttpResponse(content, headers=_headers(name))


def streamed(name: str, parts: Iterator[bytes] | AsyncIterator[bytes]) -> StreamingHttpResponse:
    """In constant memory."""
    stream = _one_by_one(parts) if isinstance(parts, Iterator) else parts
    return StreamingHttpResponse(stream, headers=_headers(name))


async def _one_by_one(parts: Iterator[bytes]) -> AsyncIterator[bytes]:
    def following() -> bytes | None:
        return next(parts, None)

    while (part := await sync_to_async(following)()) is not None:
        yield part


def _headers(name: str) -> dict[str, str]:
    return {
        "Content-Type": _TYPES.get(PurePath(name).suffix, "application/octet-stream"),
        "Content-Disposition": content_disposition_header(True, name) or "",
        "Cache-Control": "no-store",
    }
