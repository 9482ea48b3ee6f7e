"""Refusing a large upload at once. Django writes a whole body to disk before any view runs."""

from typing import Any

from ninthcell.assessments.dashboard.lab.forms import MAX_UPLOAD_MB
from ninthcell.assessments.participant.app import PLAIN_TEXT, App, respond
from ninthcell.scoring.tables import MEGABYTE

# The rest of the form comes on top of its files.
_MAX_BYTES = (MAX_UPLOAD_MB + 1) * MEGABYTE
_REFUSAL = f"An upload may have at most {MAX_UPLOAD_MB} MB. Go back and choose less.".encode()


def limit_bodies(app: App) -> App:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        received = 0

        async def refuse() -> None:
            await respond(send, 413, _REFUSAL, [*PLAIN_TEXT, (b"connection", b"close")])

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
