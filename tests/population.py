"""Many sittings, written straight to the tables as the answer path would have left them."""

import random
import time
from typing import NamedTuple

import msgspec
import numpy as np
from django.db import connection, transaction

from ninthcell.assessments.domain.bulk import insert_rows, timestamp
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.domain.sittings.entry import pseudonym
from ninthcell.assessments.domain.sittings.live import live_wave
from ninthcell.assessments.domain.sittings.places import Ledger
from ninthcell.assessments.domain.sittings.state import State
from ninthcell.assessments.domain.sittings.state import Test as Progress
from ninthcell.assessments.domain.trial_data import items_of
from ninthcell.assessments.models import Sitting

TIMED_OUT, FAULT = "timed_out", "technical_fault"
_RESPONSE = (
    "INSERT INTO assessments_response (sitting_id, step, trial, item_id, block, scored, outcome, "
    "choice, position, correct, rt_ms, served_at, received_at, practice, interrupted, "
    "option_order, impossible_time, small_window, window_width, window_height, input_device, "
    "focus_losses, hidden_ms) "
    f"VALUES ({'%s, ' * 13}false, false, '0123', false, false, 1280, 720, 'mouse', 0, 0)"
)


class Taker(NamedTuple):
    recruiter_id: str
    trials: list
    """Of the first test block: (item label, option chosen or TIMED_OUT or FAULT, RT in ms)."""
    status: str = "finished"
    form: str = ""
    true_theta: float | None = None


def simulate(study, count, *, wave=1, first=0, seed=0, guessers=0.05, leavers=0.04):
    """People who answer as the study's parameters say, with recruiter ids numbered from `first`."""
    block = live_wave(study.waves.get(number=wave).key).tests[0]
    items = items_of(study.block_banks.get(block=block.name).parameter_set_id)
    grid = np.linspace(-4, 4, 161)
    curves = dict(zip(items.ids, items.probability(grid).tolist(), strict=True))
    keys = {label: item.key for label, item in block.items.items()}
    rng, tally = random.Random(f"{seed} {wave} {first}"), {}
    # Designs break ties with the module's generator.
    random.seed(seed)
    for number in range(first, first + count):
        level = min(max(round(random.Random(number).gauss(80, 20)), 0), 160)
        assigned, guesses = block.design.assign(tally, ()), rng.random() < guessers
        tally |= {name: tally.get(name, 0) + 1 for name in assigned.holds}
        trials = []
        for label in assigned.items:
            right = rng.random() < (0.25 if guesses else curves[label][level])
            choice = (keys[label] + (0 if right else 1 + int(3 * rng.random()))) % 4
            rt_ms = round(rng.lognormvariate(7.3 if guesses else 9.4, 0.45), 1)
            trials.append((label, choice, rt_ms) if rt_ms < 30_000 else (label, TIMED_OUT, None))
        status = "abandoned" if rng.random() < leavers else "finished"
        trials = trials[: rng.randrange(8)] if status == "abandoned" else trials
        yield Taker(f"{number:024x}", trials, status, assigned.form, float(grid[level]))


def store(study, takers, *, wave=1, kind="real"):
    """Store and score them."""
    live, takers = live_wave(study.waves.get(number=wave).key), list(takers)
    for start in range(0, len(takers), 5000):
        _store(live, kind, takers[start : start + 5000])
    score_pending()


def populate(study, count, *, wave=1, kind="real", **options):
    store(study, simulate(study, count, wave=wave, **options), wave=wave, kind=kind)


@transaction.atomic
def _store(live, kind, takers):
    ledger, now, block = Ledger(), time.time(), live.tests[0]
    rows = [_sitting(live, kind, taker, now, ledger) for taker in takers]
    insert_rows(Sitting, rows)
    ledger.save()
    stored = Sitting.objects.filter(token__in=[row["token"] for row in rows])
    ids, at = dict(stored.values_list("token", "id")), timestamp(now)
    responses = [
        (ids[row["token"]], n, n, item.pk, block.name, *_outcome(item, choice), rt_ms, at, at)
        for row, taker in zip(rows, takers, strict=True)
        for n, (label, choice, rt_ms) in enumerate(taker.trials, 1)
        for item in [block.items[label]]
    ]
    with connection.cursor() as cursor:
        cursor.executemany(_RESPONSE, responses)


def _outcome(item, choice):
    if choice in (TIMED_OUT, FAULT):
        return choice != FAULT, choice, None, None, None if choice == FAULT else False
    return True, "answered", choice, choice, choice == item.key


def _sitting(live, kind, taker, now, ledger):
    finished, block = taker.status == "finished", live.tests[0].name
    labels = [label for label, _, _ in taker.trials]
    state = State("", stage="end" if finished else "test")
    state.tests = {block: Progress(taker.form, labels, labels)}
    if taker.status != "abandoned":
        ledger.count(live.id, kind).add(state, 1)
    participant, real = pseudonym(live.study, kind, taker.recruiter_id), kind == "real"
    return {
        "study_id": live.study.pk,
        "wave_id": live.id,
        "kind": kind,
        "token": f"{participant}-{live.id}",
        "participant": participant,
        "recruiter_id": taker.recruiter_id if real else "",
        "submission_id": f"s{live.number}{taker.recruiter_id}" if real else "",
        "recruiter_study_id": "",
        "true_theta": None if real else taker.true_theta,
        "status": taker.status,
        "stage": state.stage,
        "block": "" if finished else block,
        "form": taker.form,
        "n_trials": len(labels),
        "state": msgspec.json.encode(state).decode(),
        "arrived_at": timestamp(now - 300),
        "consented_at": timestamp(now - 280),
        "finished_at": timestamp(now) if finished else None,
        "active_at": timestamp(now),
        "revision": 1,
        "needs_scoring": True,
    }


def three_forms(bank, length=16):
    """A design for `open_study(block={"design": …})`: forms that share no family."""
    labels = dict(bank.items.filter(practice=False).order_by("-id").values_list("family", "label"))
    chosen = list(labels.values())[::-1]
    return {"type": "forms", "forms": {"ABC"[n]: chosen[n::3][:length] for n in range(3)}}
