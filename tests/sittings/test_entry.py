from datetime import UTC, datetime, timedelta

import pytest

from ninthcell.assessments.domain import recruiters
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.domain.sittings.batch import process
from ninthcell.assessments.domain.studies import copy_study, set_status, spec_of
from ninthcell.assessments.models import Invitation, Places, Sitting
from ninthcell.scoring import InputError
from tests.visitors import Visitor, open_study, prolific_query

pytestmark = pytest.mark.usefixtures("demo_bank")

SONA_URL = "https://uni.sona-systems.com/webstudy_credit.aspx?experiment_id=1&survey_code={id}"


def turned_away(visitor):
    assert "sitting" not in visitor.enter().screen
    return visitor.screen["html"]


def test_fault_07_simultaneous_entries_make_one_sitting():
    study = open_study()
    visitors = [Visitor(study, "ann") for _ in range(20)]
    replies = process([visitor.request(visitor.entry()) for visitor in visitors])
    assert [v.receive(reply) for v, reply in zip(visitors, replies, strict=True)] == [200] * 20
    assert {visitor.sitting.pk for visitor in visitors} == {Sitting.objects.get().pk}


def test_fault_07_the_link_resumes_in_any_browser_but_the_id_alone_does_not():
    study = open_study()
    first = Visitor(study, "ann").reach_test()
    assert Visitor(study, "ann").enter().screen["options"] == first.screen["options"]
    guess = prolific_query("ann") | {"SESSION_ID": "guess"}
    assert "already started" in turned_away(Visitor(study, query=guess))
    assert "SESSION_ID" in turned_away(Visitor(study, query={"PROLIFIC_PID": "ann"}))
    assert Sitting.objects.count() == 1


@pytest.mark.parametrize(
    ("person", "explanation"),
    [
        ("", "lacks your participant id"),
        ("{{%PROLIFIC_PID%}}", "not filled in"),
        ("ann,100\nbob", "lacks your participant id"),
    ],
)
def test_fault_07_a_bad_id_is_explained(person, explanation):
    query = prolific_query("ann") | {"PROLIFIC_PID": person}
    assert explanation in turned_away(Visitor(open_study(), query=query))
    assert not Sitting.objects.exists()


def test_a_prolific_study_admits_no_anonymous_people_unless_asked():
    strict = open_study(name="strict", recruitment={"also_anonymous": False})
    assert "lacks" in turned_away(Visitor(strict, query={}))
    anonymous = Visitor(open_study(), query={}).finish()
    assert (anonymous.sitting.recruiter_id, anonymous.screen["url"]) == ("", "")


def test_a_sona_code_belongs_to_the_browser_that_consented():
    study = open_study(recruitment={"source": "sona", "completion_url": SONA_URL})
    phone = Visitor(study, query={"id": "1234"}).enter()
    laptop = Visitor(study, query={"id": "1234"}).consent()
    assert phone.post(phone.message("proceed", step=1)) == 403
    assert "already started" in turned_away(Visitor(study, query={"id": "1234"}))
    assert laptop.finish().screen["url"] == SONA_URL.replace("{id}", "1234")


def test_a_copy_cannot_open_with_the_originals_sona_credit():
    study = open_study(recruitment={"source": "sona", "completion_url": SONA_URL})
    with pytest.raises(InputError, match="same completion address"):
        set_status(copy_study(study, "copy", None), "open", None)


def test_a_copy_cannot_keep_the_originals_credit_for_a_later_wave():
    waves = [{}, {"completion_url": f"{SONA_URL}&wave=2"}]
    open_study(recruitment={"source": "sona", "completion_url": SONA_URL}, waves=waves)
    own_first_wave = {"source": "sona", "completion_url": f"{SONA_URL}&copy=1"}
    with pytest.raises(InputError, match="same completion address"):
        open_study(name="copy", recruitment=own_first_wave, waves=waves)


def test_only_the_researchers_address_is_redirected_to():
    url = "https://survey.example.org/form?id={id}"
    study = open_study(recruitment={"source": "handoff", "completion_url": url})
    query = {"id": "a@b.c=d", "next": "https://elsewhere.example.org"}
    screen = Visitor(study, query=query).finish().screen
    assert screen["url"] == "https://survey.example.org/form?id=a%40b.c%3Dd"


