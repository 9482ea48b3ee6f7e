"""Whole sittings in Chromium, on the real MaRs-IB."""

import re

import msgspec
import pytest
from playwright.sync_api import expect

from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import AnswerSheet, Response, Score, Sitting
from tests.browser.taking import (
    QUICK,
    TRIAL,
    answer,
    catch_prolific,
    choose,
    latest_sitting,
    link_for,
    option_images,
    reach_test,
)
from tests.dashboard.browsing import check_accessibility, press
from tests.servers import eventually
from tests.visitors import open_study

pytestmark = pytest.mark.usefixtures("server")

NO_PRACTICE = QUICK | {"practice": False}
PROLIFIC = "https://app.prolific.com/submissions/complete?cc="


def trials():
    return Response.objects.filter(practice=False).order_by("step")


def test_a_whole_sitting_under_the_published_protocol(page, mars_bank):
    study = open_study("mars-short")
    code = spec_of(study).recruitment.completion_code
    catch_prolific(page)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(link_for(study))
    page.get_by_text("Puzzle study").wait_for()
    assert page.evaluate("crossOriginIsolated")
    check_accessibility(page)
    press(page, "I agree")
    expect(page.get_by_text("30 seconds")).to_be_visible()
    expect(page.get_by_text("0.75 USD")).to_be_visible()
    press(page, "Continue")
    answer(page, correct=False)
    expect(page.get_by_text("Have another look")).to_be_visible()
    for number in (1, 2, 3):
        expect(page.get_by_text(f"Practice {number} of 3")).to_be_visible()
        answer(page)
    press(page, "Continue")
    page.wait_for_selector(TRIAL)
    check_accessibility(page)
    assert page.locator(".matrix").bounding_box()["width"] == 360
    assert page.locator(".option img").first.evaluate("image => image.clientWidth") == 125
    positions = []
    for trial in range(12):
        assert code not in page.content()
        positions.append(answer(page, trial % 3 > 0, "keyboard" if trial % 2 else "mouse"))
    page.wait_for_url(PROLIFIC + code)

    assert [r.position for r in trials()] == positions
    assert [r.correct for r in trials()] == [trial % 3 > 0 for trial in range(12)]
    assert [r.input_device for r in trials()] == ["mouse", "keyboard"] * 6
    assert {(r.window_width, r.window_height, r.impossible_time) for r in trials()} == {
        (1280, 720, False)
    }
    for before, after in zip(trials(), trials()[1:], strict=False):
        assert after.onset_ms - (before.onset_ms + before.rt_ms) > 1200 - 25
    score = eventually(lambda: Score.objects.filter(n_items=12).first())
    assert (score.n_correct, score.provisional) == (8, False)
    assert score.lower < score.theta < score.upper
    assert {url for url in requested if not url.startswith(("data:", PROLIFIC))} == {
        link_for(study),
        link_for(study).split("?")[0],
    }


def test_a_whole_adaptive_sitting(page, mars_bank):
    study = open_study("mars-adaptive", block=NO_PRACTICE)
    catch_prolific(page)
    reach_test(page, link_for(study))
    for trial in range(18):
        if trial == 5:
            before = option_images(page)
            page.reload()
            assert option_images(page) == before
        answer(page)
    page.wait_for_url(re.compile(re.escape(PROLIFIC)))
    assert len({r.item.family for r in trials()}) == 18
    assert eventually(lambda: Score.objects.filter(n_items=18).first()).theta > 2


def test_a_timeout_counts_down_and_is_scored_wrong(page, mars_bank):
    block = NO_PRACTICE | {"limit_ms": 3000, "countdown_ms": 2000}
    reach_test(page, link_for(open_study("mars-short", block=block)))
    expect(page.locator(".countdown")).to_have_text(re.compile("[12]"))
    first = eventually(trials().first)
    assert (first.outcome, first.correct, first.rt_ms) == ("timed_out", False, None)
    assert not first.impossible_time
    assert (first.received_at - first.served_at).total_seconds() >= 3


def test_fault_03_an_answer_made_offline_arrives_with_its_own_time(page, mars_bank):
    study = open_study("mars-short", block=NO_PRACTICE, contact="lab@example.org")
    page.clock.install()
    reach_test(page, link_for(study))
    page.context.set_offline(True)
    choose(page, 2)
    page.clock.run_for(60_000)
    expect(page.locator("#connection")).to_contain_text("lab@example.org")
    expect(page.locator("#connection")).to_contain_text(latest_sitting().participant)
    assert not trials().exists()
    page.context.set_offline(False)
    page.wait_for_selector(TRIAL)
    assert [(r.outcome, r.position) for r in trials()] == [("answered", 2)]
    assert trials().get().rt_ms < 30_000
    expect(page.locator("#connection")).to_be_hidden()


