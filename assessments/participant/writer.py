"""Group commit: one thread stores whatever has queued while it was storing the last batch."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

from ninthcell.assessments.domain.sittings.batch import RETRY, Request, process
from ninthcell.assessments.domain.sittings.messages import Reply

logger = logging.getLogger(__name__)

# Past this many waiting messages, browsers are told to send theirs again.
CAPACITY = 4000
_MAX_BATCH = 256
_SCORING_PAUSE_SECONDS = 0.25
# SQLite has no queue for its write lock: others poll, and starve unless it is sometimes free.
_REST_SHARE, _LONGEST_REST_SECONDS = 0.1, 0.1

Waiting = tuple[Request, asyncio.Future[Reply]]


class Writer:
    """`on_change` runs soon after any commit that changed a sitting, in a thread of its own."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._queue: SimpleQueue[Waiting] = SimpleQueue()
        self._on_change = on_change
        self._changed = threading.Event()
        threading.Thread(target=self._write, name="writer", daemon=True).start()
        threading.Thread(target=self._announce, name="announcer", daemon=True).start()

    async def submit(self, request: Request) -> Reply:
        if self._queue.qsize() >= CAPACITY:
            return RETRY
        future = asyncio.get_running_loop().create_future()
        self._queue.put((request, future))
        reply: Reply = await future
        return reply

    def _write(self) -> None:
        while True:
            batch = [self._queue.get()]
            batch += [self._queue.get() for _ in range(min(self._queue.qsize(), _MAX_BATCH - 1))]
            started = time.monotonic()
            replies = process([request for request, _ in batch])
            futures = [future for _, future in batch]
            futures[0].get_loop().call_soon_threadsafe(_deliver, futures, replies)
            if any(reply.changed for reply in replies):
                self._changed.set()
            if not self._queue.empty():
                time.sleep(min((time.monotonic() - started) * _REST_SHARE, _LONGEST_REST_SECONDS))

    def _announce(self) -> None:
        """A broker that is slow or down holds up this thread alone."""
        while self._changed.wait():
            self._changed.clear()
            try:
                self._on_change()
            except Exception:
                logger.exception("Could not announce new answers")
            time.sleep(_SCORING_PAUSE_SECONDS)


def _deliver(futures: list[asyncio.Future[Reply]], replies: list[Reply]) -> None:
    for future, reply in zip(futures, replies, strict=True):
        if not future.done():
            future.set_result(reply)
