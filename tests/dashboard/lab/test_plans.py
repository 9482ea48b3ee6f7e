import io

import pandas as pd
import pytest

from ninthcell.assessments.domain.bank_store import add_parameters, item_table
from ninthcell.assessments.domain.studies import find_study, spec_of
from ninthcell.assessments.models import Job
from ninthcell.scoring import simulate
from ninthcell.scoring.adaptive import AdaptiveRules
from tests.dashboard.lab.using import done, errors, parameters, run, submit, text

ASSEMBLE, SIMULATE = "/plans/assemble/?bank=own", "/plans/simulate/?bank=own"


def table(client, job, name):
    return pd.read_csv(io.StringIO(text(client.get(f"/jobs/{job.pk}/files/{name}"))))


def test_forms_meet_the_constraints_and_start_a_study(signed_in, own_bank):
    first = own_bank.latest_parameters()
    asked = {"length": 4, "templates": "disjoint", "tolerance": 0.3, "required": "2/pd/3"}
    counted = {"feature_1": "distractor = md", "minimum_1": 3, "maximum_1": 3}
    job = done(run(signed_in, ASSEMBLE, **asked, **counted, barred_templates="1; 3", gap=0.01))
    forms = table(signed_in, job, "forms.csv").merge(item_table(own_bank, None))
    assert list(forms.groupby("form")["distractor"].agg(lambda d: (d == "md").sum())) == [3, 3]
    assert sorted(map(int, forms["family"])) == [2, 4, 5, 6, 7, 8, 9, 10]
    assert "2/pd/3" in set(forms["item_id"])
    assert "predictions, not calibrations" in text(signed_in.get(f"/plans/{job.pk}/"))

    add_parameters(own_bank, parameters(first).reset_index(), "Added since")
    assert "planned" in submit(signed_in, f"/plans/{job.pk}/", name="planned").url
    study = find_study("planned")
    listed = {str(form): list(rows["item_id"]) for form, rows in forms.groupby("form")}
    assert spec_of(study).tests[0].design.forms == listed
    assert (study.status, study.block_banks.get().parameter_set) == ("draft", first)
    assert "already exists" in errors(submit(signed_in, f"/plans/{job.pk}/", name="planned"))


def test_clones_can_be_matched_and_numbers_counted(signed_in, own_bank):
    counted = {"feature_2": "shape_set = 2", "maximum_2": 0}
    job = done(
        run(signed_in, ASSEMBLE, length=3, templates="same", match=["distractor"], **counted)
    )
    forms = table(signed_in, job, "forms.csv").merge(item_table(own_bank, None))
    assert list(forms.groupby(["family", "distractor"]).size()) == [2, 2, 2]
    assert 2 not in set(forms["shape_set"])


def test_an_impossible_request_names_the_conflict_and_can_be_changed(signed_in, own_bank):
    job = run(signed_in, ASSEMBLE, length=4, min_accuracy=0.99, barred="1/md/1")
    page = signed_in.get(f"/plans/{job.pk}/")
    assert job.status == "failed"
    assert "accuracy" in job.error
    again = done(run(signed_in, page.context["again"], min_accuracy=""))
    assert again.arguments["specification"]["barred"] == ["1/md/1"]


@pytest.mark.parametrize(
    ("url", "fields", "cause"),
    [
        (ASSEMBLE, {"match": ["distractor"]}, "needs the same templates"),
        (ASSEMBLE, {"minimum_1": 2}, "both a kind of item and a number"),
        (ASSEMBLE, {"abilities": "0, nan"}, "Enter a number"),
        (ASSEMBLE, {"abilities": "0,5; 1"}, "point for decimals"),
        (SIMULATE, {"best_lengths": "", "max_items_1": ""}, "from 1 to 7 designs"),
    ],
)
def test_a_setting_that_means_nothing_starts_no_job(signed_in, own_bank, url, fields, cause):
    assert cause in errors(submit(signed_in, url, **fields))
    assert not Job.objects.exists()


def test_designs_are_compared_with_their_cost_and_one_starts_a_study(signed_in, own_bank):
    assembly = done(run(signed_in, ASSEMBLE, length=4, gap=0.01))
    adaptive = {"max_items_1": 8, "min_items_1": 3, "target_se_1": 0.8, "max_exposure_1": 1}
    costs = {"study_size": 600, "hourly_pay": 9, "fee": 0.25}
    url = f"{SIMULATE}&known={assembly.pk}"
    job = done(run(signed_in, url, best_lengths="2", participants=500, **adaptive, **costs))
    designs = table(signed_in, job, "designs.csv")
    assert list(designs["mean_items"][:2]) == [2, 4]
    assert list(designs["cost"]) == pytest.approx(
        list(600 * designs["mean_minutes"] / 60 * 9 * 1.25)
    )
    rules = AdaptiveRules(8, 3, target_se=0.8, exposure_control=False, max_exposure=1)
    direct = simulate(item_table(own_bank, own_bank.latest_parameters()), rules, participants=500)
    assert designs["r2"][2] == pytest.approx(direct.summary["r2"])
    submit(signed_in, f"/plans/{job.pk}/", design=2, name="adapts")
    assert spec_of(find_study("adapts")).tests[0].design.rules == rules


def test_the_published_forms_can_be_compared(signed_in, mars_bank):
    known = ["mars-short", "mars-long"]
    url = "/plans/simulate/?bank=mars-ib"
    job = done(run(signed_in, url, known=known, best_lengths="", max_items_1="", participants=500))
    assert list(table(signed_in, job, "designs.csv")["mean_items"]) == [12, 24]


def test_a_plan_outlives_its_bank(signed_in, own_bank):
    job = done(run(signed_in, ASSEMBLE, n_forms=1, length=3))
    signed_in.post("/banks/own/delete/")
    assert "has been deleted" in text(signed_in.post(f"/plans/{job.pk}/", {"name": "orphan"}))
    assert "Plotly" in text(signed_in.get(f"/jobs/{job.pk}/files/report.html"))