def test_an_answer_cut_off_by_leaving_is_sent_on_return_by_a_changed_link(page, mars_bank):
    link = link_for(open_study("mars-short", block=NO_PRACTICE))
    reach_test(page, link)
    page.route("**/s/*/", lambda route: route.fulfill(status=503, json={"error": "retry"}))
    choose(page, 1)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.goto("about:blank")
    page.unroute("**/s/*/")
    page.goto(f"{link}&prolific_token={'new' * 1000}")
    page.wait_for_selector(TRIAL)
    assert [(r.position, r.interrupted) for r in trials()] == [(1, False)]


def test_fault_04_05_a_reload_keeps_the_trial_and_its_clock(page, mars_bank):
    reach_test(page, link_for(open_study("mars-short", block=NO_PRACTICE)))
    before = option_images(page)
    page.wait_for_timeout(1500)
    page.context.clear_cookies()
    page.evaluate("localStorage.clear()")
    page.reload()
    assert option_images(page) == before
    answer(page)
    response = trials().get()
    assert response.interrupted
    assert (
        1400 < response.rt_ms < (response.received_at - response.served_at).total_seconds() * 1000
    )


def test_fault_06_two_tabs_and_a_double_click_give_one_response(page, mars_bank):
    link = link_for(open_study("mars-short", block=NO_PRACTICE | {"fixation_ms": 1200}))
    reach_test(page, link)
    other = page.context.new_page()
    other.goto(link)
    other.wait_for_selector(TRIAL)
    page.locator(".option").nth(0).dblclick()
    eventually(trials().exists)
    second = option_images(page)
    choose(other, 3)
    assert option_images(other) == second
    assert [r.position for r in trials()] == [0]


def test_fault_07_a_link_without_an_id_is_explained(page, mars_bank):
    bare = link_for(open_study("mars-short")).split("?")[0]
    page.goto(bare)
    expect(page.get_by_text("It lacks your participant id (PROLIFIC_PID)")).to_be_visible()
    page.goto(bare + "?PROLIFIC_PID={{%PROLIFIC_PID%}}&SESSION_ID={{%SESSION_ID%}}")
    expect(page.get_by_text("This link was not filled in")).to_be_visible()
    assert not Sitting.objects.exists()


HIDE = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    dispatchEvent(new Event(hidden ? "blur" : "focus"));
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def test_fault_08_the_deadline_holds_in_a_hidden_tab_whatever_the_date(page, mars_bank):
    reach_test(page, link_for(open_study("mars-short", block=NO_PRACTICE | {"limit_ms": 4000})))
    page.evaluate(HIDE, True)
    page.evaluate("{ const real = Date.now; Date.now = () => real() + 3600000; }")
    first = eventually(trials().first)
    assert (first.outcome, first.focus_losses, first.impossible_time) == ("timed_out", 1, False)
    assert 1000 < first.hidden_ms < 10_000


def test_fault_09_the_five_images_appear_in_one_frame_after_a_slow_reply(page, mars_bank):
    reach_test(page, link_for(open_study("mars-short", block=NO_PRACTICE | {"limit_ms": 4000})))
    page.evaluate("""() => {
        window.counts = new Set();
        (function watch() {
            const shown = [...document.images].filter(
                (i) => i.checkVisibility({ visibilityProperty: true }) && i.naturalWidth);
            counts.add(shown.length);
            requestAnimationFrame(watch);
        })();
        const real = fetch;
        window.fetch = async (...given) => {
            const response = await real(...given);
            await new Promise((resolve) => setTimeout(resolve, 4500));
            return response;
        };
    }""")
    answer(page, how="keyboard")
    answer(page, how="keyboard")
    assert page.evaluate("[...counts].sort()") == [0, 5]
    second = trials()[1]
    assert (second.outcome, second.correct) == ("answered", True)
    assert (second.received_at - second.served_at).total_seconds() > 4


def test_fault_09_a_broken_image_is_a_technical_fault(page, mars_bank):
    reach_test(page, link_for(open_study("mars-short", block=NO_PRACTICE)))

    def break_an_option(route):
        screen = route.fetch().json()
        screen["options"][2] = "data:image/avif;base64,AAAA"
        route.fulfill(json=screen)

    page.route("**/s/*/", break_an_option, times=1)
    answer(page)
    eventually(lambda: page.wait_for_timeout(1) or trials().count() == 2)
    assert [(r.outcome, r.correct, r.scored) for r in trials()] == [
        ("answered", True, True),
        ("technical_fault", None, False),
    ]
    eventually(lambda: "technical_fault" in latest_sitting().reasons)
    assert Score.objects.get().n_items == 1


