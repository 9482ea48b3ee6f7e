import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from ninthcell.body_limit import limit_bodies


@pytest.mark.parametrize(("megabytes", "read", "statuses"), [(100, 100, []), (10_000, 101, [413])])
def test_a_body_of_unstated_length_is_cut_off_at_the_limit(megabytes, read, statuses):
    chunk, taken, sent = {"type": "http.request", "body": bytes(2**20)}, [], []

    async def app(scope, receive, send):
        while len(taken) < megabytes and (await receive())["type"] == "http.request":
            taken.append(1)

    async def receive():
        return chunk

    async def send(event):
        sent.append(event)

    # Playwright may be running an event loop in this thread.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, limit_bodies(app)({"headers": []}, receive, send)).result()
    assert (len(taken), [event["status"] for event in sent[:1]]) == (read, statuses)
