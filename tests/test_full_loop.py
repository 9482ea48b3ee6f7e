"""Generate puzzles, collect responses, calibrate, assemble, and run a study on the result.

The researcher uses the dashboard's pages. The people answer through the real answer path, by item
parameters that the product is never told.
"""

import json
import random

import numpy as np
import pandas as pd
from django.contrib.auth.models import User
from scipy.stats import zscore

from ninthcell.assessments.domain import scores, studies
from ninthcell.assessments.domain.bank_store import data_uris
from ninthcell.assessments.domain.sittings.batch import process
from ninthcell.assessments.models import Bank, Response, Score
from tests.dashboard.lab.using import chance, done, parameters, run, submit, true_items
from tests.visitors import Visitor


class Population:
    def __init__(self, bank, truth):
        self.rng, self.truth = np.random.default_rng(7), truth.to_dict("index")
        images = data_uris(bank.items.all())
        self.puzzles = {
            frozenset(images[d] for d in (item.matrix, *item.options)): (
                item.label,
                images[item.options[item.key]],
            )
            for item in bank.items.all()
        }

    def take(self, name, people, guessers=0):
        """Returns the true θ of those who tried. Everyone moves one screen at a time, together."""
        study = studies.find_study(name)
        studies.set_status(study, "open", None)
        # An unanchored fit gives its sample mean 0 and SD 1, so these have exactly that.
        abilities = [*zscore(self.rng.normal(size=people)), *[None] * guessers]
        theta = {Visitor(study, f"person{n}"): value for n, value in enumerate(abilities)}
        messages = {visitor: visitor.entry() for visitor in theta}
        while messages:
            replies = process([visitor.request(message) for visitor, message in messages.items()])
            assert {v.receive(reply) for v, reply in zip(messages, replies, strict=True)} == {200}
            active = (visitor for visitor in messages if visitor.screen["screen"] != "end")
            messages = {visitor: self._respond(visitor, theta[visitor]) for visitor in active}
        scores.score_pending()
        return pd.Series({f"person{n}": value for n, value in enumerate(abilities[:people])})

    def _respond(self, visitor, theta):
        screen = visitor.screen
        if screen["screen"] == "consent":
            return visitor.message("consent", agree=True)
        if screen["screen"] != "trial":
            return visitor.message("proceed")
        label, answer = self.puzzles[frozenset([screen["matrix"], *screen["options"]])]
        p = (
            1
            if "practice" in screen
            else 0.25
            if theta is None
            else chance(self.truth[label], theta)
        )
        position = (screen["options"].index(answer) + int(self.rng.random() > p)) % 4
        rt_ms = 900 if theta is None else 12_000
        return visitor.message("answer", outcome="answered", position=position, rt_ms=rt_ms)


def scored(name, theta):
    rows = Score.objects.filter(sitting__study__name=name)
    table = pd.DataFrame(
        rows.values("sitting__recruiter_id", "theta", "lower", "upper", "provisional")
    )
    return table.set_index("sitting__recruiter_id").join(theta.rename("truth"), how="inner")


def eap(name, items):
    """Each person's posterior mean under these parameters, by a plain sum over a grid."""
    answers = Response.objects.filter(sitting__study__name=name, practice=False)
    rows = answers.values_list("sitting__recruiter_id", "item__label", "correct")
    people, labels, correct = map(np.array, zip(*rows, strict=True))
    grid = np.linspace(-6, 6, 241)
    right = np.array([chance(items, theta) for theta in grid]).T[items.index.get_indexer(labels)]
    likelihood = pd.DataFrame(np.where(correct[:, None], right, 1 - right)).groupby(people).prod()
    posterior = likelihood * np.exp(-(grid**2) / 2)
    return posterior @ grid / posterior.sum(axis=1)


def rmse(estimates, truth):
    return np.sqrt(np.mean((estimates - truth) ** 2))


def test_generated_puzzles_become_a_calibrated_test(db, client):
    # Which clone a person gets is otherwise left to chance.
    random.seed(1)
    client.force_login(User.objects.create_user("ada"))
    done(run(client, "/banks/add/generate/", name="new", templates=16, seed=11))
    bank = Bank.objects.get()
    predicted = parameters(bank.latest_parameters())
    truth = true_items(predicted.index, seed=5)
    truth["beta"] = predicted["beta"] + truth["beta"] / 1.3
    population = Population(bank, truth)

    submit(client, "/banks/new/", name="pilot", preset="whole-bank")
    pilot_theta = population.take("pilot", 600, guessers=30)
    before = scored("pilot", pilot_theta)
    assert before["provisional"].all()

    fit = done(run(client, "/calibrations/new/?bank=new"))
    assert (fit.result["converged"], fit.result["n_people"]) == (True, 600)
    version_page = submit(client, f"/calibrations/{fit.pk}/").url
    version = bank.latest_parameters()
    assert (version.version, version.provisional) == (2, False)
    beta = parameters(version)["beta"]
    assert rmse(beta, truth["beta"]) < 0.55 < 0.85 < rmse(predicted["beta"], truth["beta"])
    scores.score_pending()
    pd.testing.assert_frame_equal(scored("pilot", pilot_theta), before, check_like=True)

    submit(client, version_page, blocks=[bank.block_banks.get().pk], why="Calibrated")
    scores.score_pending()
    after = scored("pilot", pilot_theta)
    assert not after["provisional"].any()
    assert rmse(after["theta"], eap("pilot", parameters(version))) < 1e-4
    ideal = eap("pilot", truth)
    assert rmse(after["theta"], ideal) < 0.75 * rmse(before["theta"], ideal)

    plan = done(run(client, "/plans/assemble/?bank=new", gap=0.01))
    simulate = f"/plans/simulate/?bank=new&known={plan.pk}"
    forecast = done(run(client, simulate, max_items_1="", parameter_error=True))
    submit(client, f"/plans/{forecast.pk}/", name="main")
    main = scored("main", population.take("main", 400))
    assert (len(main), main["provisional"].any()) == (400, False)
    r2 = main["theta"].corr(main["truth"]) ** 2
    covered = main["truth"].between(main["lower"], main["upper"]).mean()
    assert abs(r2 - forecast.result["designs"][0]["summary"]["r2"]) < 0.06
    assert 0.91 < covered < 0.98

    blocks = list(bank.block_banks.values_list("pk", flat=True))
    both = done(run(client, "/calibrations/new/?bank=new", blocks=blocks, by_study=True))
    assert (both.result["n_people"], both.result["n_anchors"]) == (1000, 48)
    effects = json.loads(client.get(f"/jobs/{both.pk}/files/fit.json").getvalue())["effects"]
    estimates = {effect["effect"]: effect["estimate"] for effect in effects}
    assert abs(estimates["mean of main"]) < 0.15
    assert abs(estimates["SD of main"] - 1) < 0.2
