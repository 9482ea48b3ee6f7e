"""The live page in Chromium, with the real server and its workers."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import check_accessibility, sign_in
from tests.population import populate
from tests.servers import eventually
from tests.visitors import Visitor

# Only stops a failing test from hanging.
LIMIT = {"timeout": 60_000}


@pytest.fixture
def watching(page, server, study, researcher):
    sign_in(page, server, researcher)
    page.goto(f"{server.url}/studies/study/")
    expect(page.locator("#connection")).to_have_text("Live", **LIMIT)
    page.evaluate("window.neverReloaded = true")
    return page


def estimate_of(visitor):
    sitting = eventually(lambda: not (current := visitor.sitting).needs_scoring and current)
    score = sitting.scores.get()
    return f"{score.theta:z.2f} ± {score.se:.2f}".replace("-", "−")


def test_theta_se_and_verdict_arrive_without_reloading_or_taking_focus(watching, study):
    page, visitor = watching, Visitor(study).reach_test().answer()
    row = page.locator(f"#{visitor.sitting.participant}")
    expect(row).to_contain_text(estimate_of(visitor), **LIMIT)
    expect(row).to_contain_text("In progress")
    row.get_by_role("link").focus()

    for _ in range(4):
        visitor.answer(correct=False, rt_ms=600)
    expect(row).to_contain_text(estimate_of(visitor), **LIMIT)
    expect(row).to_contain_text("Rapid answers")
    expect(row).to_contain_text("In progress")
    visitor.finish()
    expect(row).to_contain_text("Excluded", **LIMIT)
    expect(page.locator("#scores-figure .bars .point")).to_have_count(1, **LIMIT)

    page.evaluate("scrollTo(0, 300)")
    populate(study, 25)
    expect(page.locator("#arrived")).to_have_text("26", **LIMIT)
    expect(page.locator("#recent tbody tr")).to_have_count(21)
    expect(row.get_by_role("link")).to_be_focused()
    assert page.evaluate("[scrollY, window.neverReloaded]") == [300, True]


def test_the_page_says_when_it_is_not_live_and_catches_up(watching, study):
    page, connection = watching, watching.locator("#connection")
    page.context.set_offline(True)
    expect(connection).to_contain_text("Not live", **LIMIT)
    populate(study, 4)
    page.context.set_offline(False)
    expect(page.locator("#arrived")).to_have_text("4", **LIMIT)
    expect(connection).to_have_text("Live")

    page.get_by_role("button", name="Freeze this view").click()
    expect(connection).to_have_text("Not live: frozen")
    populate(study, 1, first=4)
    page.get_by_role("button", name="Unfreeze").click()
    expect(page.locator("#arrived")).to_have_text("5", **LIMIT)

    study.memberships.all().delete()
    expect(connection).to_contain_text("no longer have access", **LIMIT)


def test_one_click_rehearses_and_another_discards(watching, study):
    page = watching
    page.get_by_role("button", name="Rehearse with simulated people").click()
    expect(page.get_by_role("link", name="Simulated", exact=True)).to_have_attribute(
        "aria-current", "true"
    )
    expect(page.locator("#consented")).to_have_text("100", **LIMIT)
    expect(page.locator("#whereabouts h2")).to_have_text("Under way 0", **LIMIT)
    expect(page.locator("#truth-figure .point").first).to_be_attached(**LIMIT)
    check_accessibility(page)
    assert not study.sittings.filter(kind="real").exists()

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Discard simulated data").click()
    expect(page.get_by_role("heading", name="No simulated people yet")).to_be_visible(**LIMIT)


def test_every_page_is_accessible_and_fits_a_phone(watching, server, study):
    page = watching
    check_accessibility(page)
    populate(study, 12, guessers=0.3)
    sitting = study.sittings.filter(status="finished").earliest("id")
    person, item = f"people/{sitting.participant}/", sitting.responses.first().item_id
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("", "people/", person, f"{person}erase/", "items/", f"items/{item}/"):
        page.goto(f"{server.url}/studies/study/{path}")
        for figure in page.locator("[data-figure]").all():
            expect(figure.locator(".main-svg").first).to_be_visible(**LIMIT)
        check_accessibility(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
