from django.urls import include, path

urlpatterns = [
    path("", include(f"{__package__}.{part}.urls"))
    for part in ("accounts", "design", "recruit", "watch", "results", "lab")
]
