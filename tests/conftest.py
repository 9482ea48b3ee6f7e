import os
import shutil

import pytest
from django.core.management import call_command
from playwright.sync_api import sync_playwright

from ninthcell.assessments.domain.bank_store import save_bank
from ninthcell.assessments.domain.banks import generate_bank, read_bank
from ninthcell.startup import configure_django
from tests.servers import Server, database_environment
from tests.services import postgres, postgres_url  # noqa: F401
from tests.shared import shared


def pytest_configure():
    configure_django()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        asks = {"db", "transactional_db"} & set(item.fixturenames)
        if asks or item.get_closest_marker("django_db"):
            item.add_marker("database")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI nothing is absent, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Each test process already has a database of its own."""


@pytest.fixture(scope="session")
def generated_draft():
    return generate_bank(seed=1, templates=48)


@pytest.fixture(scope="session")
def mars_draft():
    return read_bank([shared("mars-ib/images-original-colours.zip"), shared("mars-ib/stats.csv")])


@pytest.fixture
def demo_bank(db, generated_draft):
    return save_bank("demo", generated_draft)


@pytest.fixture
def mars_bank(db, mars_draft):
    return save_bank("mars-ib", mars_draft)


@pytest.fixture(scope="module")
def running_server(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), Server(database_environment()) as running:
        call_command("flush", interactive=False)
        django_db_blocker.restore()
        try:
            yield running
        finally:
            django_db_blocker.unblock()


@pytest.fixture
def server(running_server, transactional_db, settings):
    """`ninthcell serve`, with real workers, on this test's database."""
    settings.PUBLIC_URL = settings.INTERNAL_URL = running_server.url
    return running_server


@pytest.fixture(scope="module")
def chromium():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A laptop's window. A script error or a breach of the security policy fails the test."""
    context = chromium.new_context(viewport={"width": 1280, "height": 720})
    problems = []
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
    yield context.new_page()
    context.close()
    assert problems == []
