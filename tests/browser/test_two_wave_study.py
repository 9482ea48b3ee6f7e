"""A lab's whole study, from an empty server to its download, through the pages alone.

The database is read only to learn which option is right.
"""

import re
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from ninthcell.assessments.domain.accounts import first_sign_in_link
from tests.browser.taking import answer, catch_prolific, reach_test
from tests.dashboard.browsing import follow, press
from tests.shared import shared

# Puzzles solved of 12, in each wave.
PEOPLE = {"ann": (11, 12), "bob": (7, 8), "cyd": (4, 4), "eve": (9, 7)}


def edit(page, link, **fields):
    follow(page, link)
    for label, value in fields.items():
        page.get_by_label(label).first.fill(value)
    press(page, "Save")


def design_the_study(page):
    follow(page, "Banks")
    follow(page, "Upload")
    page.get_by_label("Name").fill("mars-ib")
    files = [shared("mars-ib/images-original-colours.zip"), shared("mars-ib/stats.csv")]
    page.get_by_label("Files").set_input_files(files)
    page.get_by_label("Share with every researcher").check()
    press(page, "Upload")
    page.get_by_role("heading", name="Parameter versions").wait_for(timeout=90_000)

    follow(page, "Studies")
    follow(page, "New study")
    page.get_by_label("Name").fill("retest")
    page.get_by_role("radio", name="mars-retest").check()
    press(page, "Create the draft")
    edit(page, "Timing of puzzles", Fixation="50", **{"Feedback lasts": "50"})
    edit(page, "Set how many people you need", **{"Usable participants wanted": "4"})
    follow(page, "Design")
    expect(page.get_by_text("50 ms of fixation")).to_be_attached()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Open the study")
    addresses = page.locator("code", has_text="PROLIFIC_PID=")
    expect(addresses).to_have_count(2)
    return addresses.all_inner_texts()


def prolific_link(address, person, wave):
    values = {"PROLIFIC_PID": person, "STUDY_ID": f"wave{wave}", "SESSION_ID": f"{person}{wave}"}
    return re.sub(r"\{\{%(\w+)%\}\}", lambda match: values[match[1]], address)


def take(browser, link, solved):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        catch_prolific(page)
        reach_test(page, link)
        for trial in range(12):
            answer(page, trial < solved)
        page.wait_for_url(re.compile(r"prolific\.com/submissions/complete\?cc=\w+"))
        return page.url.partition("cc=")[2]


def test_from_an_empty_server_to_the_download(server, page, chromium, tmp_path):
    page.goto(first_sign_in_link())
    addresses = design_the_study(page)
    recruit_tab = page.locator("main").inner_text()

    follow(page, "Live")
    page.evaluate("window.neverReloaded = true")
    codes = [take(chromium, prolific_link(addresses[0], p, 1), n[0]) for p, n in PEOPLE.items()]
    expect(page.locator("#finished")).to_have_text("4")
    # A script answers far faster than the 3 s that the published rule expects.
    expect(page.locator("#reason-rapid")).to_contain_text("4")
    expect(page.locator("#recent")).to_contain_text(re.compile(r"\d\.\d\d ± 0\.\d\d"))
    assert page.evaluate("window.neverReloaded")

    follow(page, "Design")
    edit(page, "Edit exclusion rules", **{"Rapid answers that exclude": "0", "Why": "A pilot"})
    follow(page, "Live")
    expect(page.locator("#usable")).to_have_text("4")
    expect(page.locator("#to-recruit")).to_have_text("0")
    follow(page, "Log")
    expect(page.get_by_role("row").filter(has_text="rapid_trials")).to_contain_text("A pilot")

    follow(page, "Pay")
    expect(page.locator("#bonuses")).to_contain_text("ann,0.69")
    page.get_by_role("button", name="Mark 4 as paid").click()
    expect(page.locator("#bonuses")).to_contain_text("No bonus is due.")

    stranger = page.context.new_page()
    stranger.goto(prolific_link(addresses[1], "dee", 2))
    expect(stranger.get_by_text("This study is by invitation")).to_be_visible()
    codes += [take(chromium, prolific_link(addresses[1], p, 2), n[1]) for p, n in PEOPLE.items()]
    assert len(set(codes)) == 2
    assert all(code in recruit_tab for code in codes)

    follow(page, "Data")
    with page.expect_download(timeout=120_000) as download:
        follow(page, "Download the data")
    with zipfile.ZipFile(download.value.path()) as archive:
        [scores, responses] = [
            pd.read_csv(archive.open(f"data/study-retest_table-{table}_data.csv"))
            for table in ("scores", "responses")
        ]
    solved = scores.pivot(index="participant", columns="wave", values="n_correct")
    assert sorted(map(tuple, solved.to_numpy())) == sorted(PEOPLE.values())
    assert responses.groupby("participant")["family"].nunique().tolist() == [24] * 4

    follow(page, "Report")
    theta = scores.pivot(index="participant", columns="wave", values="theta")
    retest = page.get_by_role("table").filter(has_text="Retest r")
    row = retest.get_by_role("row").filter(has=page.get_by_role("cell", name="θ", exact=True))
    *_, correlation, change, _, _ = row.inner_text(timeout=120_000).replace("−", "-").split("\t")
    assert float(correlation.split()[0]) == pytest.approx(theta[1].corr(theta[2]), abs=0.001)
    assert float(change.split()[0]) == pytest.approx((theta[2] - theta[1]).mean(), abs=0.006)
