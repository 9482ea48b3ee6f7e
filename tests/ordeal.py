"""Participants who keep answering while parts of an installation are killed.

They act as the page does, sending each message until it is answered, and they remember what was
acknowledged. `audit` then holds the database to that.
"""

import asyncio
import json
import random
import re
import secrets
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import aiohttp
import psutil
import pytest
from redis import Redis

from tests.servers import eventually, prolific_query

NETWORK_ERRORS = (aiohttp.ClientError, TimeoutError)


class Crowd(threading.Thread):
    def __init__(self, installation, path, at_once=40, pause=0.02):
        super().__init__(daemon=True)
        self.links = [web.url + path for web in installation.webs]
        self.at_once, self.pause = at_once, pause
        self.acknowledged = {}
        self.started, self.finished, self.retries = set(), set(), 0
        self.enough, self.error = False, None

    def run(self):
        async def everyone():
            timeout = aiohttp.ClientTimeout(total=30)
            async with aiohttp.ClientSession(timeout=timeout) as session:
                await asyncio.gather(*(self.queue(session) for _ in range(self.at_once)))

        try:
            asyncio.run(everyone())
        except Exception as error:
            self.error = error

    async def queue(self, session):
        while not self.enough:
            person = secrets.token_hex(12)
            self.started.add(person)
            entry = {"type": "enter", "query": prolific_query(person), "browser_key": "0" * 32}
            screen = await self.send(session, entry)
            sitting = screen["sitting"]
            while screen["screen"] != "end":
                await asyncio.sleep(self.pause * random.random())
                step = {"step": screen["step"], "nonce": secrets.token_hex(16)}
                message = self.respond(screen) | sitting | step
                screen = await self.send(session, message)
                if message["type"] == "answer":
                    self.acknowledged[person, step["step"]] = message["position"], message["rt_ms"]
            assert screen["finished"]
            self.finished.add(person)

    def respond(self, screen):
        if screen["screen"] == "trial":
            choice = {"position": random.randrange(4), "rt_ms": random.randrange(3000, 29_000)}
            return {"type": "answer", "outcome": "answered", **choice}
        return (
            {"type": "consent", "agree": True}
            if screen["screen"] == "consent"
            else {"type": "proceed"}
        )

    async def send(self, session, message):
        while True:
            with suppress(*NETWORK_ERRORS):
                async with session.post(random.choice(self.links), json=message) as reply:
                    if reply.status == 200:
                        return await reply.json()
                    assert reply.status in (429, 503), (reply.status, await reply.text())
            self.retries += 1
            await asyncio.sleep(0.1 + 0.3 * random.random())

    def wait_for_answers(self, count=100):
        goal = len(self.acknowledged) + count
        eventually(lambda: self.error or len(self.acknowledged) >= goal, 120)
        assert self.error is None, self.error

    def finish(self):
        self.enough = True
        self.join(180)
        assert self.error is None, self.error
        assert self.finished == self.started


class Watcher(threading.Thread):
    """A signed-in dashboard's socket, which reconnects as the page's does."""

    def __init__(self, installation, study, query=""):
        super().__init__(daemon=True)
        self.origins = [web.url for web in installation.webs]
        link = installation.run("account").strip()
        self.sign_in, self.path = link[link.index("/sign-in/") :], f"/ws/studies/{study}/{query}"
        self.latest, self.updates, self.connections, self.enough = "", 0, 0, False
        self.on_update = lambda: None

    def count(self, name):
        """A figure of the funnel, as the page shows it."""
        return int(re.search(rf'id="{name}">([\d,]+)<', self.latest)[1].replace(",", ""))

    def run(self):
        asyncio.run(self.watch())

    async def watch(self):
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
            async with session.get(self.origins[0] + self.sign_in) as reply:
                assert reply.status == 200
            self.cookies = {cookie.key: cookie.value for cookie in session.cookie_jar}
            while not self.enough:
                origin = random.choice(self.origins)
                with suppress(*NETWORK_ERRORS):
                    async with session.ws_connect(origin + self.path, origin=origin) as socket:
                        self.connections += 1
                        await self.listen(socket)
                await asyncio.sleep(0.3)

    async def listen(self, socket):
        while not (self.enough or socket.closed):
            with suppress(TimeoutError):
                message = await socket.receive(0.5)
                if message.type == aiohttp.WSMsgType.TEXT:
                    self.latest = message.data or self.latest
                    self.updates += 1
                    self.on_update()

    def __enter__(self):
        self.start()
        eventually(lambda: self.updates)
        return self

    def __exit__(self, *exception):
        self.enough = True
        self.join(40)


