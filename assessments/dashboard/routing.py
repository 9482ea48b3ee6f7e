from typing import Any

from django.urls import path, re_path

from ninthcell.assessments.dashboard.watch.consumer import Refusal, StudyConsumer

# Django's stubs allow only HTTP views in a route.
_study: Any = StudyConsumer.as_asgi()
_refusal: Any = Refusal.as_asgi()

websocket_urlpatterns: list[Any] = [
    path("ws/studies/<slug:name>/", _study, name="study-socket"),
    re_path("", _refusal),
]
