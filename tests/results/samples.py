"""Small studies with every kind of sitting."""

import msgspec
import pandas as pd
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.visitors import Visitor, open_study


def take(study, person=None, right=8, rt_ms=8000, wave=1):
    return Visitor(study, person, wave).finish(lambda trial: trial < right, rt_ms)


def mixed_study(preset="demo", **changes):
    """9 arrive, 6 consent, 5 answer, 4 finish, and 3 are usable."""
    study = open_study(preset, **changes)
    for person, right in (("ann", 12), ("bob", 7), ("cy", 0)):
        take(study, person, right)
    take(study, "hasty", 3, rt_ms=900)
    halfway = Visitor(study, "halfway").reach_test().answer().answer(False)
    halfway.send("answer", outcome="timed_out").send("answer", outcome="technical_fault")
    Visitor(study, "silent").consent()
    Visitor(study, "declined").enter().send("consent", agree=False)
    Visitor(study, "phone").enter(fit=False)
    Visitor(study, "looked").enter()
    return study


def table(folder, name):
    [path] = folder.glob(f"data/*{name}_data.csv")
    return pd.read_csv(path, dtype={"item_id": str})


def everything():
    """Every row of every table as the ORM reads it, in JSON's types."""
    rows = {
        model._meta.db_table: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
    }
    return msgspec.to_builtins(rows)


def prolific_export(**statuses):
    """The file that Prolific gives, for people whose links came from `prolific_query`."""
    lines = ["Submission id,Participant id,Status,Started at,Time taken,Completion code,Age"]
    for person, status in statuses.items():
        age = "CONSENT_REVOKED" if status == "RETURNED" else 31
        lines.append(f"session-{person},{person},{status},2026-03-04T10:00:00Z,301.0,C0DE,{age}")
    return SimpleUploadedFile("prolific_export.csv", "\n".join(lines).encode())
