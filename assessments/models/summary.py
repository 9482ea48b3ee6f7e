"""Running totals behind the dashboard. `domain.monitoring.summaries` alone writes them."""

from django.db import models

from ninthcell.assessments.models.sitting import Sitting
from ninthcell.assessments.models.study import Wave


class WaveSummary(models.Model):
    wave = models.ForeignKey(Wave, models.CASCADE, related_name="summaries", db_index=False)
    kind = models.CharField(max_length=10, choices=Sitting.Kind)
    # "standing", "block" or "item", and the block's name and the item's id where they apply.
    topic = models.CharField(max_length=10)
    block = models.CharField(max_length=50, blank=True)
    item = models.BigIntegerField()
    # Name to whole number, as JSON. Whole numbers can be taken away again without a remainder.
    cells = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["wave", "kind", "topic", "block", "item"], name="one_summary"
            )
        ]


class SummaryShare(models.Model):
    """A sitting as the totals hold it, so that it can be taken out of them when it changes."""

    sitting = models.OneToOneField(Sitting, models.CASCADE, primary_key=True, related_name="share")
    wave = models.ForeignKey(Wave, models.CASCADE, related_name="shares", db_index=False)
    kind = models.CharField(max_length=10, choices=Sitting.Kind)
    # Unix time. Recent people are found here, as an index on sittings would slow every answer.
    counted_at = models.FloatField()
    # JSON: a `Standing`, and by block the `BlockFacts` of a sitting that has ended.
    standing = models.TextField()
    facts = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["wave", "kind", "counted_at"], name="share_recent")]
