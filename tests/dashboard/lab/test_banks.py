import re

import pytest

from ninthcell.assessments.dashboard.lab import forms
from ninthcell.assessments.domain import bank_store
from ninthcell.assessments.domain.bank_store import save_bank
from ninthcell.assessments.domain.banks import management
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.domain.studies import create_study, spec_of
from ninthcell.assessments.models import Bank, Job, JobFile, Stimulus, Study
from tests.banks.making import archive, picture
from tests.banks.test_commands import mirror  # noqa: F401
from tests.dashboard.lab.using import done, errors, parameters, run, submit, text, upload

GENERATE, IMPORT, FETCH = "/banks/add/generate/", "/banks/add/import/", "/banks/add/fetch/"
TABLE = "item_id,matrix,option_1,option_2,key,items\n<i>a</i>,m.png,x.png,y.png,2,<b>bold</b>\n"
IMAGES = {name: picture(name) for name in ("m.png", "x.png", "y.png")}


def test_generating_gives_a_private_provisional_bank(signed_in, researcher):
    assert "No banks yet" in text(signed_in.get("/banks/"))
    job = done(run(signed_in, GENERATE, name="mine", templates=2, seed=5))
    page = signed_in.get(f"/jobs/{job.pk}/", follow=True)
    assert page.redirect_chain[-1][0] == "/banks/mine/"
    assert Bank.objects.get().owner == researcher
    assert "scores are provisional" in text(page)
    assert "6 items from 2 templates" in text(signed_in.get("/banks/"))
    assert "without the matrix" not in text(page)
    done(run(signed_in, GENERATE, name="both", templates=2, minimal_difference=True))
    assert "without the matrix" in text(signed_in.get("/banks/both/"))


@pytest.mark.parametrize(
    ("name", "cause"), [("OWN", "already exists"), ("a b", "cannot name"), ("Mars-IB", "is kept")]
)
def test_a_bad_name_starts_no_job(signed_in, own_bank, name, cause):
    assert cause in errors(submit(signed_in, GENERATE, name=name))
    assert not Job.objects.exists()


def test_only_an_administrator_can_share_a_bank(signed_in, administrator):
    signed_in.post(GENERATE, {"name": "sly", "templates": 1, "shared": "on"})
    assert "shared" not in Job.objects.get().arguments
    done(run(administrator, GENERATE, name="demo", templates=1, shared=True))
    assert Bank.objects.get(name="demo").owner is None


def test_the_mars_ib_is_fetched_for_everyone_once_its_terms_are_accepted(
    signed_in,
    other_lab,
    mirror,  # noqa: F811
):
    assert "non-commercial" in text(signed_in.get(FETCH))
    assert "only under these terms" in errors(submit(signed_in, FETCH))
    assert (mirror.requests, Job.objects.count()) == ([], 0)
    done(run(signed_in, FETCH, accept=True))
    assert preset_spec("mars-adaptive", user=other_lab.user).tests[0].bank == "mars-ib"
    assert "set 3 (published archive)" in text(other_lab.get("/banks/mars-ib/"))
    assert "already exists" in errors(submit(other_lab, FETCH, accept=True))


@pytest.mark.parametrize("zipped", [False, True])
def test_an_upload_is_imported_and_its_text_stays_text(signed_in, tmp_path, zipped):
    files = {"items.csv": TABLE, **IMAGES}
    if zipped:
        files = {"all.zip": archive(tmp_path / "all.zip", files).read_bytes()}
    sent = [upload(*file) for file in files.items()]
    done(run(signed_in, IMPORT, name="ours", uploaded=sent, licence="<u>CC0</u>"))
    assert not JobFile.objects.exists()
    pages = (signed_in.get(f"/banks/ours/{part}").content.decode() for part in ("", "puzzles/"))
    html = "".join(pages)
    for tag in ("i", "b", "u"):
        assert f"<{tag}>" not in html
        assert f"&lt;{tag}&gt;" in html
    assert signed_in.get("/plans/assemble/?bank=ours").url == "/banks/ours/"


def test_a_failed_upload_names_the_cause_and_keeps_what_was_typed(signed_in):
    job = run(signed_in, IMPORT, name="ours", uploaded=[upload("t.csv", TABLE)], licence="CC0")
    page = signed_in.get(f"/banks/add/{job.pk}/")
    assert "m.png" in job.error
    assert "/tmp" not in job.error
    assert job.error in text(page)
    assert signed_in.get(page.context["again"]).context["form"]["licence"].value() == "CC0"
    assert not Bank.objects.exists()


