"""One person taking one wave of one study."""

from django.db import models
from django.db.models.functions import Coalesce

from ninthcell.assessments.models.study import Study, Wave


class Sitting(models.Model):
    class Kind(models.TextChoices):
        REAL = "real"
        SIMULATED = "simulated"
        # A researcher's look at the study: in no result, and deleted after a day.
        PREVIEW = "preview"

    class Status(models.TextChoices):
        ARRIVED = "arrived"
        UNFIT = "unfit", "Unfit device"
        DECLINED = "declined", "Declined consent"
        # Active and finished sittings hold a place.
        ACTIVE = "active", "In progress"
        FINISHED = "finished"
        ABANDONED = "abandoned"

    study = models.ForeignKey(Study, models.CASCADE, related_name="sittings", db_index=False)
    wave = models.ForeignKey(Wave, models.CASCADE, related_name="sittings")
    kind = models.CharField(max_length=10, choices=Kind)
    # How the browser names this sitting. Never shown or exported.
    token = models.CharField(max_length=32, unique=True)
    # A pseudonym, the same in every wave. Results name people by this alone.
    participant = models.CharField(max_length=16)
    recruiter_id = models.CharField(max_length=200, blank=True)
    submission_id = models.CharField(max_length=200, blank=True)
    recruiter_study_id = models.CharField(max_length=200, blank=True)
    true_theta = models.FloatField(null=True, blank=True)
    arrived_at = models.DateTimeField()

    # Written by the answer path.
    status = models.CharField(max_length=10, choices=Status, db_index=True)
    # consent, instructions, practice, ready, test, questions or end, within `block`.
    stage = models.CharField(max_length=12)
    block = models.CharField(max_length=50, blank=True)
    # The fixed forms assigned, joined by "+" if several blocks have them.
    form = models.CharField(max_length=200, blank=True)
    n_trials = models.PositiveIntegerField(default=0)
    # A `domain.sittings.state.State`, as JSON.
    state = models.TextField()
    consented_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    active_at = models.DateTimeField()
    # Rises with each change, so that a worker can tell whether what it scored is still current.
    revision = models.PositiveIntegerField(default=0)
    needs_scoring = models.BooleanField(default=True)

    # Written by the scoring worker. `excluded` is the rules' verdict; see `VERDICT`.
    excluded = models.BooleanField(default=False, db_default=False)
    # Names joined by ";", as in the files.
    reasons = models.CharField(max_length=200, blank=True, db_default="")
    flags = models.CharField(max_length=200, blank=True, db_default="")
    bonus = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)

    # A researcher's verdict, which outranks the rules': True excludes and False retains.
    override = models.BooleanField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["study", "kind", "participant"], name="sitting_person"),
            models.Index(
                fields=["id"], condition=models.Q(needs_scoring=True), name="sitting_to_score"
            ),
        ]


# Whether a sitting is excluded, for queries: `annotate(verdict=VERDICT)`.
VERDICT = Coalesce("override", "excluded")


class Places(models.Model):
    """The places held in a wave, in all and by form or clone. Locking this row orders arrivals."""

    wave = models.ForeignKey(Wave, models.CASCADE, related_name="places")
    kind = models.CharField(max_length=10, choices=Sitting.Kind)
    held = models.PositiveIntegerField(default=0)
    # Block name to {form name or item label: places held}.
    tally = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["wave", "kind"], name="one_tally")]
