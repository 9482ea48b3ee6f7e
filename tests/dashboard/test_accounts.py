from datetime import datetime, timedelta
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db.models import F
from django.test import Client

from ninthcell.assessments.domain import accounts
from ninthcell.assessments.domain.accounts import passwords
from ninthcell.assessments.models import PasswordAttempt
from ninthcell.cli.account import command
from ninthcell.scoring.errors import InputError
from tests.dashboard.editing import colleague, drawn, refusal, saved

PASSWORD = "nine cells in a grid"
pytestmark = pytest.mark.django_db


@pytest.fixture
def ada():
    return accounts.create_account("Ada", PASSWORD)


def is_signed_in(client):
    return client.get("/studies/").status_code == 200


def attempt(client, name="Ada", password=PASSWORD, url="/sign-in/"):
    return client.post(url, {"name": name, "password": password})


def follow(link):
    client = Client()
    client.get(urlsplit(link).path)
    return client


def test_the_first_link_ends_on_the_studies_and_works_once(client):
    link = accounts.first_sign_in_link()
    assert client.head(link).status_code == 405
    response = client.get(link, follow=True)
    assert response.redirect_chain == [("/studies/", 302)]
    assert "Start from the demo" in response.text
    assert not is_signed_in(follow(link))
    assert client.get(link).url == "/studies/"


def test_a_link_made_and_used_within_a_second_of_a_sign_in_still_works_once(ada):
    for _ in range(3):
        ada.refresh_from_db()
        link = accounts.sign_in_link(ada)
        assert [is_signed_in(follow(link)) for _ in range(2)] == [True, False]


def test_a_link_opens_no_other_account_and_expires(ada, monkeypatch):
    other, link = accounts.create_account("other"), accounts.sign_in_link(ada)
    assert not is_signed_in(follow(link.replace(f"/{ada.pk}/", f"/{other.pk}/")))
    assert not is_signed_in(follow(link.replace(f"/{ada.pk}/", f"/{10**30}/")))
    later = datetime.now() + timedelta(days=3, minutes=1)  # noqa: DTZ005
    monkeypatch.setattr(PasswordResetTokenGenerator, "_now", lambda self: later)
    assert not is_signed_in(follow(link))


def test_a_researcher_named_admin_does_not_become_the_administrator():
    accounts.create_account("Admin")
    accounts.first_sign_in_link()
    assert [user.username for user in User.objects.filter(is_superuser=True)] == ["admin1"]


def test_a_password_signs_in_whatever_the_case_of_the_name_and_signing_out_ends_it(client, ada):
    assert attempt(client, " ADA ", url="/sign-in/?next=/account/").url == "/account/"
    assert client.get("/sign-out/").status_code == 405
    assert is_signed_in(client)
    client.post("/sign-out/")
    assert not is_signed_in(client)


@pytest.mark.parametrize(
    "target", ["https://example.org/", "//example.org", "/\\example.org", "banks"]
)
def test_signing_in_leads_only_to_this_server(client, ada, target):
    assert attempt(client, url=f"/sign-in/?next={target}").url == "/studies/"


@pytest.mark.parametrize("name", ["Ada", "nobody"])
def test_guessing_is_stopped_alike_for_real_and_unknown_names(ada, name):
    for guess in range(passwords.FAILURES_PER_NAME):
        assert "do not match" in attempt(Client(), name.swapcase() if guess % 2 else name, "x").text
    assert "Try again in 15 minutes" in attempt(Client(), name).text
    stored = str(list(PasswordAttempt.objects.values()))
    assert name.lower() + " " not in stored.lower()
    assert "127.0.0.1" not in stored


def test_the_block_lifts_and_refused_attempts_do_not_extend_it(ada):
    for _ in range(20):
        attempt(Client(), password="x")
    assert PasswordAttempt.objects.count() == passwords.FAILURES_PER_NAME
    PasswordAttempt.objects.update(at=F("at") - passwords.WINDOW)
    assert attempt(Client()).status_code == 302


def test_strangers_cannot_lock_out_a_browser_that_has_signed_in_before(client, ada):
    attempt(client)
    client.post("/sign-out/")
    for number in range(passwords.FAILURES_PER_MINUTE + 10):
        last = attempt(Client(), "Ada" if number < 6 else f"name{number}", "x")
    assert "Try again in a minute" in last.text
    assert attempt(client).status_code == 302


def test_a_browser_known_to_one_account_gains_no_guesses_at_another(client, ada):
    accounts.create_account("eve", PASSWORD)
    attempt(client, "eve")
    for _ in range(passwords.FAILURES_PER_NAME):
        attempt(Client(), password="x")
    assert "Too many" in attempt(client).text


def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(client, ada):
    elsewhere, new = Client(), {"password": "a longer phrase", "again": "a longer phrase"}
    attempt(client), attempt(elsewhere)
    assert "do not match" in refusal(client, "/account/", current="x", **new)
    assert "too common" in refusal(client, "/account/", current=PASSWORD, password="password1")
    assert "differ" in refusal(client, "/account/", current=PASSWORD, **new | {"again": "x"})
    saved(client, "/account/", current=PASSWORD, **new)
    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)


def test_a_link_replaces_a_forgotten_password_once(ada):
    client = follow(accounts.sign_in_link(ada))
    saved(client, "/account/", password="a longer phrase", again="a longer phrase")
    assert "current" in drawn(client, "/account/")
    assert attempt(Client(), password="a longer phrase").status_code == 302


def test_removing_access_ends_sessions_passwords_and_links_for_good(client, ada):
    attempt(client)
    ada.refresh_from_db()
    link, admin = accounts.sign_in_link(ada), colleague("root", is_superuser=True)
    admin.post(f"/accounts/{ada.pk}/remove/")
    assert not is_signed_in(client)
    accounts.restore_access(ada)
    assert not is_signed_in(client)
    assert not is_signed_in(follow(link))
    assert attempt(Client()).status_code == 200
    with pytest.raises(InputError, match="last administrator"):
        accounts.remove_access(admin.user)


def test_the_command_makes_lists_removes_and_restores_accounts():
    def run(*arguments):
        return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout

    assert is_signed_in(follow(run().strip()))
    with pytest.raises(InputError, match="--create"):
        run("grace")
    assert is_signed_in(follow(run("grace", "--create").strip()))
    with pytest.raises(InputError, match="cannot name an account"):
        run("two words", "--create")
    run("GRACE", "--remove")
    assert run("--list") == "admin\tadministrator\ngrace\tremoved\n"
    with pytest.raises(InputError, match="--restore"):
        run("grace")
    assert follow(run("grace", "--restore", "--admin").strip()).get("/accounts/").status_code == 200
