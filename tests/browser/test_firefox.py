"""Mozilla's own Firefox, which Playwright cannot drive."""

import shutil

import pytest
from selenium import webdriver

from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import Response
from tests.browser.taking import QUICK, TRIAL, latest_sitting, link_for
from tests.servers import eventually
from tests.visitors import open_study, right_position


@pytest.fixture(scope="module")
def firefox():
    executable = shutil.which("firefox") or shutil.which("firefox-esr")
    if not (executable and (driver := shutil.which("geckodriver"))):
        pytest.skip("needs Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = executable
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1280, 900)
        yield browser


def press(firefox, label):
    path = f"//button[text()='{label}' and not(@disabled)]"
    eventually(lambda: firefox.find_elements("xpath", path))[0].click()


def option_images(firefox):
    script = f"return [...document.querySelectorAll('{TRIAL} .option img')].map(i => i.src)"
    return eventually(lambda: firefox.execute_script(script))


def answer(firefox, correct=True, by_key=False):
    images = option_images(firefox)
    stored = Response.objects.count()
    position = (right_position(latest_sitting(), images) + (not correct)) % 4
    if by_key:
        webdriver.ActionChains(firefox).send_keys(str(position + 1)).perform()
    else:
        firefox.find_elements("css selector", ".option")[position].click()
    eventually(lambda: Response.objects.count() > stored)


@pytest.mark.parametrize("preset", ["mars-short", "demo"])
def test_a_whole_sitting_in_firefox(server, mars_bank, demo_bank, firefox, preset):
    back = {"completion_url": f"{server.url}/healthz?cc={{code}}"}
    study = open_study(preset, block=QUICK, recruitment=back, show_score=False)
    firefox.get(link_for(study))
    press(firefox, "I agree")
    press(firefox, "Continue")
    for _ in range(3):
        answer(firefox)
    press(firefox, "Continue")
    for trial in range(12):
        if trial == 3:
            before = option_images(firefox)
            firefox.refresh()
            assert option_images(firefox) == before
        answer(firefox, trial < 9, by_key=trial % 2)
    code = spec_of(study).recruitment.completion_code
    eventually(lambda: firefox.current_url == f"{server.url}/healthz?cc={code}")
    stored = Response.objects.filter(scored=True).order_by("step")
    assert [response.correct for response in stored] == [True] * 9 + [False] * 3
    assert [response.input_device for response in stored] == ["mouse", "keyboard"] * 6
    assert all(0 < response.rt_ms < 30_000 and not response.impossible_time for response in stored)
