"""Taking a study in a real page."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from ninthcell.assessments.domain.recruiters import participant_link
from ninthcell.assessments.models import Sitting
from tests.dashboard.browsing import press
from tests.servers import eventually, prolific_query
from tests.visitors import right_position

expect.set_options(timeout=30_000)

QUICK = {"fixation_ms": 50, "feedback_ms": 50}
TRIAL = ".trial:not(.waiting):has(.option:enabled)"


def link_for(study, person="ann", wave=1):
    link = participant_link(study.waves.get(number=wave))
    return f"{link}?{urlencode(prolific_query(person))}"


def catch_prolific(page):
    """Stands in for Prolific's page, so that the redirect never leaves this machine."""
    page.route("https://app.prolific.com/**", lambda route: route.fulfill(body="Prolific"))


def option_images(page):
    page.wait_for_selector(TRIAL)
    return page.locator(".option img").evaluate_all("images => images.map(i => i.src)")


def latest_sitting():
    return Sitting.objects.latest("active_at")


def answer(page, correct=True, how="mouse"):
    """Answers the trial on screen, and returns once the server has stored that."""
    images = option_images(page)
    sitting = latest_sitting()
    stored = sitting.responses.count()
    position = (right_position(sitting, images) + (not correct)) % len(images)
    choose(page, position, how)
    eventually(lambda: page.wait_for_timeout(1) or sitting.responses.count() > stored)
    return position


def choose(page, position, how="mouse"):
    option = page.locator(".option").nth(position)
    if how == "keyboard":
        page.keyboard.press(f"Digit{position + 1}")
    else:
        option.tap() if how == "touch" else option.click()


def reach_test(page, link):
    """Through consent, instructions and any practice."""
    page.goto(link)
    press(page, "I agree")
    page.get_by_text("How it works").wait_for()
    press(page, "Continue")
    eventually(lambda: page.wait_for_timeout(1) or latest_sitting().stage != "instructions")
    if latest_sitting().stage == "practice":
        while latest_sitting().stage == "practice":
            answer(page)
        press(page, "Continue")
    page.wait_for_selector(TRIAL)
