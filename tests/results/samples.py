"""Small studies with every kind of sitting."""

import pandas as pd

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
