from django.db import models

from ninthcell.assessments.models.bank import ParameterSet
from ninthcell.assessments.models.sitting import Sitting


class Score(models.Model):
    """The score of record for one test block. No row means that no trial has ended yet."""

    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="scores", db_index=False)
    block = models.CharField(max_length=50)
    parameter_set = models.ForeignKey(ParameterSet, models.PROTECT, null=True, db_index=False)
    n_items = models.PositiveSmallIntegerField()
    n_correct = models.PositiveSmallIntegerField()
    # Null without parameters or without a scored response.
    theta = models.FloatField(null=True)
    se = models.FloatField(null=True)
    lower = models.FloatField(null=True)
    upper = models.FloatField(null=True)
    person_fit = models.FloatField(null=True)
    # Whether any item behind θ has predicted parameters.
    provisional = models.BooleanField()
    # Time on the block's test trials, and the median RT of those answered.
    seconds = models.FloatField()
    median_rt = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sitting", "block"], name="one_score")]
