import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from asgiref.testing import ApplicationCommunicator
from channels.layers import channel_layers
from django.contrib.auth.models import User
from django.db import connections
from django.test import Client

from ninthcell.asgi import application
from ninthcell.assessments import tasks
from ninthcell.assessments.dashboard.watch import feed, updates
from ninthcell.assessments.domain.studies import announce_data
from tests.population import populate
from tests.servers import free_port
from tests.services import Redis
from tests.visitors import Visitor

pytestmark = pytest.mark.django_db(transaction=True)


class Socket(ApplicationCommunicator):
    def __init__(self, client, path="/ws/studies/study/", query="", origin="http://localhost"):
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in client.cookies.items())
        headers = [(b"origin", origin.encode()), (b"cookie", cookies.encode())]
        scope = {"type": "websocket", "path": path, "query_string": query.encode()}
        super().__init__(application, {**scope, "headers": headers})

    async def __aenter__(self):
        await self.send_input({"type": "websocket.connect"})
        self.accepted = (await self.receive_output(60))["type"] == "websocket.accept"
        return self

    async def __aexit__(self, *exception):
        await self.send_input({"type": "websocket.disconnect", "code": 1000})
        await self.wait(60)

    async def next_change(self):
        """HTML, or the code with which the socket was closed."""
        while True:
            message = await self.receive_output(60)
            if change := message.get("code") or message["text"]:
                return change


def run(scenario):
    """In a thread of its own, as Playwright may be running a loop in this one."""

    async def then_close():
        try:
            await scenario()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, then_close()).result()
    assert feed.Feed._running == {}


def test_only_a_member_on_our_own_page_is_let_in(signed_in, study):
    outsider, forged = Client(), Client()
    outsider.force_login(User.objects.create_user("eve"))
    forged.cookies["sessionid"] = "a" * 32

    async def accepted(*arguments, **options):
        async with Socket(*arguments, **options) as socket:
            return socket.accepted

    async def scenario():
        assert await accepted(signed_in)
        for client in (Client(), outsider, forged):
            assert not await accepted(client)
        assert not await accepted(signed_in, origin="https://elsewhere.example")
        assert not await accepted(signed_in, "/ws/studies/other/")
        assert not await accepted(signed_in, "/ws/nothing/")

    run(scenario)


@pytest.mark.parametrize("loss", ["sign-out", "role", "account", "password", "study"])
def test_nothing_more_is_sent_once_access_is_lost(signed_in, researcher, study, loss):
    async def scenario():
        async with Socket(signed_in) as socket:
            assert "Nobody has arrived" in await socket.next_change()
            {
                "sign-out": signed_in.logout,
                "role": study.memberships.all().delete,
                "account": lambda: User.objects.update(is_active=False),
                "password": lambda: User.objects.update(password="another"),
                "study": study.delete,
            }[loss]()
            if study.pk:
                populate(study, 1)
            assert await socket.next_change() == feed.DENIED

    run(scenario)


def test_sockets_on_one_scope_share_each_update(signed_in, study, monkeypatch):
    built, live_part = [], updates.live_part
    monkeypatch.setattr(updates, "REFRESH_SECONDS", 600)
    monkeypatch.setattr(updates, "live_part", lambda s, a: built.append(s.kind) or live_part(s, a))

    async def scenario():
        async with (
            Socket(signed_in) as one,
            Socket(signed_in, query="wave=1&kind=real") as two,
            Socket(signed_in, query="kind=simulated") as simulated,
        ):
            assert await one.next_change() == await two.next_change()
            assert "No simulated people" in await simulated.next_change()
            built.clear()
            populate(study, 3)
            assert 'id="arrived">3' in await one.next_change()
            assert 'id="arrived">3' in await two.next_change()
            assert (await simulated.receive_output(60))["text"] == ""
            assert sorted(built) == ["real", "simulated"]

    run(scenario)


def test_a_failed_update_closes_the_socket_so_that_the_page_says_so(signed_in, study, monkeypatch):
    async def scenario():
        async with Socket(signed_in) as socket:
            await socket.next_change()
            monkeypatch.setattr(updates, "live_part", None)
            announce_data(study.pk)
            assert await socket.next_change() == feed.FAILED

    run(scenario)


def use_redis(settings, url):
    settings.REDIS_URL = url
    layer = {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": {"hosts": [url]}}
    settings.CHANNEL_LAYERS = {"default": layer}


def test_a_worker_on_redis_wakes_the_socket(signed_in, study, settings, monkeypatch):
    monkeypatch.setattr(feed, "POLL_SECONDS", 600)

    def score():
        tasks.score_pending()
        connections.close_all()

    async def scenario():
        async with Socket(signed_in) as socket:
            await socket.next_change()
            layer = channel_layers["default"]
            while not await layer.connection(0).keys("*group*"):
                await asyncio.sleep(0.05)
            Visitor(study).consent()
            with ThreadPoolExecutor(1) as worker:
                worker.submit(score).result()
            assert 'id="consented">1' in await socket.next_change()
        await layer.flush()

    with Redis() as redis:
        use_redis(settings, redis.url)
        run(scenario)


def test_updates_go_on_while_redis_is_down(signed_in, study, settings):
    use_redis(settings, f"redis://127.0.0.1:{free_port()}/0")

    async def scenario():
        async with Socket(signed_in) as socket:
            await socket.next_change()
            populate(study, 2)
            assert 'id="arrived">2' in await socket.next_change()

    run(scenario)