def children_of(process):
    return psutil.Process(process.pid).children()


def inflict(installation, fault):
    """Cause the fault, and put back whatever a supervisor would."""
    if fault == "flush":
        with Redis.from_url(installation.redis.url) as redis:
            redis.flushall()
    elif fault == "workers":
        for worker in eventually(lambda: children_of(installation.parts["web"].process)):
            worker.kill()
    elif fault == "disk":
        with full_disk(installation.folder):
            time.sleep(3)
        # PostgreSQL shuts down if it cannot write its log.
        for part in installation.parts.values():
            eventually(lambda part=part: part.process.poll() is not None or part.is_ready())
            if part.process.poll() is not None:
                part.start()
    else:
        installation.parts[fault].kill()
        time.sleep(0.5)
        installation.parts[fault].start()


@contextmanager
def small_disk(folder, megabytes=600):
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "none", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full_disk(folder):
    """Only for a folder from `small_disk`."""
    assert folder.is_mount()
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**20))
    try:
        yield
    finally:
        ballast.unlink()


def audit(installation, crowd, trials_each):
    """Every acknowledged answer is stored once, and everyone has one current score."""
    stored = installation.query(
        "SELECT s.recruiter_id, r.step, r.position, r.rt_ms FROM assessments_response r "
        "JOIN assessments_sitting s ON s.id = r.sitting_id"
    )
    assert len(stored) == len(crowd.acknowledged)
    assert {(p, step): (position, rt) for p, step, position, rt in stored} == crowd.acknowledged
    pending = "SELECT count(*) FROM assessments_sitting WHERE needs_scoring"
    eventually(lambda: installation.query(pending) == [(0,)], 120)
    scores = installation.query(
        "SELECT s.recruiter_id, c.n_items, c.n_correct, (SELECT count(*) FROM assessments_response "
        "r WHERE r.sitting_id = s.id AND r.scored AND r.correct) FROM assessments_score c "
        "JOIN assessments_sitting s ON s.id = c.sitting_id WHERE c.theta IS NOT NULL"
    )
    assert sorted(row[0] for row in scores) == sorted(crowd.finished)
    assert all(n == trials_each and scored == right for _, n, scored, right in scores)
    [(held, tally)] = installation.query(
        "SELECT held, CAST(tally AS text) FROM assessments_places WHERE held > 0"
    )
    assert held == len(crowd.finished)
    return json.loads(tally)["puzzles"]


def endure(installation, faults, scratch):
    """Run a study through these faults in turn, and check all that must hold afterwards."""
    installation.import_mars()
    crowd = Crowd(installation, installation.open_study("ordeal", "mars-short", scratch))
    with Watcher(installation, "ordeal") as watcher:
        crowd.start()
        for fault in faults:
            crowd.wait_for_answers(400)
            inflict(installation, fault)
        crowd.wait_for_answers(400)
        crowd.finish()
        forms = audit(installation, crowd, trials_each=12)
        eventually(lambda: watcher.count("finished") == len(crowd.finished))
    assert max(forms.values()) - min(forms.values()) <= 1
    ours = [part for name, part in installation.parts.items() if name not in ("postgres", "redis")]
    logs = "".join(part.output for part in ours)
    assert not any(person in logs for person in crowd.started)
    return crowd
