import pandas as pd
import pytest

from ninthcell.assessments.domain import scores, studies
from ninthcell.assessments.domain.bank_store import save_bank
from ninthcell.assessments.domain.banks import generate_bank
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.models import Membership, Score
from tests.dashboard.lab.using import errors, parameters, submit, text, upload
from tests.shared import shared
from tests.visitors import Visitor

HEADER = "item_id,alpha,beta,gamma\n"


def send(client, bank, rows, header=HEADER, **fields):
    url = f"/banks/{bank.name}/versions/new/"
    return submit(client, url, file=upload("new.csv", header + rows), **fields)


def whole(bank, beta):
    return "".join(
        f"{label},1.5,{beta},0.25\n" for label in parameters(bank.latest_parameters()).index
    )


def open_on(bank, user, name="study"):
    study = studies.create_study(name, preset_spec("whole-bank", bank.name, user), user)
    studies.set_status(study, "open", user)
    return study


def test_a_download_uploads_as_the_same_version(signed_in, own_bank):
    first = own_bank.latest_parameters()
    send(signed_in, own_bank, text(signed_in.get("/banks/own/versions/1/parameters.csv")), "")
    second = own_bank.latest_parameters()
    assert (second.version, second.provisional) == (2, True)
    pd.testing.assert_frame_equal(parameters(second), parameters(first))


def test_another_generated_banks_parameters_are_refused_though_the_ids_match(signed_in, own_bank):
    save_bank("other", generate_bank(seed=4, templates=10), own_bank.owner)
    theirs = text(signed_in.get("/banks/other/versions/1/parameters.csv"))
    assert "seems to be for another bank" in errors(send(signed_in, own_bank, theirs, ""))
    assert own_bank.parameter_sets.count() == 1


def test_the_published_parameters_upload_to_the_mars_ib(administrator, mars_bank):
    send(administrator, mars_bank, shared("mars-ib/stats.csv").read_text(), "")
    send(
        administrator,
        mars_bank,
        text(administrator.get("/banks/mars-ib/versions/2/parameters.csv")),
        "",
    )
    first, *later = map(parameters, mars_bank.parameter_sets.order_by("version"))
    assert [first.equals(version) for version in later] == [True, True]


def test_items_left_out_keep_their_predictions(signed_in, own_bank):
    before = parameters(own_bank.latest_parameters())
    send(signed_in, own_bank, "1/md/1,2,-0.5\n", "item,a1,d\n")
    after = parameters(own_bank.latest_parameters())
    assert list(after.loc["1/md/1", ["alpha", "beta", "beta_sd"]]) == [2, 0.5, 0]
    pd.testing.assert_frame_equal(after.drop("1/md/1"), before.drop("1/md/1"))


@pytest.mark.parametrize(("choice", "items"), [("keep", 60), ("drop", 1)])
def test_calibrated_items_left_out_need_a_decision(signed_in, own_bank, choice, items):
    send(signed_in, own_bank, whole(own_bank, 0))
    complete = own_bank.latest_parameters()
    assert "59 calibrated items" in errors(send(signed_in, own_bank, "1/md/1,2,1,0.25\n"))
    send(signed_in, own_bank, "1/md/1,2,1,0.25\n", off_scale=choice)
    latest = own_bank.latest_parameters()
    assert (latest.version, len(parameters(latest))) == (3, items)
    studies.create_study("older", preset_spec("demo", "own"), own_bank.owner, complete)
    page = text(signed_in.get("/banks/own/versions/3/"))
    assert ("59 items that would no longer count" in page) == (choice == "drop")
    assert ("taken to be on the same scale" in latest.source) == (choice == "keep")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "nope,1,0,0\n", "no item nope"),
        (HEADER + "1/md/1,one,0,0\n", "new.csv, row 2"),
        ("item_id,alpha,beta,seconds\n1/md/1,1,0,12 s\n", "must be a number above 0"),
        ("item_id,alpha,beta,converged\n1/md/1,1,0,0\n", "did not converge"),
    ],
)
def test_a_bad_file_adds_no_version(signed_in, own_bank, content, cause):
    assert cause in errors(send(signed_in, own_bank, content, ""))
    assert own_bank.parameter_sets.count() == 1


def test_one_lab_cannot_change_what_anothers_new_studies_take(signed_in, other_lab, shared_bank):
    data = {"file": upload("new.csv", HEADER + whole(shared_bank, 2)), "public": "on", "scaling": 1}
    first = shared_bank.latest_parameters()
    assert (
        signed_in.post("/banks/common/versions/new/", data | {"base": first.pk}).status_code == 302
    )
    assert open_on(shared_bank, other_lab.user).block_banks.get().parameter_set == first
    assert "new.csv" not in text(other_lab.get("/banks/common/"))
    assert other_lab.get("/banks/common/versions/2/parameters.csv").status_code == 404
    private = shared_bank.parameter_sets.get(version=2).pk
    assert "valid choice" in errors(
        submit(other_lab, "/banks/common/", name="b", preset="demo", version=private)
    )
    submit(signed_in, "/banks/common/", name="mine", preset="demo", version=private)
    assert studies.find_study("mine").block_banks.get().parameter_set_id == private


def test_an_administrator_must_ask_to_change_a_shared_default(administrator, shared_bank):
    send(administrator, shared_bank, whole(shared_bank, 1))
    assert shared_bank.latest_parameters().version == 1
    send(administrator, shared_bank, whole(shared_bank, 1), public=True)
    assert shared_bank.latest_parameters().version == 3


def test_scores_change_only_when_an_editor_rescores_with_a_reason(signed_in, other_lab, own_bank):
    study = open_on(own_bank, own_bank.owner)
    Membership.objects.create(study=study, user=other_lab.user, role=Membership.Role.VIEWER)
    Visitor(study).finish(lambda trial: trial < 7)
    scores.score_pending()
    before = Score.objects.get()
    url = send(signed_in, own_bank, whole(own_bank, 3)).url
    blocks = [study.block_banks.get().pk]
    assert "required" in errors(submit(signed_in, url, blocks=blocks))
    assert "valid choice" in errors(submit(other_lab, url, blocks=blocks, why="Mine"))
    scores.score_pending()
    assert Score.objects.get().theta == before.theta
    submit(signed_in, url, blocks=blocks, why="Calibrated at last")
    scores.score_pending()
    after = Score.objects.get()
    assert (before.provisional, after.provisional, after.parameter_set.version) == (True, False, 2)
    assert after.theta > before.theta + 0.5
    assert study.log.first().why == "Calibrated at last"
