"""Every route that exists, found from the URLconf and the socket routing, against every outsider.

A new route is walked without a change here. A new kind of parameter needs a value in `lab`.
"""

import re
import warnings
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.conf import settings
from django.template.loader import render_to_string
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ninthcell.assessments.dashboard.access import Role
from ninthcell.assessments.dashboard.routing import websocket_urlpatterns
from ninthcell.assessments.domain import accounts, jobs, scores, studies
from ninthcell.assessments.domain.accounts import team
from ninthcell.assessments.models import AccountInvitation, Invitation
from tests.dashboard.editing import colleague, draft
from tests.visitors import Visitor, open_study

# What must never reach anyone outside the lab, and what must not reach its viewers either.
PRIVATE, IDENTIFYING = "hushhush", "recruiterid"
PUBLIC = {"sign-in", "sign-in-link", "join", "healthz", "readyz"}
# Viewers may read everything else of a study, and change nothing.
NOT_FOR_VIEWERS = ("recruit/", "pay/", "ids.csv", "new-", "rehearse/", "erase/")
JOB_KINDS = {"bank-job": "bank", "calibration": "calibrate"}
# Enough for most forms, so that a missing guard would change something.
POSTED = {"status": "closed", "action": "remove", "remove": "", "role": 3, "why": "x", "note": "x"}
INLINE_OR_FOREIGN = re.compile(
    r'<style|<script(?![^>]*\bsrc="/static/)|<[^>]*\s(style|on\w+)="'
    r'|<(?!a\b)[^>]*\s(src|href|action)="(https?:)?//'
)


def discover(patterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from discover(entry.url_patterns, route)
        else:
            yield route, entry.name or route


ROUTES = list(discover(get_resolver().url_patterns))


@pytest.fixture
def lab(demo_bank, researcher):
    """One lab's study with a participant, its private bank, and its jobs."""
    study = draft(researcher, name=PRIVATE)
    question = {"name": "q", "type": "text", "text": PRIVATE}
    study.spec["blocks"].append(
        {"type": "questionnaire", "name": "survey", "questions": [question]}
    )
    study.save()
    studies.set_status(study, "open", researcher)
    sitting = Visitor(study, IDENTIFYING).finish().send("replies", answers={"q": "x"}).sitting
    scores.score_pending()
    Invitation.objects.create(wave=sitting.wave, recruiter_id=IDENTIFYING, code=IDENTIFYING)
    team.invite(researcher, PRIVATE, study, Role.VIEWER)
    demo_bank.owner, demo_bank.licence = researcher, PRIVATE
    demo_bank.save()
    arguments = {"bank": demo_bank.pk, "source": "generate", "typed": {}}
    made = {
        kind: jobs.create_job(kind, PRIVATE, researcher, arguments, {"made.csv": PRIVATE.encode()})
        for kind in ("bank", "calibrate", "assemble")
    }

    def address(route, name):
        values = {
            "name": study.name,
            "number": 1,
            "section": "recruitment",
            "block": "survey" if "questionnaires/" in route else "puzzles",
            "question": "q",
            "participant": sitting.participant,
            "item_id": item_id,
            "user_id": researcher.pk,
            "invitation_id": invitation_id,
            "token": "unknown",
            "bank_name": demo_bank.name,
            "pk": made[JOB_KINDS.get(name, "assemble")].pk,
            "file_name": "made.csv",
        }
        return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda match: str(values[match[1]]), route)

    item_id, invitation_id = sitting.responses.last().item_id, AccountInvitation.objects.get().pk
    guarded = [(route, address(route, name)) for route, name in ROUTES if name not in PUBLIC]
    return SimpleNamespace(study=study, guarded=guarded)


def everything():
    models = [*apps.get_app_config("assessments").get_models(), apps.get_model("auth.User")]
    return {
        model.__name__: repr(list(model.objects.order_by("pk").values_list()))
        for model in models
        if model.__name__ not in ("Stimulus", "Item", "WaveSummary")
    }


def body(response):
    if response.get("Content-Type") == "application/zip":
        # Another process writes it, and cannot see this test's transaction.
        return ""
    with warnings.catch_warnings():
        # Downloads stream asynchronously, and this client is synchronous.
        warnings.filterwarnings("ignore", "StreamingHttpResponse must consume")
        return b"".join(response).decode("latin-1")


def both_ways(client, url):
    return client.get(url), client.post(url, POSTED)


