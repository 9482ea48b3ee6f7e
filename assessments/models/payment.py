"""What a researcher says they have paid, and what the recruiter says of each submission."""

from django.db import models

from ninthcell.assessments.models.sitting import Sitting
from ninthcell.assessments.models.study import Wave


class Payout(models.Model):
    """One list, marked as paid. It names nobody, so its totals outlast an erasure."""

    class Purpose(models.TextChoices):
        APPROVAL = "approval"
        BONUS = "bonus"

    wave = models.ForeignKey(Wave, models.CASCADE, related_name="payouts")
    purpose = models.CharField(max_length=8, choices=Purpose)
    people = models.PositiveIntegerField()
    total = models.DecimalField(max_digits=12, decimal_places=2)
    who = models.CharField(max_length=150)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]


class Payment(models.Model):
    """One line of a payout. It is erased with its sitting."""

    payout = models.ForeignKey(Payout, models.CASCADE, related_name="payments")
    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="payments", db_index=False)
    # The payout's, repeated so that the database itself refuses a second payment.
    purpose = models.CharField(max_length=8, choices=Payout.Purpose)
    amount = models.DecimalField(max_digits=8, decimal_places=2)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sitting", "purpose"], name="one_payment")]


class CopiedList(models.Model):
    """A list that may have been pasted and is not yet marked. The page shows it until it is."""

    wave = models.ForeignKey(Wave, models.CASCADE, related_name="copied_lists", db_index=False)
    purpose = models.CharField(max_length=8, choices=Payout.Purpose)
    # From `domain.payments.lists.seal`. It holds sittings' numbers and amounts, and no names.
    sealed = models.TextField()
    who = models.CharField(max_length=150)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["wave", "purpose"], name="one_copied_list")]


class Submission(models.Model):
    """A row of Prolific's export, without its demographics.

    There may be no sitting for it, so erasure must find it by `participant` or `recruiter_id`.
    """

    wave = models.ForeignKey(Wave, models.CASCADE, related_name="submissions", db_index=False)
    submission_id = models.CharField(max_length=200)
    recruiter_id = models.CharField(max_length=200)
    # The pseudonym that this person has, or would have had, in `Sitting.participant`.
    participant = models.CharField(max_length=16)
    status = models.CharField(max_length=20)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["wave", "submission_id"], name="one_submission")
        ]
