"""Removing what is kept only for a while."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone

from ninthcell.assessments.models import Sitting, Study


def delete_expired() -> None:
    now = timezone.now()
    previews = Sitting.objects.filter(study__in=Study.objects.all(), kind=Sitting.Kind.PREVIEW)
    previews.filter(active_at__lt=now - timedelta(days=1)).delete()
    Session.objects.filter(expire_date__lt=now).delete()
