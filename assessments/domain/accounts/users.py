"""Making and finding accounts, their kinds, and ending their access."""

from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction

from ninthcell.assessments.models import AccountInvitation
from ninthcell.scoring.errors import InputError

_GUESTS = "guests"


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


def kind_of(user: User) -> str:
    """A guest works in the studies that they are added to, and can start nothing of their own."""
    if not user.is_active:
        return "removed"
    if user.is_superuser:
        return "administrator"
    return "guest" if any(group.name == _GUESTS for group in user.groups.all()) else "researcher"


def is_guest(user: User) -> bool:
    return kind_of(user) == "guest"


def make_guest(user: User) -> None:
    user.groups.add(Group.objects.get_or_create(name=_GUESTS)[0])


def make_researcher(user: User) -> None:
    user.groups.remove(*Group.objects.filter(name=_GUESTS))


def list_accounts() -> list[tuple[User, str]]:
    """Each with its kind. Removed ones come last."""
    users = User.objects.prefetch_related("groups").order_by("-is_active", "username")
    return [(user, kind_of(user)) for user in users]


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
