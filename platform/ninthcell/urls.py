"""Django's routes. Participants' requests are taken before these, in `asgi.py`."""

from django.urls import include, path

urlpatterns = [path("", include("ninthcell.assessments.dashboard.urls"))]