def test_a_personal_link_needs_its_code():
    study = open_study(recruitment={"source": "personal", "also_anonymous": False})
    invitation = Invitation.objects.create(wave=study.waves.get(), recruiter_id="Ann Lee")
    assert "by invitation" in turned_away(Visitor(study, query={"code": "Ann"}))
    visitor = Visitor(study, query={"code": invitation.code}).reach_test()
    assert visitor.sitting.recruiter_id == "Ann Lee"
    assert Visitor(study, query={"code": invitation.code}).enter().sitting == visitor.sitting


def test_pausing_turns_newcomers_away_and_lets_others_finish():
    study = open_study()
    taking, reading = Visitor(study).reach_test(), Visitor(study).enter()
    set_status(study, "paused", None)
    assert "not open" in turned_away(Visitor(study))
    assert "not open" in reading.send("consent", agree=True).screen["html"]
    set_status(study, "closed", None)
    assert taking.finish().sitting.status == "finished"


def test_a_wave_keeps_to_its_dates(clock):
    opens = datetime.fromtimestamp(clock.now, UTC) + timedelta(days=1)
    dates = {"opens": opens.isoformat(), "closes": (opens + timedelta(days=1)).isoformat()}
    study = open_study(waves=[dates])
    assert "not open" in turned_away(Visitor(study))
    clock.advance(1.5 * 86_400)
    assert Visitor(study).enter().screen["screen"] == "consent"
    clock.advance(86_400)
    assert "not open" in turned_away(Visitor(study))


@pytest.mark.parametrize(
    ("audience", "admitted"),
    [
        ("anyone", {"careful", "guesser", "quitter", "listed", "stranger"}),
        ("finished", {"careful", "guesser", "listed"}),
        ("usable", {"careful", "listed"}),
        ("list", {"listed"}),
    ],
)
def test_a_later_wave_admits_its_audience(audience, admitted):
    study = open_study(waves=[{}, {"audience": audience}])
    Visitor(study, "careful").finish()
    Visitor(study, "guesser").finish(rt_ms=500)
    Visitor(study, "quitter").reach_test()
    Invitation.objects.create(wave=study.waves.last(), recruiter_id="listed")
    score_pending()
    people = ("careful", "guesser", "quitter", "listed", "stranger")
    assert {p for p in people if Visitor(study, p, wave=2).enter().credentials} == admitted


def test_previews_and_rehearsals_take_no_real_place():
    study = open_study(waves=[{"places": 1}])
    for kind in ("preview", "simulated", "simulated"):
        screen = Visitor(study, kind=kind).finish().screen
        assert (screen["finished"], screen["redirect"]) == (True, False)
    assert Places.objects.get(kind="real").held == 0
    assert Visitor(study).consent().sitting.kind == "real"


def test_a_pass_works_for_its_own_study_only():
    other = recruiters.issue_pass(open_study(name="other").secret, "simulated")
    assert "not open" in turned_away(Visitor(open_study(), query={"pass": other}))


def test_fault_10_a_consented_person_on_a_phone_sees_no_trial_and_no_code():
    study = open_study()
    Visitor(study, "ann").reach_test()
    phone = Visitor(study, "ann").enter(fit=False)
    assert phone.screen.keys() == {"screen", "html"}
    assert Sitting.objects.get().status == "active"


def test_someone_turned_away_can_come_back_with_a_new_submission():
    study = open_study()
    Visitor(study, "ann").enter(fit=False)
    again = Visitor(
        study, query=prolific_query("ann") | {"SESSION_ID": "new", "STUDY_ID": "top-up"}
    )
    sitting = again.finish().sitting
    assert (sitting.submission_id, sitting.recruiter_study_id) == ("new", "top-up")
    assert Sitting.objects.count() == 1


def test_each_ending_has_its_own_code():
    study = open_study()
    codes = spec_of(study).recruitment
    endings = {
        codes.completion_code: Visitor(study).finish(),
        codes.no_consent_code: Visitor(study).enter().send("consent", agree=False),
        codes.unfit_device_code: Visitor(study).enter(fit=False),
    }
    assert len(endings) == 3
    for code, visitor in endings.items():
        assert visitor.screen["url"] == f"https://app.prolific.com/submissions/complete?cc={code}"


def test_a_waves_code_cannot_be_one_that_asks_for_a_return():
    with pytest.raises(InputError, match="the code 'BACK' appears twice"):
        open_study(recruitment={"no_consent_code": "back"}, waves=[{}, {"completion_code": "BACK"}])
