"""The calibration study's real responses, through the answer endpoint and Celery."""

import asyncio
import secrets

import aiohttp
import pandas as pd
import pytest
from django.db import connection

from ninthcell.assessments.domain.bank_store import data_uris
from ninthcell.assessments.domain.recruiters import participant_link
from ninthcell.assessments.domain.scores import anything_to_score
from ninthcell.assessments.models import Score, Sitting
from ninthcell.scoring import score
from tests.servers import eventually, prolific_query
from tests.shared import shared
from tests.visitors import open_study

# The server assigns forms, so each person's own 16 items become a form, with 200 forms a study.
FORMS_A_STUDY = 200


async def replay(session, link, person, forms, puzzles):
    """Answers as the real participant did whose items this sitting was given."""

    async def send(message):
        async with session.post(link, json=message) as reply:
            assert reply.status == 200, await reply.text()
            return await reply.json()

    screen = await send({"type": "enter", "query": prolific_query(person), "browser_key": "0" * 32})
    sitting = screen["sitting"]

    async def step(kind, **fields):
        nonce = secrets.token_hex(16)
        return await send(
            {"type": kind, "step": screen["step"], "nonce": nonce, **sitting, **fields}
        )

    screen = await step("consent", agree=True)
    screen = await step("proceed")
    form = await asyncio.to_thread(forms, person)
    for trial in form.itertuples():
        matrix, options = puzzles[str(trial.item_id)]
        assert (screen["matrix"], sorted(screen["options"])) == (matrix, sorted(options))
        window = {"window_width": 1280 if trial.minimum_resolution else 500, "window_height": 720}
        if pd.isna(trial.rt):
            screen = await step("answer", outcome="timed_out", **window)
        else:
            position = screen["options"].index(options[int(trial.choice)])
            chosen = {"position": position, "rt_ms": trial.rt * 1000}
            screen = await step("answer", outcome="answered", **chosen, **window)
    assert screen["finished"]


def test_replayed_responses_get_the_scores_and_verdicts_of_the_file(server, mars_bank):
    path = shared("mars-calibration/responses.csv")
    subjects = [trials for _, trials in pd.read_csv(path).groupby("subject")]
    items = list(mars_bank.items.all())
    uris = data_uris(items)
    puzzles = {i.label: (uris[i.matrix], [uris[option] for option in i.options]) for i in items}
    assert {item.key for item in items} == {0}

    def form_of(person):
        try:
            return subjects[int(Sitting.objects.get(recruiter_id=person).form)]
        finally:
            connection.close()

    async def take(link, numbers):
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(
                *(replay(session, link, f"p{n}", form_of, puzzles) for n in numbers)
            )

    for first in range(0, len(subjects), FORMS_A_STUDY):
        numbers = range(first, min(first + FORMS_A_STUDY, len(subjects)))
        forms = {str(n): subjects[n]["item_id"].tolist() for n in numbers}
        block = {"design": {"type": "forms", "forms": forms}, "practice": False}
        study = open_study("mars-short", f"part{first}", block=block)
        asyncio.run(take(participant_link(study.waves.get()), numbers))
    eventually(lambda: not anything_to_score(), 180)

    expected = score(path, shared("mars-ib/stats.csv")).set_index("participant")
    scores = Score.objects.select_related("sitting")
    live = {subjects[int(s.sitting.form)]["subject"].iloc[0]: s for s in scores}
    assert (len(live), expected["excluded"].sum()) == (1584, 83)
    for subject, row in expected.iterrows():
        stored = live[subject]
        assert (stored.n_correct, stored.sitting.reasons) == (row["n_correct"], row["reasons"])
        assert (stored.theta, stored.se) == pytest.approx((row["theta"], row["se"]), abs=1e-6)
