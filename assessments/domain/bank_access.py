"""Which banks, and which versions of their parameters, a researcher may use."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from ninthcell.assessments.models import Bank, BlockBank, ParameterSet
from ninthcell.scoring.errors import InputError


def usable_banks(user: User | None) -> QuerySet[Bank]:
    """Shared banks, the user's own, and those of studies they work on. None is the command line."""
    if user is None or user.is_superuser:
        return Bank.objects.all()
    through_study = BlockBank.objects.filter(study__memberships__user=user).values("bank")
    return Bank.objects.filter(Q(owner=None) | Q(owner=user) | Q(pk__in=through_study))


def usable_parameters(bank: Bank, user: User | None) -> QuerySet[ParameterSet]:
    """The bank's public versions, the user's own, and those that score studies they work on."""
    versions = bank.parameter_sets.order_by("-version")
    if user is None or user.is_superuser:
        return versions
    in_use = BlockBank.objects.filter(study__memberships__user=user).values("parameter_set")
    return versions.filter(Q(owner=None) | Q(owner=user) | Q(pk__in=in_use))


def find_bank(name: str, user: User | None) -> Bank:
    if bank := usable_banks(user).filter(name=name).first():
        return bank
    hint = (
        "Run `ninthcell bank fetch mars-ib`." if name == "mars-ib" else "See `ninthcell bank list`."
    )
    raise InputError(f"There is no bank named {name!r}. {hint}")