def test_the_addresses_walked_are_real_and_carry_the_strict_policy(lab):
    admin = colleague("root", is_superuser=True)
    assert len(lab.guarded) > 70
    for _, url in lab.guarded:
        response = admin.get(url)
        assert response.status_code in (200, 302, 405), url
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert not re.search(r"unsafe-|\*|https?:", policy)
        if response.status_code == 200 and "Content-Disposition" not in response.headers:
            assert not INLINE_OR_FOREIGN.search(body(response)), url


def test_a_stranger_is_sent_to_sign_in(lab, client):
    before = everything()
    for _, url in lab.guarded:
        for response in both_ways(client, url):
            assert response.status_code == 302, url
            assert response.url.startswith(reverse("sign-in")), url
    assert everything() == before


def test_another_labs_researcher_finds_nothing(lab):
    other, before = colleague("other"), everything()
    for url in (url for route, url in lab.guarded if "<" in route):
        for response in both_ways(other, url):
            expected = (403, 405) if url.startswith("/accounts/") else (404, 405)
            assert response.status_code in expected, url
            assert PRIVATE not in body(response), url
    assert everything() == before
    for url in (url for route, url in lab.guarded if "<" not in route):
        other.force_login(other.user)
        for response in both_ways(other, url):
            assert PRIVATE not in body(response), url


def test_a_viewer_reads_results_but_changes_nothing_and_sees_no_recruiter_id(lab):
    viewer = colleague("viewer", lab.study, Role.VIEWER)
    before, logged = everything(), lab.study.log.count()
    for route, url in lab.guarded:
        if "<" not in route:
            continue
        read, posted = both_ways(viewer, url)
        assert IDENTIFYING not in body(read) + body(posted), url
        if route.startswith("studies/"):
            assert posted.status_code in (403, 405), url
            assert read.status_code == 403 or not any(p in route for p in NOT_FOR_VIEWERS), url
    # A download may be logged.
    assert {**everything(), "LogEntry": ""} == {**before, "LogEntry": ""}
    assert all("ownload" in entry.what for entry in lab.study.log.order_by("id")[logged:])
    assert viewer.get(reverse("study", args=[lab.study.name])).status_code == 200


def test_a_guest_reaches_nothing_outside_their_studies(lab):
    guest = colleague("guest", lab.study, Role.OWNER)
    accounts.make_guest(guest.user)
    own, before = ("studies/", "account/", "sign-out/"), everything()
    for route, url in lab.guarded:
        if route and not route.startswith(own):
            assert {r.status_code for r in both_ways(guest, url)} <= {403, 405}, url
        elif route.startswith("studies/"):
            links = re.findall(r'href="(/[\w-]+/)', body(guest.get(url)))
            assert set(links) <= {"/studies/", "/account/", "/static/"}, url
    assert {**everything(), "LogEntry": ""} == {**before, "LogEntry": ""}


def test_every_post_needs_the_forms_token(lab, researcher):
    client = Client(enforce_csrf_checks=True)
    client.force_login(researcher)
    for url in ["/sign-in/", "/join/x/", *(url for _, url in lab.guarded)]:
        response = client.post(url, POSTED)
        assert (response.status_code, "form had expired" in response.text) == (403, True), url


@pytest.mark.parametrize("template", ["400.html", "500.html"])
def test_the_pages_of_last_resort_need_no_request(template):
    assert "Go to your studies" in render_to_string(template)


def test_sockets_admit_only_the_team_from_this_origin(server, demo_bank, researcher):
    study = open_study(user=researcher)

    def opens(path, client, origin=server.url):
        cookie = client.cookies.get(settings.SESSION_COOKIE_NAME)
        headers = {"Cookie": f"{cookie.key}={cookie.value}"} if cookie else {}
        try:
            with connect(
                f"ws{server.url[4:]}/{path}", origin=origin, additional_headers=headers, proxy=None
            ):
                return True
        except InvalidStatus:
            return False

    viewer, other = colleague("viewer", study, Role.VIEWER), colleague("other")
    routes = [route for route, _ in discover(websocket_urlpatterns)]
    assert any(routes)
    for route in routes:
        path = route.replace("<slug:name>", study.name)
        assert opens(path, viewer) == bool(route), path
        assert not opens(path, Client()), path
        assert not opens(path, other), path
        assert not opens(path, viewer, "https://elsewhere.example"), path
