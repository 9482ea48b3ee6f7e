"""The tables that a backup holds."""

from django.apps import apps as current_apps
from django.apps.registry import Apps
from django.db.models import Model

FILLED_BY_MIGRATING = ("auth_permission", "django_content_type")
# A session would let whoever holds a backup into the running server.
_LEFT_OUT = ("sessions.session",)


def stored_models(apps: Apps = current_apps) -> dict[str, type[Model]]:
    """By table, so that every model is backed up without being listed anywhere."""
    return {
        model._meta.db_table: model
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.proxy and model._meta.label_lower not in _LEFT_OUT
    }


def holds_data() -> bool:
    models = (model for table, model in stored_models().items() if table not in FILLED_BY_MIGRATING)
    return any(model._base_manager.exists() for model in models)
