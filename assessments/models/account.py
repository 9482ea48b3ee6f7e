"""How researchers get an account, and the count that slows down guessing their passwords."""

from django.conf import settings
from django.db import models

from ninthcell.assessments.models.study import Membership, Study


class AccountInvitation(models.Model):
    """A link that makes one new account, or gives a role to whoever accepts it. It names nobody."""

    # Of the link's secret, which is shown once and never stored.
    digest = models.CharField(max_length=64, unique=True)
    note = models.CharField(max_length=100, blank=True)
    inviter = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="account_invitations")
    role = models.PositiveSmallIntegerField(choices=Membership.Role, null=True)
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["-id"]


class PasswordAttempt(models.Model):
    """A wrong password, or one that is being checked."""

    # A keyed hash, because people type passwords into the name field.
    key = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)