def test_a_browser_that_shows_no_images_stops_and_goes_on_after_a_reload(page, mars_bank):
    reach_test(page, link_for(open_study("mars-short", block=NO_PRACTICE)))
    page.evaluate("() => { Image.prototype.decode = () => Promise.reject(new Error()); }")
    answer(page)
    expect(page.get_by_text("The puzzles are not loading")).to_be_visible()
    page.reload()
    answer(page)
    assert [(r.outcome, r.interrupted) for r in trials()] == [
        ("answered", False),
        ("technical_fault", False),
        ("answered", False),
    ]


def test_fault_10_a_browser_too_old_for_the_script_is_told_so(chromium, demo_bank):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(link_for(open_study()))
        expect(page.get_by_text("This device cannot show the puzzles")).to_be_visible()


def test_fault_10_a_phone_is_turned_away_and_a_tablet_goes_on(chromium, mars_bank):
    study = open_study("mars-short", block=NO_PRACTICE)
    touch = {"is_mobile": True, "has_touch": True}
    with chromium.new_context(viewport={"width": 390, "height": 844}, **touch) as phone:
        page = phone.new_page()
        page.goto(link_for(study))
        expect(page.get_by_text("This device cannot show the puzzles")).to_be_visible()
        code = spec_of(study).recruitment.unfit_device_code
        expect(page.get_by_role("link")).to_have_attribute("href", PROLIFIC + code)
        assert (latest_sitting().status, latest_sitting().consented_at) == ("unfit", None)
    with chromium.new_context(viewport={"width": 820, "height": 1180}, **touch) as tablet:
        page = tablet.new_page()
        reach_test(page, link_for(study))
        answer(page, how="touch")
    assert (Sitting.objects.count(), trials().get().input_device) == (1, "touch")


def test_a_small_window_waits_to_be_enlarged_and_the_least_size_fits(page, mars_bank):
    page.set_viewport_size({"width": 600, "height": 500})
    page.goto(link_for(open_study("mars-short", block=NO_PRACTICE)))
    expect(page.get_by_text("640 × 620")).to_be_visible()
    page.set_viewport_size({"width": 640, "height": 620})
    press(page, "I agree")
    press(page, "Continue")
    page.wait_for_selector(TRIAL)
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [640, 620]
    assert page.locator(".option img").first.evaluate("image => image.clientWidth") == 125
    answer(page)
    page.wait_for_selector(TRIAL)
    page.set_viewport_size({"width": 640, "height": 400})
    page.wait_for_timeout(300)
    answer(page, how="keyboard")
    assert [r.small_window for r in trials()] == [False, True]


def test_declining_consent_returns_with_its_own_code(page, demo_bank):
    study = open_study()
    catch_prolific(page)
    page.goto(link_for(study))
    press(page, "I do not agree")
    page.wait_for_url(PROLIFIC + spec_of(study).recruitment.no_consent_code)
    assert latest_sitting().status == "declined"


def test_an_anonymous_sitting_resumes_without_local_storage(page, demo_bank):
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', { get() { throw new Error('blocked'); } })"
    )
    reach_test(page, link_for(open_study(block=NO_PRACTICE)).split("?")[0])
    before = option_images(page)
    page.reload()
    assert option_images(page) == before
    assert Sitting.objects.get().recruiter_id == ""


def test_a_questionnaire_keeps_its_draft_and_text_stays_text(page, demo_bank):
    typed = '=1+1, "quoted"\n<b>😀</b>'
    questions = [
        {"name": "length", "type": "likert", "text": "<i>Fond</i>?", "options": ["No", "Yes"]},
        {"name": "age", "type": "number", "text": "Age", "minimum": 18},
        {"name": "more", "type": "text", "text": "More", "required": False},
    ]
    test = spec_of(open_study(name="model")).blocks[0]
    blocks = [{"type": "questionnaire", "name": "about", "questions": questions}, test]
    texts = {"consent": "# שלום\n\n<script>alert(1)</script>", "agree": "<u>כן</u>"}
    study = open_study(blocks=msgspec.to_builtins(blocks), texts=texts, direction="rtl")
    page.goto(link_for(study))
    expect(page.get_by_text("<script>alert(1)</script>")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    press(page, "<u>כן</u>")
    expect(page.get_by_text("<i>Fond</i>?")).to_be_visible()
    check_accessibility(page)
    page.get_by_label("Yes").check()
    page.get_by_label("More").fill(typed)
    page.reload()
    page.get_by_label("Age").fill("30")
    page.route("**/s/*/", lambda route: route.fulfill(status=400, json={"error": "No."}), times=1)
    press(page, "Continue")
    press(page, "Continue")
    page.get_by_text("How it works").wait_for()
    assert "quoted" not in page.evaluate("JSON.stringify(localStorage)")
    assert AnswerSheet.objects.get().answers == {"length": 2, "age": 30, "more": typed}
