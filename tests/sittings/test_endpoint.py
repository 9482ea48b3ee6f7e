"""The participant's endpoint over real HTTP."""

import asyncio
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from ninthcell.assessments.domain.sittings import batch
from ninthcell.assessments.domain.sittings.messages import Reply
from ninthcell.assessments.models import Response, Sitting
from ninthcell.assessments.participant import limits, writer
from ninthcell.assessments.participant.app import MAX_MESSAGE_BYTES
from tests.visitors import Visitor, open_study


def request(server, key, body=None, address="192.0.2.1"):
    """The address is only named in a header, as a proxy on this machine would name it."""
    connection = HTTPConnection("127.0.0.1", server.port)
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request(
        "POST" if body else "GET", f"/s/{key}/", content, {"X-Forwarded-For": address}
    )
    with connection.getresponse() as response:
        reply = Reply(response.status, response.read())
    connection.close()
    return reply


def test_malformed_messages_are_refused_and_change_nothing(server, demo_bank):
    visitor = Visitor(open_study()).reach_test()
    good, before = visitor.answer_message(), visitor.sitting.state
    changes = [
        {"rt_ms": float("nan")},
        {"rt_ms": -1},
        {"rt_ms": None},
        {"rt_ms": "8000"},
        {"position": -1},
        {"position": 1.5},
        {"correct": True},
        {"type": "finish"},
        {"token": "' OR 1=1"},
        {"hidden_ms": 1e300},
    ]
    for body in [b"{", b"[]", b"\xff\xfe", b'{"a":' * 20_000, *(good | c for c in changes)]:
        reply = request(server, visitor.key, body)
        assert reply.status == 400, body
        assert json.loads(reply.body)["error"]
    assert request(server, visitor.key, b" " * (MAX_MESSAGE_BYTES + 1)).status == 413
    assert request(server, "0" * 16, good).status == request(server, "0" * 16).status == 404
    assert visitor.sitting.state == before
    assert request(server, visitor.key, good).status == 200
    assert Response.objects.filter(practice=False).count() == 1


def test_fault_07_simultaneous_arrivals_are_single_and_balanced(server, mars_bank):
    study = open_study("mars-short")
    visitors = [Visitor(study, "ann") for _ in range(20)] + [Visitor(study) for _ in range(40)]

    def enrol(visitor):
        visitor.receive(request(server, visitor.key, visitor.entry()))
        return request(server, visitor.key, visitor.message("consent", agree=True, step=0)).status

    with ThreadPoolExecutor(60) as pool:
        assert Counter(pool.map(enrol, visitors)) == {200: 41, 409: 19}
    assert sorted(Counter(Sitting.objects.values_list("form", flat=True)).values()) == [13, 14, 14]


def test_a_script_cannot_take_a_studys_places_but_a_classroom_gets_in(server, demo_bank):
    study = open_study(waves=[{"places": 100}])

    def admitted(visitor, address):
        visitor.receive(request(server, visitor.key, visitor.entry(), address))
        return "sitting" in visitor.screen

    crowd = [Visitor(study) for _ in range(60)]
    assert [admitted(v, f"2001:db8::{n + 1}") for n, v in enumerate(crowd)] == [True] * 50 + [
        False
    ] * 10
    assert "Too many people" in crowd[-1].screen["html"]
    assert admitted(crowd[0], "2001:db8::1")
    assert admitted(crowd[-1], "192.0.2.7")
    assert "2001:db8" not in str(list(Sitting.objects.values())) + server.output


def test_a_class_that_fills_an_anonymous_study_gets_in(server, demo_bank):
    study = open_study(waves=[{"places": 60}], recruitment={"source": "anonymous"})
    for visitor in (Visitor(study, query={}) for _ in range(60)):
        visitor.receive(request(server, visitor.key, visitor.entry()))
    assert Sitting.objects.count() == 60


def test_an_address_that_only_sends_rubbish_is_slowed_down(monkeypatch):
    limit = limits.IdleLimit()
    for _ in range(limits.IDLE_REQUESTS_A_MINUTE):
        assert not limit.exceeded("192.0.2.1")
        limit.count("192.0.2.1")
    assert limit.exceeded("192.0.2.1")
    assert not limit.exceeded("192.0.2.2")
    later = limits.time.monotonic() + 61
    monkeypatch.setattr(limits.time, "monotonic", lambda: later)
    assert not limit.exceeded("192.0.2.1")


def test_past_its_capacity_the_writer_says_retry(monkeypatch):
    capacity = 10
    stored, may_commit = [], threading.Event()

    def commit(requests):
        may_commit.wait()
        stored.extend(requests)
        return [Reply(200, b"")] * len(requests)

    async def crowd():
        busy = writer.Writer(on_change=lambda: None)
        replies = asyncio.gather(*map(busy.submit, range(100)))
        await asyncio.sleep(0)
        may_commit.set()
        return await replies

    monkeypatch.setattr(writer, "CAPACITY", capacity)
    monkeypatch.setattr(writer, "process", commit)
    replies = asyncio.run(crowd())
    assert stored == [number for number, reply in enumerate(replies) if reply.status == 200]
    assert capacity <= len(stored) <= 2 * capacity
    assert replies.count(batch.RETRY) == 100 - len(stored)
