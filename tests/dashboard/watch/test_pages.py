import re

import pandas as pd
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.exports.delivery import export_folder
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.models import Invitation, Job, Membership, Response
from ninthcell.assessments.models.sitting import VERDICT
from tests.population import FAULT, populate, simulate, store, three_forms
from tests.visitors import Visitor, open_study

Role = Membership.Role


def url(name, *arguments):
    return reverse(name, args=["study", *arguments])


def text_of(client, address):
    reply = client.get(address)
    assert reply.status_code == 200
    return reply.text


def listed(html):
    return re.findall(r'<tr id="(p[0-9a-f]{15})"', html)


def every_page(study, kind="real"):
    sitting = study.sittings.filter(kind=kind, status="finished").earliest("id")
    pages = [url("study"), url("study-people"), url("study-items")]
    pages += [url("study-person", sitting.participant)]
    pages += [url("study-item", sitting.responses.latest("step").item_id)]
    return [f"{page}?kind={kind}" for page in pages]


@pytest.mark.parametrize("kind", ["real", "simulated"])
def test_queries_do_not_grow_with_the_study(signed_in, study, kind):
    def queries():
        counts = {}
        for page in every_page(study, kind):
            text_of(signed_in, page)
            populate(study, 1, kind=kind, first=1000 + study.sittings.count())
            with CaptureQueriesContext(connection) as captured:
                text_of(signed_in, page)
            counts[page] = len(captured)
            scans = [q["sql"] for q in captured if "assessments_response" in q["sql"]]
            assert not scans or "/people/p" in page
        return counts

    populate(study, 6, kind=kind)
    few = queries()
    populate(study, 150, kind=kind, first=6)
    assert queries() == few


def test_the_funnel_shows_the_tables_counts_for_the_chosen_wave_and_kind(signed_in, study):
    """Fault 18: someone who consented and answered nothing is counted too."""
    populate(study, 40)
    populate(study, 7, wave=2)
    populate(study, 11, kind="simulated")
    Visitor(study).consent()
    Visitor(study).enter()
    preview = Visitor(study, kind="preview").finish().sitting.participant
    score_pending()
    for query, wave, kind in (
        ("", 1, "real"),
        ("?wave=2", 2, "real"),
        ("?kind=simulated", 1, "simulated"),
    ):
        html = text_of(signed_in, url("study") + query)
        own = study.sittings.filter(wave__number=wave, kind=kind).alias(verdict=VERDICT)
        assert {k: int(n) for k, n in re.findall(r'class="value" id="(\w+)">(\d+)', html)} == {
            "arrived": own.count(),
            "consented": own.exclude(consented_at=None).count(),
            "finished": own.filter(status="finished").count(),
            "usable": own.filter(status="finished", verdict=False).count(),
        }
        assert ("Estimated against true θ" in html) == (kind == "simulated")
    assert preview not in text_of(signed_in, url("study-people") + "?kind=preview")
    assert signed_in.get(url("study-person", preview)).status_code == 404


def test_the_live_page_agrees_with_the_export(signed_in, study, tmp_path):
    """Fault 18."""
    populate(study, 40, guessers=0.2, leavers=0.2)
    Visitor(study).consent()
    Visitor(study).enter()
    score_pending()
    studies.override_verdict(study.sittings.filter(excluded=False).first(), True, None, "ill")
    export_folder(study, "real", tmp_path / "out")
    scores = pd.read_csv(next((tmp_path / "out/data").glob("*scores_data.csv")))
    shown = signed_in.get(url("study")).context
    retained = scores[scores["excluded"] == 0]
    assert (shown["funnel"]["consented"], shown["funnel"]["usable"]) == (41, len(retained))
    assert len(scores) == 41
    assert shown["abilities"].mean == pytest.approx(retained["theta"].mean(), abs=1e-4)
    rapid = next(reason for reason in shown["reasons"] if reason.name == "rapid")
    assert sum(rapid[1:]) == scores["reasons"].str.contains("rapid").sum()


def test_paging_meets_everyone_once_in_both_directions(signed_in, study):
    populate(study, 120)
    pages, address = [], url("study-people")

    def link(html, relation):
        found = re.search(rf'href="([^"]+)" rel="{relation}"', html)
        return found and url("study-people") + found[1].replace("&amp;", "&")

    while address:
        pages.append(text_of(signed_in, address))
        address = link(pages[-1], "next")
    everyone = list(study.sittings.order_by("-id").values_list("participant", flat=True))
    assert [name for page in pages for name in listed(page)] == everyone
    first_again = text_of(signed_in, link(pages[1], "prev"))
    assert (listed(first_again), link(first_again, "prev")) == (everyone[:50], None)


