"""`/s/KEY/`: GET for the page and POST for each message.

This is bare ASGI, in front of Django. A view would cost each answer a thread and a commit.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
from django.db import Error as DatabaseError
from django.db import connection

from ninthcell.assessments.domain.sittings.batch import Request, refusal
from ninthcell.assessments.domain.sittings.live import live_wave
from ninthcell.assessments.domain.sittings.messages import Incoming, Reply
from ninthcell.assessments.participant.limits import ArrivalLimit, IdleLimit
from ninthcell.assessments.participant.page import Headers, Page, page_of
from ninthcell.assessments.participant.writer import Writer

Scope = Mapping[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
App = Callable[[Any, Any, Any], Awaitable[None]]

MAX_MESSAGE_BYTES = 256 * 1024
_PATH = re.compile(r"/s/([0-9a-f]{16})/?")
_PAGE_SECONDS = 1.0
_JSON = [(b"content-type", b"application/json")]
PLAIN_TEXT = [(b"content-type", b"text/plain; charset=utf-8")]
_ALWAYS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_decode = msgspec.json.Decoder(Incoming).decode


class ParticipantApp:
    """Passes every other request on to `others`."""

    def __init__(self, writer: Writer, others: App) -> None:
        self._writer, self._others = writer, others
        self._arrivals, self._idle = ArrivalLimit(), IdleLimit()
        self._reader = ThreadPoolExecutor(1, "pages")
        self._pages: dict[str, tuple[float, asyncio.Future[Page | None]]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = _PATH.fullmatch(scope["path"]) if scope["type"] == "http" else None
        if match is None:
            await self._others(scope, receive, send)
        elif scope["method"] == "POST":
            reply = await self._message(match[1], scope, receive)
            await respond(send, reply.status, reply.body, _JSON)
        else:
            await self._page(match[1], scope, send)

    async def _message(self, key: str, scope: Scope, receive: Receive) -> Reply:
        address = scope["client"][0] if scope["client"] else ""
        if self._idle.exceeded(address):
            return refusal(429, "Too many requests from this address. Try again in a minute.")
        body = await _read(receive)
        if body is None:
            reply = refusal(413, f"A message may have at most {MAX_MESSAGE_BYTES} bytes.")
        else:
            try:
                message = _decode(body)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                reply = refusal(400, str(error))
            else:
                may_arrive = partial(self._arrivals.allows, address)
                reply = await self._writer.submit(Request(key, message, may_arrive))
        if not reply.changed and reply.status != 503:
            self._idle.count(address)
        return reply

    async def _page(self, key: str, scope: Scope, send: Send) -> None:
        loaded_at, loading = self._pages.get(key, (0.0, None))
        is_preview = b"pass=preview" in scope["query_string"]
        if loading is None or is_preview or time.monotonic() - loaded_at > _PAGE_SECONDS:
            loading = asyncio.get_running_loop().run_in_executor(self._reader, _load_page, key)
            self._pages[key] = time.monotonic(), loading
        try:
            page = await asyncio.shield(loading)
        except DatabaseError:
            retry = [*PLAIN_TEXT, (b"refresh", b"3")]
            await respond(send, 503, b"One moment: this page will reload by itself.", retry)
            return
        if page is None:
            self._pages.pop(key, None)
            await respond(
                send, 404, b"There is no study at this address. Check the link.", PLAIN_TEXT
            )
        elif b"gzip" in dict(scope["headers"]).get(b"accept-encoding", b""):
            await respond(
                send, 200, page.compressed, [*page.headers, (b"content-encoding", b"gzip")]
            )
        else:
            await respond(send, 200, page.html, page.headers)


def _load_page(key: str) -> Page | None:
    try:
        wave = live_wave(key)
        return page_of(wave) if wave else None
    except DatabaseError:
        connection.close()
        raise


async def _read(receive: Receive) -> bytes | None:
    """The body, or None as soon as it is known to be too large."""
    body = b""
    while True:
        event = await receive()
        part: bytes = event.get("body", b"")
        body += part
        if len(body) > MAX_MESSAGE_BYTES:
            return None
        if not event.get("more_body"):
            return body


async def respond(send: Send, status: int, body: bytes, headers: Headers) -> None:
    headers = [*headers, *_ALWAYS, (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
