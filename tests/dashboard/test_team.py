import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from ninthcell.assessments.dashboard.access import Role, role_of
from ninthcell.assessments.domain import accounts
from ninthcell.assessments.domain.accounts import team
from ninthcell.assessments.models import AccountInvitation, Study
from tests.dashboard.editing import colleague, draft, refusal, said, saved

TEAM = "/studies/study/team/"
PASSWORDS = {"password": "nine cells in a grid", "again": "nine cells in a grid"}


@pytest.fixture
def study(demo_bank, researcher):
    return draft(researcher)


def invite(client, role=Role.EDITOR):
    return client.post(TEAM, {"action": "invite", "note": "a student", "role": role}).context[
        "link"
    ]


def test_an_invitation_makes_one_account_with_its_role(signed_in, study):
    link, newcomer = invite(signed_in), Client()
    assert link.split("/")[-2] not in signed_in.get(TEAM).text + str(
        list(AccountInvitation.objects.values())
    )
    saved(newcomer, link, name="grace", **PASSWORDS)
    grace = User.objects.get(username="grace")
    assert (role_of(grace, study), grace.is_superuser) == (Role.EDITOR, False)
    assert newcomer.get("/studies/study/design/").status_code == 200
    assert Client().post(link, {"name": "second", **PASSWORDS}).status_code == 404
    assert "Made grace editor" in signed_in.get("/studies/study/log/").text


@pytest.mark.parametrize("name", ["ada", "ADA", "ａｄａ"])
def test_an_invitation_cannot_take_over_an_account(signed_in, study, researcher, name):
    link, visitor = invite(signed_in), Client()
    assert "already an account" in refusal(visitor, link, name=name, **PASSWORDS)
    researcher.refresh_from_db()
    assert not researcher.has_usable_password()
    assert visitor.get("/studies/").status_code == 302
    assert visitor.get(link).status_code == 200


def test_someone_with_an_account_accepts_with_it_and_never_loses_rank(signed_in, study, researcher):
    grace = colleague("grace")
    grace.post(invite(signed_in, Role.VIEWER))
    signed_in.post(invite(signed_in, Role.VIEWER))
    assert (role_of(grace.user, study), role_of(researcher, study)) == (Role.VIEWER, Role.OWNER)


@pytest.mark.parametrize("ending", ["expired", "withdrawn", "inviter demoted", "inviter removed"])
def test_an_invitation_ends(signed_in, study, researcher, ending):
    second = colleague("second", study, Role.OWNER)
    link = invite(second)
    if ending == "expired":
        AccountInvitation.objects.update(expires_at=timezone.now())
    elif ending == "withdrawn":
        signed_in.post(f"{TEAM}invitations/{AccountInvitation.objects.get().pk}/withdraw/")
    elif ending == "inviter demoted":
        team.set_role(study, second.user, Role.EDITOR, researcher)
    else:
        accounts.remove_access(second.user)
    assert Client().post(link, {"name": "late", **PASSWORDS}).status_code == 404
    assert not User.objects.filter(username="late").exists()


def test_an_administrator_invites_a_researcher_who_sees_no_study(study):
    link = colleague("root", is_superuser=True).post("/accounts/", {"note": "x"}).context["link"]
    newcomer = Client()
    saved(newcomer, link, name="grace", **PASSWORDS)
    assert "No studies yet" in newcomer.get("/studies/").text
    saved(newcomer, "/new-study/", name="own")


@pytest.fixture
def guest(signed_in, study):
    """Invited to the study as an owner."""
    client = Client()
    saved(client, invite(signed_in, Role.OWNER), name="guest", **PASSWORDS)
    client.user = User.objects.get(username="guest")
    return client


def test_a_guest_works_in_the_study_but_starts_nothing_and_invites_nobody(guest):
    saved(guest, "/studies/study/design/settings/basics/", title="Ours")
    for url in ("/new-study/", "/banks/demo/", "/banks/add/generate/", "/plans/simulate/"):
        assert guest.post(url, {"name": "own", "start": "preset"}).status_code == 403
    assert invite(guest) == ""
    assert (Study.objects.count(), AccountInvitation.objects.count()) == (1, 0)


@pytest.mark.parametrize("how", ["button", "invitation"])
def test_only_an_administrator_makes_a_guest_a_researcher(signed_in, guest, how):
    admin, promote = colleague("root", is_superuser=True), f"/accounts/{guest.user.pk}/promote/"
    assert [client.post(promote).status_code for client in (guest, signed_in)] == [403, 403]
    guest.post(invite(signed_in))
    assert promote in admin.get("/accounts/").text
    if how == "button":
        admin.post(promote)
    else:
        guest.post(admin.post("/accounts/", {"note": "x"}).context["link"])
    saved(guest, "/new-study/", name="own")


def test_adding_a_member_again_does_not_lower_their_role(signed_in, study):
    grace = colleague("grace", study, Role.OWNER)
    adding = {"action": "add", "member-name": "grace", "member-role": Role.VIEWER}
    assert "already has grace, as owner" in signed_in.post(TEAM, adding).text
    assert role_of(grace.user, study) == Role.OWNER


def test_an_owner_adds_changes_and_removes_members(signed_in, study):
    grace = colleague("grace")
    adding = {"action": "add", "member-role": Role.VIEWER}
    assert "No account has that name" in signed_in.post(TEAM, adding | {"member-name": "gr"}).text
    signed_in.post(TEAM, adding | {"member-name": "Grace"})
    assert role_of(grace.user, study) == Role.VIEWER
    signed_in.post(f"{TEAM}{grace.user.pk}/", {"role": Role.EDITOR})
    assert role_of(grace.user, study) == Role.EDITOR
    signed_in.post(f"{TEAM}{grace.user.pk}/", {"remove": "", "role": Role.EDITOR})
    assert grace.get(TEAM).status_code == 404


def test_an_editor_cannot_change_the_team_or_delete_the_study(study):
    editor = colleague("editor", study, Role.EDITOR)
    for url in (TEAM, f"{TEAM}{editor.user.pk}/", "/studies/study/delete/"):
        assert editor.post(url, {"action": "invite", "note": "x", "role": 3}).status_code == 403


def test_the_last_owner_stays(signed_in, study, researcher):
    assert "needs an owner" in said(signed_in.post(f"{TEAM}{researcher.pk}/", {"remove": ""}))
    colleague("second", study, Role.OWNER)
    assert signed_in.post(f"{TEAM}{researcher.pk}/", {"remove": ""}).url == "/studies/"
    assert role_of(researcher, study) is None