def test_filters_list_and_count_the_right_people(signed_in, study):
    populate(study, 48, guessers=0.3, leavers=0.2)
    retained = study.sittings.filter(status="finished", excluded=True).first()
    studies.override_verdict(retained, False, None, "a slow mouse")
    finished = study.sittings.filter(status="finished").alias(verdict=VERDICT)
    for query, sittings in {
        "group=usable": finished.filter(verdict=False),
        "group=excluded&form=B": finished.filter(verdict=True, form="B"),
        "group=abandoned": study.sittings.filter(status="abandoned"),
        "reason=rapid": study.sittings.filter(reasons__contains="rapid"),
        "flag=below_chance": study.sittings.filter(flags__contains="below_chance"),
    }.items():
        html = text_of(signed_in, f"{url('study-people')}?{query}")
        assert set(listed(html)) == {sitting.participant for sitting in sittings} != set()
        assert f"{len(sittings)} of 48 people" in html
    assert "Nobody matches" in text_of(signed_in, url("study-people") + "?group=unfit")


def test_a_pasted_id_finds_the_person_and_is_never_shown(signed_in, study):
    participant = Visitor(study, "5f3c9a7be1d2").finish().sitting.participant
    score_pending()
    for pasted in (" 5f3c9a7be1d2\n", "5F3C9A7BE1D2", participant.upper()):
        assert signed_in.get(url("study-people"), {"q": pasted}).url == url(
            "study-person", participant
        )
    assert listed(text_of(signed_in, f"{url('study-people')}?q={participant[:5]}")) == [participant]
    assert "Nobody in this study" in text_of(signed_in, url("study-people") + "?q=5f3c9a")
    for page in [*every_page(study), url("study-erase", participant)]:
        assert "5f3c9a7be1d2" not in text_of(signed_in, page)


def test_a_viewer_cannot_learn_whose_results_are_whose(signed_in, study):
    participant = Visitor(study, "ann@example.org").finish().sitting.participant
    study.memberships.update(role=Role.VIEWER)
    reply = signed_in.get(url("study-people"), {"q": "ann@example.org"}, follow=True)
    assert participant not in reply.text
    found = signed_in.get(url("study-people"), {"q": participant})
    assert found.url == url("study-person", participant)


def test_the_watching_tabs_keep_the_chosen_people_and_wave(signed_in, study):
    html = text_of(signed_in, url("study") + "?kind=simulated&wave=2")
    assert f'{url("study-items")}?kind=simulated&amp;wave=2">Items' in html
    assert f'{url("study-data")}">Data' in html


def test_nonsense_in_the_address_is_harmless(signed_in, study):
    populate(study, 3)
    names = ("wave", "block", "kind", "before", "after", "group", "form", "sort", "page", "q")
    for page in every_page(study):
        for value in ("\0", "9" * 30, "²", "-"):
            assert signed_in.get(page, dict.fromkeys(names[:-1], value)).status_code == 200
    assert signed_in.get(url("study-people"), {"q": "\0'%"}).status_code == 200
    assert signed_in.get(url("study-item", 10**30)).status_code == 404


def test_a_persons_log_ends_at_the_score_of_record(signed_in, study):
    visitor = Visitor(study).reach_test()
    visitor.send("answer", outcome="technical_fault").answer(focus_losses=2)
    after_two = (score_pending(), visitor.sitting.scores.get())[1]
    visitor.send("answer", outcome="timed_out").finish(lambda trial: trial % 2)
    score_pending()
    reply = signed_in.get(url("study-person", visitor.sitting.participant))
    trials, score = reply.context["blocks"][0]["trials"], visitor.sitting.scores.get()
    assert (len(trials), trials[0].theta) == (8, None)
    assert trials[1][1:] == pytest.approx((after_two.theta, after_two.se), abs=1e-4)
    assert trials[-1][1:] == pytest.approx((score.theta, score.se), abs=1e-4)
    for words in ("Technical fault", "Timed out", "Focus lost × 2", "Left the test"):
        assert words in reply.text


