"""Sending simulated people through a study over HTTP, with the messages that a browser sends."""

import asyncio
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import msgspec
import numpy as np

from ninthcell.assessments.domain.rehearsal.people import Person, Screen
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress

_JSON = {"Content-Type": "application/json"}


@dataclass(frozen=True)
class Pace:
    at_once: int = 100
    pause: tuple[float, float] = (0.0, 0.0)
    """The least and most seconds before each answer."""
    arrive_within: float = 0.0
    patience: float = 30.0
    """Seconds for which a message is sent again before giving up."""


@dataclass
class Outcome:
    participants: int = 0
    completed: int = 0
    dropped_out: int = 0
    retries: int = 0
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    """Of each acknowledged test trial, resends included."""

    def summary(self) -> dict[str, float]:
        median, p99 = np.percentile(self.latencies or [0.0], [50, 99]) * 1000
        return {
            "participants": self.participants,
            "completed": self.completed,
            "dropped_out": self.dropped_out,
            "acknowledged": len(self.latencies),
            "retries": self.retries,
            "seconds": round(self.seconds, 3),
            "answers_per_second": round(len(self.latencies) / self.seconds, 1),
            "median_ms": round(float(median), 2),
            "p99_ms": round(float(p99), 2),
        }


class Crowd:
    def __init__(self, link: str, rehearsal_pass: str, pace: Pace) -> None:
        self._link, self._pass, self._pace = link, rehearsal_pass, pace
        self.outcome = Outcome()

    async def run(self, people: Iterator[Person], total: int, progress: Progress) -> Outcome:
        async def one_after_another() -> None:
            await asyncio.sleep(random.uniform(0, self._pace.arrive_within))
            for person in people:
                await self.take(session, person)
                self.outcome.participants += 1
                progress("Rehearsing", self.outcome.participants, total)

        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=60)
        ) as session:
            await self._check_server(session)
            started = time.perf_counter()
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(min(self._pace.at_once, total)):
                        group.create_task(one_after_another())
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
        self.outcome.seconds = time.perf_counter() - started
        return self.outcome

    def enter(self, person: Person) -> dict[str, Any]:
        identity = {"browser_key": person.browser_key, "true_theta": person.theta}
        return {"type": "enter", "query": {"pass": self._pass}, **identity}

    async def take(self, session: aiohttp.ClientSession, person: Person) -> None:
        await self._request(session, "GET", None)
        screen = await self.send(session, self.enter(person))
        sitting, answered = screen.get("sitting", {}), 0
        while screen["screen"] != "end":
            is_test = "limit_ms" in screen
            if is_test and answered == person.leaves_after:
                self.outcome.dropped_out += 1
                return
            if screen["screen"] == "trial" and self._pace.pause[1]:
                await asyncio.sleep(random.uniform(*self._pace.pause))
            step = {"step": screen["step"], "nonce": f"{random.getrandbits(128):032x}"}
            message = person.respond(screen) | sitting | step
            sent_at = time.perf_counter()
            screen = await self.send(session, message)
            if is_test:
                answered += 1
                self.outcome.latencies.append(time.perf_counter() - sent_at)
        if not screen.get("finished"):
            raise InputError(
                "The server turned a simulated person away. Is it this study's server?"
            )
        self.outcome.completed += 1

    async def send(self, session: aiohttp.ClientSession, message: dict[str, Any]) -> Screen:
        screen: Screen = msgspec.json.decode(
            await self._request(session, "POST", msgspec.json.encode(message))
        )
        return screen

    async def _request(
        self, session: aiohttp.ClientSession, method: str, body: bytes | None
    ) -> bytes:
        give_up = time.monotonic() + self._pace.patience
        while True:
            try:
                async with session.request(method, self._link, data=body, headers=_JSON) as reply:
                    content = await reply.read()
                if reply.status == 200:
                    return content
                problem = f"status {reply.status}: {content[:200].decode(errors='replace')}"
                if reply.status < 500 and reply.status != 429:
                    raise InputError(f"{self._link} answered with {problem}")
            except (aiohttp.ClientError, TimeoutError) as error:
                problem = str(error) or "a timeout"
            if time.monotonic() > give_up:
                raise InputError(f"Gave up on {self._link} after {problem}")
            self.outcome.retries += 1
            await asyncio.sleep(random.uniform(0.1, 0.6))

    async def _check_server(self, session: aiohttp.ClientSession) -> None:
        try:
            async with session.get(self._link):
                pass
        except (aiohttp.ClientError, TimeoutError) as error:
            raise InputError(f"No server answers at {self._link}. Is `serve` running?") from error
