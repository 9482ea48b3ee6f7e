from django.urls import URLPattern, include, path

from ninthcell.assessments.dashboard.access import not_for_guests
from ninthcell.assessments.dashboard.lab import urls as lab

_parts = ("accounts", "design", "recruit", "watch", "results")
# The lab's pages belong to no study, and spend the server's disk and workers.
_lab = [
    URLPattern(route.pattern, not_for_guests(route.callback), route.default_args, route.name)
    for route in lab.urlpatterns
]

urlpatterns = [*(path("", include(f"{__package__}.{part}.urls")) for part in _parts), *_lab]
