"""What `pages` times. Import it once Django is set up."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.urls import NoReverseMatch, get_resolver, reverse

from benchmarks.big_study import BigStudy
from ninthcell.assessments.dashboard.watch.updates import Updates
from ninthcell.assessments.domain.payments.ledger import ledger
from ninthcell.assessments.domain.payments.lists import seal
from ninthcell.assessments.domain.payments.payouts import record_payout, undo_payout
from ninthcell.assessments.domain.payments.submissions import forget_submissions
from ninthcell.assessments.models import Study

_OUTSIDE_A_STUDY = ("studies", "study-new", "account", "accounts")
_VARIANTS = {
    "study": ["?wave=2", "?kind=simulated"],
    "study-people": ["?group=excluded", "?group=declined", "?kind=simulated", "?q=p0"],
}


class Visit(NamedTuple):
    name: str
    run: Callable[[], object]
    prepare: Callable[[], object] = lambda: None
    """Untimed, before each run."""
    reads_everyone: bool = False
    """Its work is in proportion to the study."""


def pages(big: BigStudy, left_out: list[str]) -> Iterator[Visit]:
    for name, address in sorted(_addresses(big.study, left_out)):
        reply = big.client.get(address)
        reply.close()
        if reply.status_code == 200 and reply["Content-Type"].startswith("text/html"):
            for query in ("", *_VARIANTS.get(name, ())):
                yield Visit(name + query, partial(big.get, address + query))
        elif reply.status_code != 405:
            left_out.append(name)
    session = [big.client.session.session_key]
    yield Visit("socket update", lambda: Updates(big.study.pk, {}).poll(session))


def _addresses(study: Study, left_out: list[str]) -> Iterator[tuple[str, str]]:
    sitting = study.sittings.filter(kind="real", status="finished").earliest("id")
    values = dict.fromkeys(("wave", "number"), 1) | {
        "name": study.name,
        "section": "exclusions",
        "question": "q1",
        "participant": sitting.participant,
        "item_id": sitting.responses.earliest("step").item_id,
    }
    for name, routes in get_resolver().reverse_dict.lists():
        route, parameters = routes[0][0][0]
        if isinstance(name, str) and (route.startswith("studies/%(") or name in _OUTSIDE_A_STUDY):
            values["block"] = "survey" if "questionnaires/" in route else "puzzles"
            try:
                yield name, reverse(name, kwargs={key: values[key] for key in parameters})
            except (KeyError, NoReverseMatch):
                left_out.append(name)


class Paying:
    """The first wave's Pay tab. Each POST is timed with the page that it leads to."""

    def __init__(self, big: BigStudy) -> None:
        self._big, self._wave = big, big.study.waves.select_related("study").get(number=1)
        self._address = reverse("study-pay", args=[big.study.name])
        self._form: dict[str, object] = {}

    def visits(self) -> Iterator[Visit]:
        """Time each before taking the next, as they change the study. The last leaves it unpaid."""
        page, upload = partial(self._big.get, self._address), partial(self._post, "")
        yield Visit("study-pay, upload of a new export", upload, self._new_export, True)
        yield Visit("study-pay, upload of a known export", upload, self._export, True)
        yield Visit("study-pay, reconciled", page)
        for action in ("copied", "mark"):
            post = partial(self._post, f"{action}/")
            yield Visit(f"study-pay-{action}, 200 bonuses", post, self._unpaid_list)
        yield Visit("study-pay-undo, 200 bonuses", partial(self._post, "undo/"), self._paid_list)
        owed = ledger(self._big.study, 1)
        for due in (*owed.approvals.lists, *owed.bonuses.lists):
            record_payout(self._wave, seal(self._wave, due), self._big.user)
        yield Visit("study-pay, reconciled and paid", page)
        yield Visit("study-pay, paid, after a restart or new settings", page, self._revise, True)
        self._undo_all()
        forget_submissions(self._wave, None)

    def _post(self, action: str) -> None:
        reply = self._big.client.post(self._address + action, self._form)
        assert reply.status_code == (204 if action == "copied/" else 302), reply.status_code
        if reply.status_code == 302:
            self._big.get(reply["Location"])

    def _export(self) -> None:
        rows = self._wave.sittings.filter(kind="real")
        lines = ["Submission id,Participant id,Status,Started at,Time taken,Completion code,Age"]
        for submission, person, here in rows.values_list("submission_id", "recruiter_id", "status"):
            status = "AWAITING REVIEW" if here == "finished" else "RETURNED"
            lines.append(f"{submission},{person},{status},2026-03-04T10:00:00Z,301.0,C0DE,31")
        self._form = {"file": SimpleUploadedFile("export.csv", "\n".join(lines).encode())}

    def _new_export(self) -> None:
        forget_submissions(self._wave, None)
        self._export()

    def _unpaid_list(self) -> None:
        self._undo_all()
        self._form = {"list": seal(self._wave, ledger(self._big.study, 1).bonuses.lists[0])}

    def _paid_list(self) -> None:
        self._unpaid_list()
        payout, _ = record_payout(self._wave, str(self._form["list"]), self._big.user)
        assert payout
        self._form = {"payout": payout.pk}

    def _undo_all(self) -> None:
        for payout in self._wave.payouts.all():
            undo_payout(payout, self._big.user)

    def _revise(self) -> None:
        Study.objects.filter(pk=self._big.study.pk).update(revision=F("revision") + 1)
