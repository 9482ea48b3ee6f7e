"""What participants did. Rows are only ever added, until a person asks to be erased."""

from django.db import models

from ninthcell.assessments.models.bank import Item
from ninthcell.assessments.models.sitting import Sitting


class Response(models.Model):
    """A trial that ended. docs/data-dictionary.md describes each field."""

    class Outcome(models.TextChoices):
        ANSWERED = "answered"
        TIMED_OUT = "timed_out"
        TECHNICAL_FAULT = "technical_fault"

    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="responses", db_index=False)
    # The screen's number within the sitting.
    step = models.PositiveIntegerField()
    block = models.CharField(max_length=50)
    practice = models.BooleanField()
    # From 1 within the block. Attempts at one practice item share a number.
    trial = models.PositiveSmallIntegerField()
    item = models.ForeignKey(Item, models.PROTECT, related_name="responses", db_index=False)
    # False for practice, technical faults, and new items mixed into an adaptive test.
    scored = models.BooleanField()
    outcome = models.CharField(max_length=16, choices=Outcome)
    # The page was reloaded or left during the trial, so the server's clock gave part of the RT.
    interrupted = models.BooleanField()
    # A digit for each place on screen: the position in `Item.options` of the option shown there.
    option_order = models.CharField(max_length=8)
    # Position in `Item.options` and position on screen, both from 0.
    choice = models.PositiveSmallIntegerField(null=True)
    position = models.PositiveSmallIntegerField(null=True)
    # False for a timeout, null for a technical fault.
    correct = models.BooleanField(null=True)
    rt_ms = models.FloatField(null=True)
    # The browser's clock at onset, in milliseconds since the page loaded.
    onset_ms = models.FloatField(null=True)
    served_at = models.DateTimeField()
    received_at = models.DateTimeField()
    # The browser claimed more time than had passed on the server.
    impossible_time = models.BooleanField()
    window_width = models.PositiveIntegerField(null=True)
    window_height = models.PositiveIntegerField(null=True)
    small_window = models.BooleanField()
    input_device = models.CharField(max_length=8, blank=True)
    focus_losses = models.PositiveSmallIntegerField()
    hidden_ms = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sitting", "step"], name="one_response")]


class AnswerSheet(models.Model):
    """A person's answers to one questionnaire block."""

    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="sheets", db_index=False)
    block = models.CharField(max_length=50)
    # Question name to a Likert point (from 1), the choice's text, a number or text.
    answers = models.JSONField()
    # Sum of the Likert points after reverse keying; null if there are none or one was skipped.
    total = models.FloatField(null=True)
    failed_checks = models.PositiveSmallIntegerField()
    served_at = models.DateTimeField()
    received_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sitting", "block"], name="one_sheet")]
