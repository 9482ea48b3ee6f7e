"""The socket of the live page. It sends HTML, or an empty message to say that nothing changed."""

import asyncio
from contextlib import suppress
from urllib.parse import parse_qsl

from channels.db import DatabaseSyncToAsync
from channels.generic.websocket import AsyncWebsocketConsumer

from ninthcell.assessments.dashboard.watch.feed import DENIED, Feed, Mailbox
from ninthcell.assessments.dashboard.watch.updates import may_watch
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.models import Study


class Refusal(AsyncWebsocketConsumer):
    # No such layer exists: a consumer that read from Redis itself would die whenever Redis did.
    channel_layer_alias = "none"

    async def connect(self) -> None:
        await self.close(DENIED)


class StudyConsumer(Refusal):
    _feed: Feed | None = None

    async def connect(self) -> None:
        session_key = self.scope["session"].session_key
        admit = DatabaseSyncToAsync(self._admit, thread_sensitive=False)
        if not (session_key and (scope := await admit(session_key))):
            await super().connect()
            return
        await self.accept()
        self._mailbox = Mailbox(session_key)
        self._sender = asyncio.create_task(self._forward())
        self._feed = Feed.join(scope.study.pk, scope.query(), self._mailbox)

    async def disconnect(self, code: int) -> None:
        if self._feed:
            self._sender.cancel()
            await self._feed.leave(self._mailbox)

    def _admit(self, session_key: str) -> Scope | None:
        study = Study.objects.filter(name=self.scope["url_route"]["kwargs"]["name"]).first()
        if study is None or not may_watch(session_key, study):
            return None
        return Scope.chosen(study, dict(parse_qsl(self.scope["query_string"].decode("latin-1"))))

    async def _forward(self) -> None:
        sent = None
        # The server raises OSError if the browser has gone, and `disconnect` follows.
        with suppress(OSError):
            while isinstance(content := await self._mailbox.take(), str):
                await self.send("" if content == sent else content)
                sent = content
            await self.close(content)
