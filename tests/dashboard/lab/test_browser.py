"""The pages in Chromium, with a real server and worker."""

import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ninthcell.assessments.models import Bank, Job
from tests.dashboard.browsing import check_accessibility, follow, press, sign_in
from tests.dashboard.lab.using import responses_file, true_items

PATIENCE = 180_000


@pytest.fixture
def lab(page, server, researcher):
    sign_in(page, server, researcher)
    page.set_default_timeout(PATIENCE)
    return page


def reach(page, heading):
    page.get_by_role("heading", name=heading).first.wait_for()
    page.wait_for_load_state()
    page.wait_for_function("!document.querySelector('[data-figure]:not(.js-plotly-plot)')")
    check_accessibility(page)


def test_a_job_is_followed_live_and_cancelled(lab, server):
    lab.goto(f"{server.url}/banks/add/generate/")
    lab.get_by_label("Name").fill("large")
    lab.get_by_label("Templates").fill("5000")
    reach(lab, "Generate a bank")
    press(lab, "Generate")
    expect(lab.get_by_role("status")).to_have_text("Drawing puzzles", timeout=PATIENCE)
    bar = lab.get_by_role("progressbar")
    expect(bar).not_to_have_attribute("value", bar.get_attribute("value"), timeout=PATIENCE)
    press(lab, "Cancel")
    reach(lab, "Cancelled")
    follow(lab, "Change the settings and try again")
    lab.get_by_label("Templates").fill("2")
    press(lab, "Generate")
    # The one worker could start this only by giving up the first.
    reach(lab, "Parameter versions")
    assert Bank.objects.get(name="large").items.filter(practice=False).count() == 6
    assert [job.status for job in Job.objects.all()] == ["done", "cancelled"]
    follow(lab, "Puzzles")
    reach(lab, "1/pd/1")
    assert lab.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    follow(lab, "Banks")
    reach(lab, "Not yet added")


def test_calibrating_and_planning_through_the_pages(lab, server, own_bank, tmp_path):
    labels = [f"{n}/{kind}/1" for n in range(1, 11) for kind in ("md", "pd")]
    (tmp_path / "answers.csv").write_text(responses_file(true_items(labels, 1), 150, 2))
    lab.goto(f"{server.url}/calibrations/")
    press(lab, "New calibration")
    lab.get_by_label("Responses", exact=True).set_input_files(tmp_path / "answers.csv")
    reach(lab, "Calibrate own")
    press(lab, "Calibrate")
    reach(lab, "Adopt these parameters")
    press(lab, "Adopt")
    reach(lab, "Rescore studies")
    follow(lab, "Assemble forms")
    lab.get_by_label("Items in each").fill("4")
    reach(lab, "Assemble forms from own")
    press(lab, "Assemble")
    reach(lab, "Information and expected score")
    follow(lab, "Compare with other designs")
    lab.get_by_label("Most items").first.fill("4")
    reach(lab, "Compare designs on own")
    press(lab, "Simulate")
    reach(lab, "Across abilities")
    lab.get_by_label("Adaptive, 4 items").check()
    lab.get_by_label("Name of the study").fill("planned")
    press(lab, "Create a draft")
    lab.wait_for_url("**/planned/**")
    assert own_bank.block_banks.get().parameter_set.version == 2
    for section in ("Plans", "Calibrations"):
        follow(lab, section)
        reach(lab, section)


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(lab, server, tmp_path):
    large = Path(tmp_path, "large.zip")
    with large.open("wb") as file:
        file.truncate(101 * 2**20)
    lab.goto(f"{server.url}/banks/add/import/")
    reach(lab, "Upload a bank")
    files = lab.get_by_label("Files")
    files.set_input_files(large)
    assert "limit of 100 MB" in files.evaluate("input => input.validationMessage")
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as link:
        head = b"POST /banks/add/import/ HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n"
        link.sendall(head % 2**30)
        assert link.recv(12) == b"HTTP/1.1 413"
