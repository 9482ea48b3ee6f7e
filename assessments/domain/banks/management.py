"""Who may name, change and delete a bank from the dashboard."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from ninthcell.assessments.domain.bank_store import check_bank_name
from ninthcell.assessments.domain.jobs import UNFINISHED
from ninthcell.assessments.domain.presets import PRESETS
from ninthcell.assessments.models import Bank, Item, Job, Stimulus
from ninthcell.scoring.errors import InputError

MARS_BANK = PRESETS["mars-short"].bank
_IMAGES_PER_COMMIT = 500


def may_manage(bank: Bank, user: User) -> bool:
    """Whether the user may delete the bank, or change the parameters that new studies take."""
    return user.is_superuser or bank.owner_id == user.pk


def check_new_name(name: str, *, shared: bool) -> None:
    """A private bank under a preset's name would keep every other lab from using that preset."""
    check_bank_name(name)
    if not shared and name.lower() in {preset.bank for preset in PRESETS.values()}:
        raise InputError(
            f"The name {name} is kept for the shared bank that presets use. "
            "Choose another, or have an administrator share this bank."
        )


def delete_bank(bank: Bank) -> None:
    """With its parameters, and those of its images that no other bank has."""
    with transaction.atomic():
        locked = Bank.objects.select_for_update().filter(pk=bank.pk)
        if list(locked) and bank.block_banks.exists():
            raise InputError(f"A study uses the bank {bank.name}, so it cannot be deleted.")
        digests = _digests(bank.items.all())
        locked.delete()
    # A bank that is being saved stores its images before its items, and may have these too.
    saving = Job.objects.filter(kind="bank", status__in=UNFINISHED)
    if saving.exists():
        return
    unused = list(digests - _digests(Item.objects.all()))
    for start in range(0, len(unused), _IMAGES_PER_COMMIT):
        Stimulus.objects.filter(pk__in=unused[start : start + _IMAGES_PER_COMMIT]).delete()


def _digests(items: QuerySet[Item]) -> set[str]:
    rows = items.values_list("matrix", "options")
    return {digest for matrix, options in rows.iterator() for digest in (matrix, *options)}
