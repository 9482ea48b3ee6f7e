"""Django's routes. Participants' requests are taken before these, in `asgi.py`."""

from django.urls import include, path

from ninthcell import health

urlpatterns = [
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("", include("ninthcell.assessments.dashboard.urls")),
]
