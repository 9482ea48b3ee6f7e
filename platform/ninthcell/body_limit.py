"""Refusing a large upload at once. Django writes a whole body to disk before any view runs."""

from collections.abc import Awaitable, Callable
from typing import Any

from ninthcell.assessments.dashboard.lab.forms import MAX_UPLOAD_MB
from ninthcell.scoring.tables import MEGABYTE

App = Callable[[Any, Any, Any], Awaitable[None]]

# The rest of the form comes on top of its files.
_MAX_BYTES = (MAX_UPLOAD_MB + 1) * MEGABYTE
_REFUSAL = f"An upload may have at most {MAX_UPLOAD_MB} MB. Go back and choose less.".encode()
_HEADERS = [(b"content-type", b"text/plain; charset=utf-8"), (b"connection", b"close")]


def limit_bodies(app: App) -> App:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        received = 0

        async def refuse() -> None:
            await send({"type": "http.response.start", "status": 413, "headers": _HEADERS})
            await send({"type": "http.response.body", "body": _REFUSAL})

        async def counted() -> Any:
            """A chunked body states no length."""
            nonlocal received
            event = await receive()
            received += len(event.get("body", b""))
            if received <= _MAX_BYTES:
                return event
            await refuse()
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > _MAX_BYTES:
            await refuse()
        else:
            await app(scope, counted, send)

    return limited
