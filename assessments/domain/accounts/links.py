"""Links that sign a researcher in once, without a password."""

from itertools import count

from django.conf import settings
from django.contrib.auth.models import User, update_last_login
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction

from ninthcell.assessments.domain.accounts.users import create_account, find_account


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
