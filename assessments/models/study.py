"""A study, its waves, and who may work on it. Change them through `domain.studies`."""

import secrets

from django.conf import settings
from django.db import models

from ninthcell.assessments.models.bank import Bank, ParameterSet


def new_secret() -> str:
    return secrets.token_hex(32)


def new_link_key() -> str:
    return secrets.token_hex(8)


class Study(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    name = models.SlugField(unique=True)
    status = models.CharField(max_length=8, choices=Status, default=Status.DRAFT)
    # A `domain.spec.StudySpec`; read it with `domain.studies.spec_of`.
    spec = models.JSONField()
    # Pseudonyms and sitting tokens derive from this, so they survive a move to another server.
    secret = models.CharField(max_length=64, default=new_secret)
    created_at = models.DateTimeField(auto_now_add=True)
    opened_at = models.DateTimeField(null=True, blank=True)
    # Rises with every change of status, spec or parameters. Running servers reload on it.
    revision = models.PositiveIntegerField(default=0)
    # Rises whenever sittings, scores or verdicts have changed. Dashboards refresh on it.
    data_revision = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name


class BlockBank(models.Model):
    """The bank of one test block, and the parameters that score it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="block_banks")
    block = models.CharField(max_length=50)
    bank = models.ForeignKey(Bank, models.PROTECT, related_name="block_banks")
    parameter_set = models.ForeignKey(ParameterSet, models.PROTECT, null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "block"], name="one_bank_a_block")]


class Wave(models.Model):
    """The link of one wave. Its dates, places and audience are in the study's spec."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="waves")
    number = models.PositiveSmallIntegerField()
    key = models.CharField(max_length=32, unique=True, default=new_link_key)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_wave_number")]


class Invitation(models.Model):
    """A person on a wave's allowlist. With personal links, `code` is the link's secret."""

    wave = models.ForeignKey(Wave, models.CASCADE, related_name="invitations")
    recruiter_id = models.CharField(max_length=200)
    code = models.CharField(max_length=32, unique=True, default=new_link_key)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["wave", "recruiter_id"], name="one_invite")]


class Membership(models.Model):
    class Role(models.IntegerChoices):
        VIEWER = 1
        EDITOR = 2
        OWNER = 3

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role")]


class LogEntry(models.Model):
    """Who changed or downloaded what, and why."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="log")
    who = models.CharField(max_length=150)
    what = models.TextField()
    why = models.TextField(blank=True)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
