"""Signing in, designing and recruiting, in Chromium."""

from playwright.sync_api import expect

from ninthcell.assessments.domain import accounts
from ninthcell.assessments.models import Sitting
from tests.dashboard.browsing import check_accessibility, follow, press, sign_in
from tests.dashboard.editing import draft, stored
from tests.visitors import open_study

PHONE, LAPTOP = {"width": 375, "height": 700}, {"width": 1280, "height": 720}


def inspect(page):
    check_accessibility(page)
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    page.set_viewport_size(LAPTOP)


def dismissed(page, action):
    """The question that the action brings up, after saying no to it."""
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as asked:
        action()
    return asked.value


def test_a_newcomer_goes_from_the_link_to_an_open_two_wave_study(server, page, demo_bank):
    requested = []
    page.context.on("request", lambda request: requested.append(request.url))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(accounts.first_sign_in_link())
    inspect(page)
    follow(page, "New study")
    page.get_by_label("Name").fill("study")
    expect(page.get_by_label("Study to copy")).to_be_hidden()
    inspect(page)
    press(page, "Create the draft")

    assert (
        "still Ninthcell’s sample" in dismissed(page, lambda: press(page, "Open the study")).message
    )
    follow(page, "Put in your approved consent text")
    page.get_by_label("Consent page").fill("# Approved text")
    inspect(page)
    press(page, "Save")
    follow(page, "Add a questionnaire")
    page.get_by_label("Ready-made: age").check()
    expect(page.get_by_label("Labels")).to_be_hidden()
    inspect(page)
    press(page, "Save")
    press(page, "Move survey1 up")
    inspect(page)
    with page.expect_popup() as preview:
        follow(page, "Preview")
    expect(preview.value.get_by_role("heading", name="Approved text")).to_be_visible()
    preview.value.close()

    asked = dismissed(page, lambda: press(page, "Open the study"))
    assert asked.message.startswith("Opening freezes")
    expect(page.locator("h1 .badge")).to_have_text("Draft")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Open the study")
    follow(page, "Add a wave")
    page.get_by_label("Opens (UTC)").fill("2040-02-01T09:30")
    page.get_by_label("Places", exact=True).fill("-1")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Places")
    design = page.get_by_role("link", name="Design")
    assert dismissed(page, lambda: design.click(no_wait_after=True)).type == "beforeunload"
    inspect(page)
    page.get_by_label("Places", exact=True).fill("600")
    press(page, "Save")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").endswith("&SESSION_ID={{%SESSION_ID%}}")
    inspect(page)

    spec = stored()
    assert [block.name for block in spec.blocks] == ["survey1", "puzzles"]
    assert (spec.waves[1].places, spec.waves[1].opens.isoformat()) == (
        600,
        "2040-02-01T09:30:00+00:00",
    )
    assert list(Sitting.objects.values_list("kind", flat=True)) == ["preview"]
    assert {url.split("/")[2] for url in requested if "//" in url} == {server.url.split("/")[2]}


def test_an_error_in_a_hidden_part_of_a_form_is_shown(server, page, demo_bank, researcher):
    draft(researcher)
    sign_in(page, server, researcher)
    page.goto(f"{server.url}/studies/study/design/tests/puzzles/puzzles/")
    page.get_by_label("Adaptive: each").check()
    page.get_by_label("Most puzzles").fill("")
    page.get_by_label("Sets: each").check()
    expect(page.get_by_label("Most puzzles")).to_be_hidden()
    press(page, "Save")
    expect(page.get_by_text("This field is required")).to_be_visible()


def test_the_other_pages_are_accessible_and_fit_a_phone(server, page, demo_bank):
    admin = accounts.create_account("a.rather.long.name@university.example.org", admin=True)
    question = {"name": "q", "type": "likert", "text": "Q", "options": ["a", "b"]}
    study = open_study(user=admin, waves=[{"audience": "list"}])
    study.spec["blocks"].append({"type": "questionnaire", "name": "s", "questions": [question]})
    study.save()
    sign_in(page, server, admin)
    design = ("settings/exclusions", "tests/puzzles/puzzles", "questionnaires/s")
    for path in (
        "account",
        "accounts",
        "missing",
        "studies/study/log",
        *(f"studies/study/design/{d}" for d in design),
    ):
        page.goto(f"{server.url}/{path}/")
        inspect(page)
    page.goto(f"{server.url}/studies/study/recruit/1/allowlist/")
    page.get_by_label("Paste ids").fill("a,b")
    press(page, "Add these")
    inspect(page)
    press(page, "Show who is admitted")
    inspect(page)
    follow(page, "Team")
    page.get_by_label("Who is it for?").fill("A student")
    press(page, "Make a link")
    link = page.locator("#invitation-link").inner_text()
    inspect(page)
    page.context.clear_cookies()
    for url in (server.url, link):
        page.goto(url)
        inspect(page)
