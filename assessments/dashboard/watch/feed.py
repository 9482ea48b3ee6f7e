"""One loop for all the sockets that watch the same part of a study.

This process also stores participants' answers, so a feed works in a thread of its own and rests in
proportion to what updates have cost.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import fmean
from urllib.parse import parse_qsl

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import connections
from redis.exceptions import RedisError

from ninthcell.assessments.dashboard.watch.updates import Update, Updates
from ninthcell.assessments.tasks import study_group

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_LEAST_REST_SECONDS, _MOST_REST_SECONDS = 0.25, 5.0
# Of one processor, for all the feeds of a process together.
_BUDGET = 0.05
_POLLS_AVERAGED = 4
_REDIS_RETRY_SECONDS = 10
# The layer forgets a group's members after a day.
_REJOIN_SECONDS = 3600

DENIED, FAILED = 4403, 4500


class Mailbox:
    """Holds only the newest page, so a slow browser skips updates and holds up nobody."""

    def __init__(self, session_key: str) -> None:
        self.session_key = session_key
        self.latest: str | int | None = None
        """HTML, or a code to close with."""
        self._filled = asyncio.Event()

    def put(self, content: str | int) -> None:
        if not isinstance(self.latest, int):
            self.latest = content
            self._filled.set()

    async def take(self) -> str | int:
        await self._filled.wait()
        self._filled.clear()
        assert self.latest is not None
        return self.latest


class Feed:
    _running: dict[tuple[int, str], "Feed"] = {}

    def __init__(self, study_id: int, query: str) -> None:
        self._key = study_id, query
        self._updates = Updates(study_id, dict(parse_qsl(query.removeprefix("?"))))
        self._mailboxes: set[Mailbox] = set()
        self._woken = asyncio.Event()
        # Averaged, so that one costly update, such as the first, does not stall the page.
        self._costs = deque([0.0] * _POLLS_AVERAGED, _POLLS_AVERAGED)
        self._task = asyncio.create_task(self._run())

    @classmethod
    def join(cls, study_id: int, query: str, mailbox: Mailbox) -> "Feed":
        """`query` is from `Scope.query`, so that one scope has one feed."""
        if (feed := cls._running.get((study_id, query))) is None:
            feed = cls._running[study_id, query] = cls(study_id, query)
        feed._mailboxes.add(mailbox)
        feed._woken.set()
        return feed

    async def leave(self, mailbox: Mailbox) -> None:
        self._mailboxes.discard(mailbox)
        if not self._mailboxes and self._running.get(self._key) is self:
            del self._running[self._key]
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "feed")
        listener = asyncio.create_task(self._listen())
        try:
            while True:
                self._woken.clear()
                self._costs.append(await self._deliver(thread))
                cost = sum(fmean(feed._costs) for feed in self._running.values())
                rest = max(cost / _BUDGET, _LEAST_REST_SECONDS)
                await asyncio.sleep(min(rest, _MOST_REST_SECONDS))
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS - rest):
                        await self._woken.wait()
        finally:
            listener.cancel()
            closed = loop.run_in_executor(thread, connections.close_all)
            thread.shutdown(wait=False)
            await asyncio.wait([listener, closed])

    async def _deliver(self, thread: ThreadPoolExecutor) -> float:
        """Returns the processor time that it took."""
        mailboxes = list(self._mailboxes)
        sessions = {mailbox.session_key for mailbox in mailboxes}
        newcomer = any(mailbox.latest is None for mailbox in mailboxes)
        loop = asyncio.get_running_loop()
        try:
            update, cost = await loop.run_in_executor(thread, self._poll, sessions, newcomer)
        except Exception:
            # A closed socket makes the page say that it is not live, and try again.
            logger.exception("A live page could not be updated")
            await loop.run_in_executor(thread, connections.close_all)
            for mailbox in mailboxes:
                mailbox.put(FAILED)
            return 0.0
        if update:
            for mailbox in mailboxes:
                mailbox.put(update.html if mailbox.session_key in update.allowed else DENIED)
        return cost

    def _poll(self, sessions: Collection[str], always: bool) -> tuple[Update | None, float]:
        started = time.thread_time()
        return self._updates.poll(sessions, always), time.thread_time() - started

    async def _listen(self) -> None:
        """Workers on Redis say when they have scored. Without them, polling carries on."""
        layer, group = get_channel_layer(), study_group(self._key[0])
        if not (settings.REDIS_URL and layer):
            return
        channel = await layer.new_channel()
        try:
            while True:
                try:
                    await layer.group_add(group, channel)
                    async with asyncio.timeout(_REJOIN_SECONDS):
                        while await layer.receive(channel):
                            self._woken.set()
                except (RedisError, OSError):
                    await asyncio.sleep(_REDIS_RETRY_SECONDS)
        finally:
            with suppress(RedisError, OSError):
                await layer.group_discard(group, channel)
