import zipfile

import pandas as pd
from playwright.sync_api import expect

from tests.dashboard.browsing import check_accessibility, sign_in
from tests.population import populate, three_forms
from tests.results.samples import prolific_export
from tests.visitors import open_study


def test_paying_reporting_and_downloading(server, page, demo_bank, researcher, tmp_path):
    design = {"design": three_forms(demo_bank)}
    study = open_study(user=researcher, block=design, waves=[{}, {}], bonus={"maximum": "1"})
    sign_in(page, server, researcher)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    def download(name):
        with page.expect_download(timeout=120_000) as started:
            page.get_by_text(name).click()
        started.value.save_as(path := tmp_path / started.value.suggested_filename)
        return path

    for tab in ("pay", "report"):
        page.goto(f"{server.url}/studies/study/{tab}/")
        check_accessibility(page)
    for wave in (1, 2):
        populate(study, 30, wave=wave, leavers=0)

    page.get_by_role("link", name="Pay", exact=True).click()
    returned, last = (f"{number:024x}" for number in (29, 28))
    content = prolific_export(ghost="APPROVED", **{returned: "RETURNED", last: "APPROVED"}).read()
    content = content.replace(b"session-", b"s1")
    file = {"name": "export.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Prolific’s export").set_input_files(file)
    page.get_by_role("button", name="Reconcile").click()
    expect(page.get_by_role("row").filter(has_text="ghost")).to_contain_text("Missing in the data")
    with page.expect_response(lambda reply: reply.status == 204):
        page.get_by_role("button", name="Copy the bonuses").click()
    bonus = study.sittings.get(recruiter_id=last, wave__number=1).bonus
    assert page.evaluate("navigator.clipboard.readText()") == f"{last},{bonus}"
    stale = page.context.new_page()
    stale.goto(page.url)
    expect(stale.locator("#bonuses")).to_contain_text("ada copied this list")
    page.get_by_role("button", name="Mark 1 as paid").click()
    expect(page.locator("#bonuses")).to_contain_text("No bonus is due.")
    stale.get_by_label("1 person").select_text()
    stale.keyboard.press("ControlOrMeta+c")
    expect(stale.get_by_role("alert")).to_contain_text("Do not paste this list")
    stale.close()
    check_accessibility(page)

    page.get_by_role("link", name="Report", exact=True).click()
    expect(page.locator(".figure .plot-container")).to_have_count(3, timeout=60_000)
    check_accessibility(page)
    assert pd.read_csv(download("Download the changes"))["provisional"].all()
    report = download("Download the report")

    page.get_by_role("link", name="Data", exact=True).click()
    check_accessibility(page)
    with zipfile.ZipFile(download("Download the data")) as archive:
        assert len(pd.read_csv(archive.open("data/study-study_table-responses_data.csv"))) == 960
    assert pd.read_csv(download("Download the ids"))["bonus_paid"].sum() == float(bonus)

    page.context.set_offline(True)
    page.goto(report.as_uri())
    expect(page.locator(".figure .plot-container")).to_have_count(3, timeout=60_000)
    check_accessibility(page)
