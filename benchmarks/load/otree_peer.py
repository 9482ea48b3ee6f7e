"""An oTree server, and simulated people who take its study."""

import asyncio
import base64
import html
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import aiohttp
import msgspec
import numpy as np
import uvloop

from tests.servers import Process, free_port

PRACTICE = 3


def puzzles_of(installation):
    """The practice items, and 18 real items that Ninthcell has just shown."""
    stimuli = installation.query("SELECT digest, media_type, data FROM assessments_stimulus")
    uris = {d: f"data:{kind};base64,{base64.b64encode(data).decode()}" for d, kind, data in stimuli}
    rows = installation.query(
        "SELECT matrix, CAST(options AS text) FROM assessments_item WHERE id IN (SELECT item_id "
        "FROM assessments_response) ORDER BY practice DESC, id LIMIT 21"
    )
    return [[uris[d] for d in (matrix, *json.loads(options))] for matrix, options in rows]


class OTree(Process):
    def __init__(self, folder, puzzles, database_url=None):
        project = Path(folder) / "otree"
        shutil.copytree(Path(__file__).with_name("otree_project"), project)
        (project / "_static").mkdir()
        (project / "puzzles.json").write_text(json.dumps(puzzles))
        program = Path(os.environ["OTREE"])
        environment = {"PATH": f"{program.parent}:{os.defpath}", "OTREE_PRODUCTION": "1"}
        if database_url:
            environment["DATABASE_URL"] = database_url
        subprocess.run(
            [program, "resetdb", "--noinput"],
            cwd=project,
            env=environment,
            check=True,
            capture_output=True,
        )
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        super().__init__(
            [program, "prodserver", address], environment, cwd=project, start_new_session=True
        )

    def is_ready(self):
        try:
            urllib.request.urlopen(f"{self.url}/api/otree_version").close()
        except OSError:
            return False
        return True

    def stop(self):
        # Its group, as it starts a second process for timeouts.
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def rehearse(self, participants, length, at_once, pause=(0, 0)):
        """oTree needs its participants made beforehand, and that is not timed."""
        return uvloop.run(self._rehearse(participants, length, at_once, pause))

    async def _rehearse(self, participants, length, at_once, pause):
        latencies, people = [], iter(range(participants))

        async def one_after_another():
            await asyncio.sleep(random.uniform(0, pause[1]))
            for person in people:
                await self._take(session, f"{link}?participant_label=p{person}", pause, latencies)

        # oTree's server drops a connection after five idle seconds.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
        async with aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar()
        ) as session:
            request = {
                "session_config_name": "matrices",
                "num_participants": participants,
                "modified_session_config_fields": {"length": length},
            }
            async with session.post(f"{self.url}/api/sessions", json=request) as reply:
                link = (await reply.json())["session_wide_url"]
            started = time.perf_counter()
            await asyncio.gather(*(one_after_another() for _ in range(at_once)))
            seconds = time.perf_counter() - started
        assert len(latencies) == participants * length
        median, p99 = np.percentile(latencies, [50, 99]) * 1000
        return {"answers_per_second": len(latencies) / seconds, "median_ms": median, "p99_ms": p99}

    async def _take(self, session, link, pause, latencies):
        async with session.get(link) as consent:
            await consent.read()
        async with session.post(consent.url, data={"agreed": "True"}) as trials:
            live = re.search(r'id="otree-live" data-socket-url="([^"]+)"', await trials.text())[1]
        async with session.ws_connect(self.url + html.unescape(live)) as socket:

            async def send(message):
                await socket.send_json(message)
                return msgspec.json.decode(await socket.receive_str())["live_method_payload"]

            screen = await send({})
            while "trial" in screen:
                if pause[1]:
                    await asyncio.sleep(random.uniform(*pause))
                trial, sent_at = screen["trial"], time.perf_counter()
                screen = await send(
                    {"trial": trial, "position": random.randrange(4), "rt_ms": 9000.0}
                )
                if trial >= PRACTICE:
                    latencies.append(time.perf_counter() - sent_at)
        async with session.post(trials.url, data={}) as end:
            assert "Your code is" in await end.text()