def test_several_blocks_a_questionnaire_and_a_bank_without_parameters(
    signed_in, researcher, demo_bank
):
    forms = three_forms(demo_bank, 4)["forms"]
    question = {"name": "job", "type": "text", "text": "Your <b>job</b>?"}
    blocks = [
        {"type": "test", "name": name, "bank": "demo", "design": {"type": "forms", "forms": own}}
        for name, own in (("one", {"X": forms["A"]}), ("two", {"Y": forms["B"], "Z": forms["C"]}))
    ]
    sheet = {"type": "questionnaire", "name": "about", "questions": [question]}
    study = open_study(user=researcher, blocks=[*blocks, sheet])
    study.block_banks.filter(block="two").update(parameter_set=None)
    visitor = Visitor(study).finish().finish(lambda trial: trial < 3)
    assert "<b>1</b> about: questions" in text_of(signed_in, url("study"))
    visitor.send("replies", answers={"job": "<script>"})
    score_pending()
    second = signed_in.get(url("study") + "?block=two")
    assert "Sum scores of those" in second.text
    assert "3 of 4" in second.text
    assert sorted((f.name, f.finished) for f in second.context["forms"] if f.finished) == [
        (visitor.sitting.form[-1], 1)
    ]
    person = text_of(signed_in, url("study-person", visitor.sitting.participant))
    assert "&lt;script&gt;" in person
    assert "&lt;b&gt;job" in person
    item = Response.objects.filter(block="two", practice=False).first().item_id
    assert "no parameters" in text_of(signed_in, url("study-item", item) + "?block=two")


def test_an_alert_reaches_the_live_page_the_list_and_the_item(signed_in, study, demo_bank):
    label = three_forms(demo_bank)["forms"]["C"][3]
    takers = simulate(study, 15, leavers=0)
    store(study, [t._replace(trials=[(label, FAULT, None), *t.trials[:2]]) for t in takers])
    item = demo_bank.items.get(label=label)
    for page in (url("study"), url("study-items"), url("study-item", item.pk)):
        assert "Likely broken image" in text_of(signed_in, page)
    rows = signed_in.get(url("study-items")).context["page"]
    assert rows[0][0].label == label
    by_faults = signed_in.get(url("study-items") + "?sort=faults").context["page"]
    assert by_faults[-1][0].label == label


def test_overriding_needs_a_reason_and_is_logged(signed_in, study):
    sitting = Visitor(study).finish(rt_ms=500).sitting
    score_pending()
    address = url("study-override", sitting.participant)
    assert "required" in signed_in.post(address, {"verdict": "retain", "why": " "}).text
    assert 'id="usable">0' in text_of(signed_in, url("study"))
    assert signed_in.post(address, {"verdict": "retain", "why": "A fast solver"}).status_code == 302
    assert 'id="usable">1' in text_of(signed_in, url("study"))
    assert (study.log.first().who, study.log.first().why) == ("ada", "A fast solver")
    signed_in.post(address, {"verdict": "rules", "why": "On reflection"})
    assert 'id="usable">0' in text_of(signed_in, url("study"))


def test_erasing_needs_confirmation_and_reaches_those_who_never_came(signed_in, study):
    participant = Visitor(study).finish().sitting.participant
    signed_in.post(url("study-erase", participant), {})
    assert study.sittings.exists()
    assert signed_in.post(url("study-erase", participant), {"sure": "on"}).status_code == 302
    assert signed_in.get(url("study-person", participant)).status_code == 404

    Invitation.objects.create(wave=study.waves.last(), recruiter_id="Invited")
    found = signed_in.get(url("study-people"), {"q": "Invited"}, follow=True)
    assert "has not arrived" in found.text
    signed_in.post(url("study-erase", found.context["participant"]), {"sure": "on"})
    assert not Invitation.objects.exists()


def test_a_rehearsal_starts_once_and_discarding_spares_real_people(signed_in, study):
    populate(study, 2)
    populate(study, 3, kind="simulated")
    assert (
        "from 1 to" in signed_in.post(url("study-rehearse"), {"participants": 0}, follow=True).text
    )
    for _ in range(2):
        assert signed_in.post(url("study-rehearse") + "?wave=2").url.endswith("simulated&wave=2")
    assert Job.objects.get().arguments == {"study": study.pk, "participants": 100, "wave": 2}
    signed_in.post(url("study-discard-simulated"))
    assert list(study.sittings.values_list("kind", flat=True)) == ["real"] * 2
    assert not Job.objects.exists()


@pytest.mark.parametrize(("role", "refused"), [(Role.VIEWER, 4), (Role.EDITOR, 1)])
def test_lower_roles_are_refused(signed_in, study, role, refused):
    participant = Visitor(study).finish().sitting.participant
    study.memberships.update(role=role)
    actions = [url("study-erase", participant), url("study-override", participant)]
    actions += [url("study-rehearse"), url("study-discard-simulated")]
    data = {"sure": "on", "verdict": "exclude", "why": "because"}
    statuses = [signed_in.post(action, data).status_code for action in actions]
    assert statuses == [403] * refused + [302] * (4 - refused)
    assert "Erase…" not in text_of(signed_in, url("study-person", participant))
