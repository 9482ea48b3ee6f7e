"""Who works on a study, and invitations to the server or to a study."""

import secrets
from datetime import timedelta
from hashlib import sha256

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ninthcell.assessments.domain import accounts
from ninthcell.assessments.domain.studies import lock, log
from ninthcell.assessments.models import AccountInvitation, Membership, Study
from ninthcell.scoring.errors import InputError

Role = Membership.Role
INVITATION_DAYS = 7


@transaction.atomic
def set_role(study: Study, member: User, role: Role | None, by: User) -> None:
    """None takes them off the team."""
    lock(study)
    if role == _role_on_team(study, member):
        return
    owners = study.memberships.filter(role=Role.OWNER, user__is_active=True)
    if list(owners.values_list("user", flat=True)) == [member.pk] and not by.is_superuser:
        raise InputError("A study needs an owner. Make someone else an owner first.")
    if role is None:
        study.memberships.filter(user=member).delete()
    else:
        study.memberships.update_or_create(user=member, defaults={"role": role})
    if role != Role.OWNER:
        # Otherwise a former owner could come back through a link that they kept.
        AccountInvitation.objects.filter(study=study, inviter=member).delete()
    name = member.username
    log(study, by, f"Made {name} {role.label.lower()}" if role else f"Took {name} off the team")


def add_member(study: Study, member: User, role: Role, by: User) -> None:
    if held := _role_on_team(study, member):
        raise InputError(
            f"The team already has {member.username}, as {Role(held).label.lower()}. "
            "Change their role in the list."
        )
    set_role(study, member, role, by)


def pending_invitations() -> QuerySet[AccountInvitation]:
    pending = AccountInvitation.objects.filter(expires_at__gt=timezone.now())
    return pending.select_related("inviter", "study")


def invite(by: User, note: str, study: Study | None = None, role: Role | None = None) -> str:
    """The link, which cannot be shown again."""
    if accounts.is_guest(by):
        raise InputError("A guest cannot invite people. Add someone who has an account instead.")
    secret = secrets.token_urlsafe(24)
    expires_at = timezone.now() + timedelta(days=INVITATION_DAYS)
    AccountInvitation.objects.create(
        digest=_digest(secret), note=note, inviter=by, study=study, role=role, expires_at=expires_at
    )
    if study and role:
        log(study, by, f"Invited {note or 'someone'} as {role.label.lower()}")
    return f"{settings.PUBLIC_URL}/join/{secret}/"


def find_invitation(secret: str) -> AccountInvitation | None:
    return pending_invitations().filter(digest=_digest(secret)).first()


@transaction.atomic
def accept(invitation: AccountInvitation, user: User) -> None:
    """Use the invitation up. It never lowers a role."""
    if not AccountInvitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise InputError("This invitation has already been used.")
    study, role = invitation.study, invitation.role
    if study is None:
        accounts.make_researcher(user)
    elif role and role > (_role_on_team(study, user) or 0):
        set_role(study, user, Role(role), invitation.inviter)


@transaction.atomic
def join(invitation: AccountInvitation, name: str, password: str) -> User:
    """Accept with a new account, which is a guest's unless the invitation is to the server."""
    user = accounts.create_account(name, password)
    accounts.make_guest(user)
    accept(invitation, user)
    return user


def _role_on_team(study: Study, user: User) -> int | None:
    return study.memberships.filter(user=user).values_list("role", flat=True).first()


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
