"""Who may name, change and delete a bank from the dashboard."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from ninthcell.assessments.domain.bank_store import check_bank_name, in_batches, lock_images
from ninthcell.assessments.domain.presets import PRESETS
from ninthcell.assessments.models import Bank, Item, Stimulus
from ninthcell.scoring.errors import InputError

MARS_BANK = PRESETS["mars-short"].bank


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
    _delete_unused(digests)


def _delete_unused(digests: set[str]) -> None:
    """In short commits, each sparing the images of banks that have been saved since the last."""
    known: set[int] = set()

    def spare_new_banks() -> None:
        new = set(Bank.objects.values_list("pk", flat=True)) - known
        digests.difference_update(_digests(Item.objects.filter(bank__in=new)))
        known.update(new)

    spare_new_banks()
    for batch in in_batches(digests):
        with transaction.atomic():
            lock_images(batch)
            spare_new_banks()
            Stimulus.objects.filter(pk__in=digests.intersection(batch)).delete()


def _digests(items: QuerySet[Item]) -> set[str]:
    rows = items.values_list("matrix", "options")
    return {digest for matrix, options in rows.iterator() for digest in (matrix, *options)}
