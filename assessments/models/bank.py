"""Puzzles and their parameters. Neither changes once stored."""

from base64 import b64encode

from django.conf import settings
from django.db import models


class Stimulus(models.Model):
    """An image. It lives in the database, so that every machine and every backup has it."""

    digest = models.CharField(primary_key=True, max_length=64)
    media_type = models.CharField(max_length=32)
    data = models.BinaryField()

    @property
    def data_uri(self) -> str:
        return f"data:{self.media_type};base64,{b64encode(self.data).decode()}"


class Bank(models.Model):
    class Kind(models.TextChoices):
        MARS = "mars-ib", "MaRs-IB"
        GENERATED = "generated"
        TABLE = "table", "Imported"

    name = models.SlugField(unique=True)
    kind = models.CharField(max_length=16, choices=Kind)
    licence = models.TextField()
    credit = models.TextField(blank=True)
    colour_set = models.CharField(max_length=64, blank=True)
    # Shown to the researchers of every study on this bank.
    caveat = models.TextField(blank=True)
    # A bank without an owner came from the command line, and every researcher may use it.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def latest_parameters(self) -> "ParameterSet | None":
        """The version that new studies take."""
        return self.parameter_sets.filter(owner=None).order_by("version").last()


class Item(models.Model):
    bank = models.ForeignKey(Bank, models.CASCADE, related_name="items")
    # `item_id` in every file. Here that name would clash with foreign keys to this table.
    label = models.CharField(max_length=100)
    # Clones of one template share a family, and nobody meets a family twice.
    family = models.CharField(max_length=100)
    practice = models.BooleanField(default=False)
    # Digests of stimuli.
    matrix = models.CharField(max_length=64)
    options = models.JSONField()
    # Position of the answer in `options`, from 0.
    key = models.PositiveSmallIntegerField()
    features = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "label"], name="one_item_a_label")]


class ParameterSet(models.Model):
    bank = models.ForeignKey(Bank, models.CASCADE, related_name="parameter_sets")
    version = models.PositiveIntegerField()
    source = models.TextField()
    # Whether any item's parameters are predicted rather than calibrated.
    provisional = models.BooleanField()
    # Whether it was fitted to simulated people. No other version is built on such a one.
    simulated = models.BooleanField(default=False)
    # Column name to values; `domain.bank_store` reads and writes it.
    columns = models.JSONField()
    # A version with an owner is private, and no study takes it unless someone chooses it.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "version"], name="one_version")]

    def __str__(self) -> str:
        return f"{self.bank.name} v{self.version}"