def test_uploads_past_the_limit_or_with_one_name_are_refused(signed_in, monkeypatch):
    twins = [upload("a.png", b"1"), upload("A.png", b"2")]
    assert "same name" in errors(submit(signed_in, IMPORT, name="ours", uploaded=twins))
    monkeypatch.setattr(forms, "MAX_UPLOAD_MB", 1)
    halves = [upload(name, b"0" * 600_000) for name in "ab"]
    assert "limit of 1 MB" in errors(submit(signed_in, IMPORT, name="ours", uploaded=halves))
    assert "required" in errors(submit(signed_in, IMPORT, name="ours"))


def test_puzzles_are_paged_with_the_right_answer_marked(signed_in, own_bank):
    page = signed_in.get("/banks/own/puzzles/?page=2")
    html, items = page.content.decode(), list(own_bank.items.filter(practice=False).order_by("id"))
    marked = re.findall(r'class="answer"><img src="([^"]+)"', html)
    assert marked == [Stimulus.objects.get(pk=i.options[i.key]).data_uri for i in items[12:24]]
    assert "<svg" not in html
    assert page.context["page"].paginator.count == 63


def test_puzzles_can_be_sorted_and_found(signed_in, own_bank):
    def labels(query):
        return list(signed_in.get(f"/banks/own/puzzles/?{query}").context["page"])

    beta = parameters(own_bank.latest_parameters())["beta"]
    assert list(beta[labels("order=hard")]) == list(beta.nlargest(12))
    assert sorted(labels("find=3")) == sorted(beta.filter(regex="^3/").index)
    assert len(labels("find=%00&order=x&version=no&page=z")) == 12


def test_a_study_starts_from_a_bank(signed_in, own_bank):
    reply = submit(signed_in, "/banks/own/", name="first", preset="whole-bank")
    assert "first" in reply.url
    assert Study.objects.get(status="draft").block_banks.get().bank == own_bank
    assert "18 items need" in errors(submit(signed_in, "/banks/own/", name="b", preset="adaptive"))
    assert Study.objects.count() == 1


def test_the_usual_design_is_not_as_open_as_the_demo(signed_in, own_bank):
    submit(signed_in, "/banks/own/", name="first")
    spec = spec_of(Study.objects.get())
    assert (spec.recruitment.also_anonymous, spec.show_score) == (False, False)


def test_deleting_takes_only_the_images_that_no_other_bank_has(signed_in, own_bank, small_draft):
    save_bank("twin", small_draft, own_bank.owner)
    images = Stimulus.objects.count()
    signed_in.post("/banks/twin/delete/")
    assert (Bank.objects.count(), Stimulus.objects.count()) == (1, images)
    signed_in.post("/banks/own/delete/")
    assert (Bank.objects.count(), Stimulus.objects.count()) == (0, 0)


def test_deleting_takes_the_images_while_another_bank_waits_to_be_added(signed_in, own_bank):
    submit(signed_in, GENERATE, name="next", templates=1)
    assert Job.objects.get().status == "queued"
    signed_in.post("/banks/own/delete/")
    assert Stimulus.objects.count() == 0


def test_a_bank_keeps_its_images_if_its_twin_is_deleted_while_it_is_saved(
    own_bank, small_draft, monkeypatch
):
    images, batches, calls = Stimulus.objects.count(), bank_store.in_batches, []

    def deleting_once_the_images_are_stored(digests):
        if calls:
            management.delete_bank(own_bank)
            assert Stimulus.objects.count() == 0
        calls.append(digests)
        return batches(digests)

    monkeypatch.setattr(bank_store, "in_batches", deleting_once_the_images_are_stored)
    save_bank("twin", small_draft)
    assert (Bank.objects.get().name, Stimulus.objects.count()) == ("twin", images)


def test_a_bank_keeps_its_images_if_it_is_saved_while_its_twin_is_deleted(
    own_bank, small_draft, monkeypatch
):
    images, batches = Stimulus.objects.count(), management.in_batches

    def saving_once_the_images_are_chosen(digests):
        save_bank("twin", small_draft)
        return batches(digests)

    monkeypatch.setattr(management, "in_batches", saving_once_the_images_are_chosen)
    management.delete_bank(own_bank)
    assert (Bank.objects.get().name, Stimulus.objects.count()) == ("twin", images)


def test_a_bank_in_use_or_shared_is_not_deleted(signed_in, own_bank, shared_bank):
    create_study("study", preset_spec("whole-bank", "own"))
    assert "cannot be deleted" in text(signed_in.post("/banks/own/delete/", follow=True))
    assert signed_in.post("/banks/common/delete/").status_code == 403
    assert Bank.objects.count() == 2
