"""Researchers' accounts, and the links that sign them in once without a password."""

from itertools import count

from django.conf import settings
from django.contrib.auth.models import User, update_last_login
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.db import transaction

from ninthcell.assessments.models import AccountInvitation
from ninthcell.scoring.errors import InputError


class _LinkTokens(PasswordResetTokenGenerator):
    key_salt = "ninthcell.sign-in"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        # Django's own drops the microseconds, so a link used within a second could work twice.
        last = user.last_login.timestamp() if user.last_login else ""
        return f"{user.pk} {user.password} {last} {timestamp}"


def sign_in_link(user: User) -> str:
    """Good for three days, or until the account next signs in by any means."""
    return f"{settings.PUBLIC_URL}/sign-in/{user.pk}/{_LinkTokens().make_token(user)}/"


def first_sign_in_link() -> str:
    """For the server's administrator, whose account is made on first start."""
    admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    if admin is None:
        names = (f"admin{number or ''}" for number in count())
        admin = create_account(next(n for n in names if not find_account(n)), admin=True)
    return sign_in_link(admin)


@transaction.atomic
def redeem_link(user_id: int, token: str) -> User | None:
    """Whom the link signs in. Of simultaneous visits, only one gets them."""
    user = User.objects.select_for_update().filter(pk=user_id, is_active=True).first()
    if user is None or not _LinkTokens().check_token(user, token):
        return None
    update_last_login(User, user)
    return user


def find_account(name: str) -> User | None:
    return User.objects.filter(username__iexact=User.normalize_username(name.strip())).first()


def create_account(name: str, password: str | None = None, *, admin: bool = False) -> User:
    user = User(username=User.normalize_username(name.strip()), is_superuser=admin)
    user.set_password(password)
    try:
        user.clean_fields()
    except ValidationError as error:
        raise InputError(
            f"{name!r} cannot name an account. Use up to 150 letters, digits and @ . + - _"
        ) from error
    if find_account(name):
        raise InputError(f"There is already an account named {name!r}.")
    user.save()
    return user


@transaction.atomic
def remove_access(user: User) -> None:
    """The account stays, for its name in the logs and the banks that it owns."""
    admins = list(User.objects.select_for_update().filter(is_superuser=True, is_active=True))
    if admins == [user]:
        raise InputError("The last administrator cannot be removed.")
    user.is_active = False
    # Sessions and links depend on the password, so none comes back if access is restored.
    user.set_unusable_password()
    user.save(update_fields=["is_active", "password"])
    AccountInvitation.objects.filter(inviter=user).delete()


def restore_access(user: User) -> None:
    user.is_active = True
    user.save(update_fields=["is_active"])
